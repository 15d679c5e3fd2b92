"""Policies × engines × robots: the episodes to play, and how their results are shown."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from sim2real.errors import Refusal
from sim2real.evaluate.report.markup import Clip, Table, gallery, note, table
from sim2real.evaluate.results import PolicyResult
from sim2real.evaluate.scenario import ROBOTS, Progress, Scenario, play_all, usual_engine
from sim2real.evaluate.task import Task, resolve, task_of
from sim2real.evaluate.workers import Workers
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.sim.engine import ENGINES
from sim2real.sim.parameters import EVALUATION
from sim2real.sim.twin import Twin
from sim2real.sim.worlds.world import EMPTY, World

if TYPE_CHECKING:
    from sim2real.evaluate.report.clip import Take

SIMULATED = "Every figure is simulated, and none comes from a physical robot"


@dataclass(frozen=True)
class Plan:
    """What a user has chosen for `eval`."""

    policies: dict[str, Policy]  # by the name to show
    profile: Profile
    engines: Sequence[str] = ()
    robots: str = "both"  # one of ROBOTS; or both, the first two; or all; or the task's own
    runs: int | None = None
    twin: Twin | None = None
    flags: Mapping[str, Any] = field(default_factory=dict)  # the task's own that were given
    stream: int = EVALUATION
    world: World = EMPTY

    @property
    def kinds(self) -> tuple[str, ...]:
        return {"both": ROBOTS[:2], "all": ROBOTS}.get(self.robots, (self.robots,))


class Evaluation:
    """A task changes what it must. Every policy meets the same robots, noise and pushes."""

    usual_runs = 50
    able_engines: Sequence[str] = tuple(ENGINES)

    def __init__(self, task: Task, plan: Plan):
        self.task, self.plan, self.runs = task, plan, plan.runs or self.usual_runs
        self.engines = chosen(plan.engines or [usual_engine()], self.able_engines)

    def scenario(self, policy: Policy, engine: str, robots: str) -> Any:
        usual = self.task.scenario(policy, self.plan.profile, engine)
        plan = self.plan
        return replace(usual, robots=robots, stream=plan.stream, twin=plan.twin, world=plan.world)

    def episodes(self, policy: Policy) -> Iterator[tuple[Scenario, Sequence[int]]]:
        """The scenarios of one policy, each with the numbers to play."""
        for engine in self.engines:
            for robots in self.plan.kinds:
                yield self.scenario(policy, engine, robots), range(self.runs)

    def result(self, name: str, tallies: list[Any]) -> PolicyResult:
        """From a tally for each of `episodes`."""
        return PolicyResult(name, tallies)

    def results(self, workers: Workers, progress: Progress = lambda done, total: None) -> list[Any]:
        asked = {name: list(self.episodes(policy)) for name, policy in self.plan.policies.items()}
        tallies = iter(play_all([one for own in asked.values() for one in own], workers, progress))
        return [self.result(name, [next(tallies) for _ in own]) for name, own in asked.items()]

    def tables(self, results: list[Any]) -> list[Table]:
        """For the terminal."""
        return [scores(results), faults(results)]

    def take(self, name: str, scenario: Scenario, number: int) -> "Take":
        """How an episode is filmed."""
        from sim2real.evaluate.report.clip import Take

        return Take(name, scenario, number)

    def film(self, result: PolicyResult) -> list["Take"]:
        """A policy's clips in the report. The last is the worst, for `--clip` and `--video`."""
        cell = min(result.cells, key=lambda cell: min(cell.scores))
        return [self.take(result.name, cell.scenario, cell.scores.index(min(cell.scores)))]

    def sections(self, results: list[Any], clips: Sequence[Clip]) -> list[str]:
        """The HTML of the report, between the verdicts and the command."""
        shown = [table(rows) for rows in self.tables(results) if len(rows) > 1]
        return [note(f"{SIMULATED}."), "<h2>Scores</h2>", *shown, *gallery(clips)]

    def settings(self) -> dict[str, Any]:
        """By flag, what repeats it, even where the defaults are others."""
        engines, plan = ",".join(self.engines), self.plan
        return {"engine": engines, "robots": plan.robots, "runs": self.runs, **plan.flags}


def evaluation_of(plan: Plan) -> Evaluation:
    """That of the policies' task."""
    policies = list(plan.policies.values())
    task = task_of(policies[0])
    for policy in policies:
        policy.contract.require_fit(plan.profile, policy.source)
    if len({(policy.contract.task_name, policy.contract.goal.kind) for policy in policies}) > 1:
        raise Refusal("These policies do different tasks. Evaluate each task by itself.")
    if plan.robots not in task.own_robots and not set(plan.kinds) <= set(ROBOTS):
        raise Refusal(
            f"{policies[0].source} is for the {policies[0].contract.task_name} task, which has no "
            f"--robots {plan.robots}. Choose from {', '.join([*ROBOTS, *task.own_robots])}."
        )
    evaluation: Evaluation = resolve(task.own_robots.get(plan.robots, task.evaluation))(task, plan)
    return evaluation


def chosen(names: Sequence[str], known: Sequence[str]) -> list[str]:
    """Each once, where `all` stands for every known one."""
    return list(dict.fromkeys(each for n in names for each in (known if n == "all" else [n])))


def scores(results: Sequence[PolicyResult]) -> Table:
    rows = [
        {"Policy": result.name}
        | {key.capitalize(): value for key, value in cell.scenario.conditions.items()}
        | cell.columns()
        for result in results
        for cell in result.cells
    ]
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def faults(results: Sequence[PolicyResult]) -> Table:
    """The first episodes of each kind in which the safety monitor stopped the robot."""
    rows = [["Policy", "Episode", "Safety monitor"]]
    for result in results:
        for cell in result.cells:
            found = [(n, episode.fault) for n, episode in enumerate(cell.episodes) if episode.fault]
            rows += [[result.name, f"{n} ({cell.scenario})", fault] for n, fault in found[:5]]
    return rows
