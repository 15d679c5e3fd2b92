"""`eval` for a walking policy: a reference for transfer, sweeps and terrain."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from sim2real.errors import Refusal
from sim2real.evaluate.evaluation import SIMULATED, Evaluation, Plan, scores
from sim2real.evaluate.report.markup import ZOOMING, Clip, Table, gallery, note, plot, table
from sim2real.evaluate.scenario import Progress, Scenario, usual_engine
from sim2real.evaluate.tally import PASSING_SCORE
from sim2real.evaluate.workers import Workers
from sim2real.policy.runner import Policy
from sim2real.sim.terrain import Terrain
from sim2real.tasks.velocity.course import FIELD_RUNS
from sim2real.tasks.velocity.plugin import Velocity
from sim2real.tasks.velocity.results import WalkingResult
from sim2real.tasks.velocity.troubles.catalogue import find_sweeps
from sim2real.tasks.velocity.troubles.ladder import Curve, climb
from sim2real.tasks.velocity.walk import Walks


class VelocityEvaluation(Evaluation):
    usual_runs = FIELD_RUNS

    def __init__(self, task: Velocity, plan: Plan):
        flags = plan.flags
        if plan.twin and flags.get("sweep"):
            raise Refusal("A sweep starts from the nominal robot. Leave out --twin or --sweep.")
        for flag in sorted(flags.keys() & {"troubles", "no-ladder"}):
            raise Refusal(f"--{flag} needs --robots troubles. Add that, or leave it out.")
        self.reference = flags.get("reference") or usual_engine()
        engines = plan.engines or [self.reference]
        super().__init__(
            task, replace(plan, engines=[self.reference, "all"] if "all" in engines else engines)
        )
        self._name = flags.get("course", "standard")
        self.course = task.course(self._name)
        self.terrain = Terrain.parse(flags.get("terrain", "flat"))
        self.sweeps = find_sweeps(flags.get("sweep", []), plan.profile)  # in the first engine

    def scenario(self, policy: Policy, engine: str, robots: str) -> Any:
        usual = super().scenario(policy, engine, robots)
        return replace(usual, course=self.course, terrain=self.terrain)

    def episodes(self, policy: Policy) -> Iterator[tuple[Scenario, Sequence[int]]]:
        """The table's, then the nominal runs that it lacks and others need."""
        plan, first = self.plan, self.engines[0]
        repeats = (plan.runs or 1) if plan.robots == "nominal" else 1
        for scenario, numbers in super().episodes(policy):
            yield scenario, numbers if scenario.is_sample else [0] * repeats
        for engine in dict.fromkeys([self.reference, first] if self.sweeps else [self.reference]):
            if engine not in self.engines or "nominal" not in plan.kinds:
                yield self.scenario(policy, engine, "nominal"), [0]

    def result(self, name: str, tallies: list[Walks]) -> WalkingResult:
        nominal = {t.scenario.engine: t for t in tallies if t.scenario.robots == "nominal"}
        reference = nominal[self.reference].scores[0]
        shown = tallies[: len(self.engines) * len(self.plan.kinds)]
        cells = [replace(tally, reference=reference) for tally in shown]
        curves = [Curve.start(sweep, nominal[self.engines[0]], runs=1) for sweep in self.sweeps]
        return WalkingResult(name, cells, curves, self._name == "standard")

    def results(self, workers: Workers, progress: Progress = lambda done, total: None) -> list[Any]:
        results = super().results(workers, progress)
        climb([curve for result in results for curve in result.curves], workers, progress)
        return results

    def tables(self, results: list[WalkingResult]) -> list[Table]:
        return [scores(results), _breaking_points(results)]

    def take(self, name: str, scenario: Scenario, number: int) -> Any:
        from sim2real.tasks.velocity.clip import WalkTake

        # The nominal robot's runs all repeat episode 0.
        return WalkTake(name, scenario, number if scenario.is_sample else 0)

    def sections(self, results: list[WalkingResult], clips: Sequence[Clip]) -> list[str]:
        from sim2real.tasks.velocity import plots

        course = self.course
        ground = f"the terrain {self.terrain}" if self.terrain.size else "flat ground"
        ground += f", in the world {self.plan.world.name}" * bool(self.plan.world.shapes)
        parts = [
            note(
                f"Each run is {len(course.goals)} goals in {course.seconds:g} s on {ground}. "
                f"{SIMULATED}."
            ),
            "<h2>Scores</h2>",
            table(scores(results)),
            note(
                "A score of 1 follows every goal exactly, and standing still scores 0. Transfer is "
                f"the score over the reference, which is the nominal robot's in {self.reference}. "
                "Brackets hold 95% intervals. Clamped is the share of states in which the safety "
                "monitor changed the command. Power is the motors' positive mechanical work."
            ),
            plot(
                plots.scores(results),
                "A dot is a run, and a cross a fall. Bars are means, with their intervals shaded. "
                + ZOOMING,
            ),
        ]
        if self.sweeps:
            caption = (
                f"The nominal robot in {self.engines[0]}, made worse in one way at a time. It "
                f"breaks where it first falls (a cross), faults or scores below {PASSING_SCORE:g}."
            )
            parts += ["<h2>Where it breaks</h2>", table(_breaking_points(results))]
            parts.append(plot(plots.sweeps(results), caption))
        where = results[0].headline.scenario
        caption = (
            f"The truth of the median run ({where}). Velocities are averaged as for the score, "
            "and a positive pitch is nose down."
        )
        parts += ["<h2>Following the goal</h2>", plot(plots.tracking(results, course), caption)]
        parts += ["<h2>The worst run</h2>", *gallery(clips)] if clips else []
        if len(stops := _stops(results)) > 1:
            parts += ["<h2>Falls and faults</h2>", table(stops)]
        return parts

    def settings(self) -> dict[str, Any]:
        own = {"runs": self.plan.runs, "course": self._name, "reference": self.reference}
        return super().settings() | own


def _breaking_points(results: list[WalkingResult]) -> Table:
    rows = [["Sweep", *(result.name for result in results)]]
    for curves in zip(*(result.curves for result in results), strict=True):
        rows.append([curves[0].trouble.name, *(curve.describe() for curve in curves)])
    return rows


def _stops(results: list[WalkingResult]) -> Table:
    """Each run that ended in a fall or a fault."""
    rows = [["Policy", "Engine", "Robot", "Fell after", "Safety monitor"]]
    for result in results:
        for cell in result.cells:
            engine, robots = cell.scenario.engine, cell.scenario.robots
            for seed, walk in enumerate(cell.episodes):
                if walk.stopped:
                    robot = f"{robots} {seed}" if cell.scenario.is_sample else robots
                    fell = f"{walk.seconds:.1f} s" if walk.fell else "-"
                    rows.append([result.name, engine, robot, fell, walk.fault or "-"])
    return rows
