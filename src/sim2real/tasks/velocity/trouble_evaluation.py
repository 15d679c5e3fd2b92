"""`eval --robots troubles`: each at its everyday level, and where it first fells the policy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sim2real.errors import Refusal
from sim2real.evaluate.evaluation import SIMULATED, Evaluation, Plan
from sim2real.evaluate.intervals import estimate
from sim2real.evaluate.report.markup import ZOOMING, Clip, Table, gallery, note, plot, table
from sim2real.evaluate.results import PolicyResult, Verdict
from sim2real.evaluate.scenario import Progress, Scenario
from sim2real.evaluate.workers import Workers
from sim2real.policy.runner import Policy
from sim2real.tasks.velocity.plugin import Velocity
from sim2real.tasks.velocity.troubles.catalogue import GROUPS, find_troubles, group_of
from sim2real.tasks.velocity.troubles.ladder import Ladder, climb
from sim2real.tasks.velocity.walk import Walks


@dataclass(frozen=True)
class Troubles(Walks):
    """The everyday runs of several troubles in one engine, taken together."""

    ladders: Sequence[Ladder] = ()
    untroubled: Walks | None = None
    climbed: bool = False

    def only(self, group: str) -> "Troubles | None":
        ladders = [ladder for ladder in self.ladders if group_of(ladder.trouble) == group]
        episodes = [walk for ladder in ladders for walk in ladder.everyday.episodes]
        return replace(self, episodes=episodes, ladders=ladders) if ladders else None

    def to_json(self) -> dict[str, Any]:
        groups = {name: (own := self.only(name)) and _summary(own) for name in GROUPS}
        rows = {
            ladder.trouble.name: {
                "group": group_of(ladder.trouble),
                "level": ladder.trouble.everyday,
                "unit": ladder.trouble.unit,
                **_summary(ladder.everyday),
                "scores": ladder.everyday.scores,
                "ladder": ladder.to_json() if self.climbed else None,
            }
            for ladder in self.ladders
        }
        return super().to_json() | groups | {"troubles": rows}


@dataclass(frozen=True)
class TroubleResult(PolicyResult):
    """It has a `Troubles` for each engine."""

    @property
    def verdict(self) -> Verdict:
        cell = self.headline
        worst = min(cell.ladders, key=lambda ladder: ladder.everyday.score)
        return Verdict(
            "not judged",
            f"At everyday levels in {cell.scenario.engine} it scores {cell.score:.2f}, and falls "
            f"in {cell.falls} of {len(cell.episodes)} runs. Its lowest score is "
            f"{worst.everyday.score:.2f} ({worst.trouble.name}). A verdict needs field robots.",
        )


class TroubleEvaluation(Evaluation):
    usual_runs = 1

    def __init__(self, task: Velocity, plan: Plan):
        super().__init__(task, plan)
        flags = plan.flags
        for flag in sorted(flags.keys() & {"sweep", "terrain", "reference"}):
            raise Refusal(
                f"Troubles come one at a time, each against a walk without any. Leave out --{flag} "
                "or --robots troubles."
            )
        self.troubles = find_troubles(flags.get("troubles", ["all"]), plan.profile)
        self.course = task.course(flags.get("course", "standard"))
        self._climbs = not flags.get("no-ladder")

    def scenario(self, policy: Policy, engine: str, robots: str) -> Any:
        return replace(super().scenario(policy, engine, robots), course=self.course)

    def episodes(self, policy: Policy) -> Iterator[tuple[Scenario, Sequence[int]]]:
        """In each engine one run without a trouble, and then those of each."""
        for engine in self.engines:
            yield (plain := self.scenario(policy, engine, "troubles")), [0]
            for trouble in self.troubles:
                yield replace(plain, trouble=trouble), range(self.runs)

    def result(self, name: str, tallies: list[Walks]) -> TroubleResult:
        cells = []
        for engine in self.engines:
            plain, *own = (tally for tally in tallies if tally.scenario.engine == engine)
            ladders = [Ladder.start(tally.scenario.trouble, tally) for tally in own]
            walks = [walk for tally in own for walk in tally.episodes]
            cells.append(Troubles(plain.scenario, walks, plain.score, ladders, plain, self._climbs))
        return TroubleResult(name, cells)

    def results(self, workers: Workers, progress: Progress = lambda done, total: None) -> list[Any]:
        results = super().results(workers, progress)
        if self._climbs:
            cells = [cell for result in results for cell in result.cells]
            climb([ladder for cell in cells for ladder in cell.ladders], workers, progress)
        return results

    def tables(self, results: list[TroubleResult]) -> list[Table]:
        own = [self._table(result.name, cell) for result in results for cell in result.cells]
        return [*own, _totals(results)]

    def _table(self, name: str, cell: Troubles) -> Table:
        assert cell.untroubled
        title = f"{name} in {cell.scenario.engine}"
        rows = [[title, "Group", "Everyday", "Score", "Falls", "Faults", "Ladder"]]
        rows.append(["no trouble", "", "", *_figures(cell.untroubled), ""])
        for ladder in cell.ladders:
            trouble = ladder.trouble
            about = trouble.name, group_of(trouble), trouble.show(trouble.everyday)
            rows.append([*about, *_figures(ladder.everyday), ladder.describe()])
        return rows if self._climbs else [row[:-1] for row in rows]

    def film(self, result: PolicyResult) -> list[Any]:
        tallies = [ladder.everyday for cell in result.cells for ladder in cell.ladders]
        return super().film(PolicyResult(result.name, tallies))

    def take(self, name: str, scenario: Scenario, number: int) -> Any:
        from sim2real.tasks.velocity.clip import WalkTake

        return WalkTake(name, scenario, number)

    def sections(self, results: list[TroubleResult], clips: Sequence[Clip]) -> list[str]:
        from sim2real.tasks.velocity import plots

        *own, totals = self.tables(results)
        stories = [[t.name, f"{t.show(t.everyday)}: {t.story}"] for t in self.troubles]
        parts = [
            note(f"Each run is a whole course with one trouble. {SIMULATED}."),
            "<h2>Scores</h2>",
            table(totals),
            note(
                "A score of 1 follows every goal exactly, and standing still scores 0. No shipped "
                "policy was trained or tuned on the troubles that are held out."
            ),
            plot(
                plots.troubles({result.name: result.headline.ladders for result in results}),
                f"In {self.engines[0]}, at everyday levels. A dot is a run, and a cross a fall. "
                + ZOOMING,
            ),
            "<h2>Trouble by trouble</h2>",
            *map(table, own),
            table([["Trouble", "At its everyday level"], *stories]),
        ]
        parts += ["<h2>The worst run</h2>", *gallery(clips)] if clips else []
        if len(faults := _faults(results)) > 1:
            parts += ["<h2>Why the safety monitor stopped it</h2>", table(faults)]
        return parts


def _summary(tally: Any) -> dict[str, Any]:
    counts = {"falls": tally.falls, "faults": len(tally.faults), "runs": len(tally.episodes)}
    return {"score": tally.score, **counts}


def _figures(tally: Any) -> list[str]:
    falls = f"{tally.falls}/{len(tally.episodes)}"
    return [estimate(tally.score, None), falls, str(len(tally.faults))]


def _totals(results: list[TroubleResult]) -> Table:
    rows = [["Policy", "Engine", "Troubles", "Score", "Falls", "Faults"]]
    for result in results:
        for cell in result.cells:
            groups = {name: own for name in GROUPS if (own := cell.only(name))}
            for name, own in (groups | {"all": cell} if len(groups) > 1 else groups).items():
                rows.append([result.name, cell.scenario.engine, name, *_figures(own)])
    return rows


def _faults(results: list[TroubleResult]) -> Table:
    """The first at each everyday level, and at each ladder's limit."""
    rows = [["Policy", "Engine", "Trouble", "Safety monitor"]]
    for result in results:
        for cell in result.cells:
            for ladder in cell.ladders:
                trouble = ladder.trouble
                for level, tally in ladder.tallies.items():
                    if tally.faults and level in (trouble.everyday, ladder.limit):
                        which = f"{trouble.name}, {trouble.show(level)}"
                        rows.append([result.name, cell.scenario.engine, which, tally.faults[0]])
    return rows
