"""Policies × engines × robots, and sweeps: the runs to make, and their results in order."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from sim2real.evaluate.course import STANDARD, Course
from sim2real.evaluate.results import Cell, Curve, PolicyResult
from sim2real.evaluate.runs import Outcome, Run, simulate
from sim2real.evaluate.sweeps import Sweep
from sim2real.evaluate.workers import Workers
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.sim import parameters
from sim2real.sim.beyond import beyond
from sim2real.sim.terrain import FLAT, Terrain
from sim2real.sim.twin import Twin


@dataclass(frozen=True)
class Plan:
    policies: dict[str, Policy]  # by the name to show
    profile: Profile
    engines: tuple[str, ...]  # Sweeps run in the first.
    robots: dict[str, int]  # how many runs of "nominal", "field" and "beyond" robots
    reference: str  # the engine whose nominal score divides a transfer ratio
    course: Course = STANDARD
    sweeps: tuple[Sweep, ...] = ()
    stream: int = parameters.EVALUATION
    twin: Twin | None = None  # It stands for the nominal robot, and its ranges for the field.
    terrain: Terrain = FLAT  # Robot n meets it with the seed n.


class _Group(NamedTuple):
    policy: str
    engine: str
    robots: str  # nominal, field, beyond, or a sweep's name


def evaluate(
    plan: Plan, workers: Workers, progress: Callable[[int, int], None] = lambda done, total: None
) -> list[PolicyResult]:
    """Every policy meets the same robots, noise and pushes, however many workers there are."""
    runs = list(_runs(plan))
    outcomes: dict[_Group, list[Outcome]] = defaultdict(list)
    progress(0, len(runs))
    for done, outcome in enumerate(workers.map(simulate, [run for _, run in runs])):
        outcomes[runs[done][0]].append(outcome)
        progress(done + 1, len(runs))

    results, first = [], plan.engines[0]
    for name, policy in plan.policies.items():
        reference = outcomes[_Group(name, plan.reference, "nominal")][0].score
        cells = [
            Cell(engine, robots, outcomes[_Group(name, engine, robots)], reference)
            for engine in plan.engines
            for robots in plan.robots
        ]
        start = outcomes[_Group(name, first, "nominal")][:1]
        curves = [Curve(s, start + outcomes[_Group(name, first, s.name)]) for s in plan.sweeps]
        results.append(PolicyResult(name, policy, reference, cells, curves, plan.course))
    return results


def _runs(plan: Plan) -> Iterator[tuple[_Group, Run]]:
    profile, first = plan.profile, plan.engines[0]
    twin = plan.twin or Twin.load_or_nominal(None, profile)
    nominal = twin.parameters
    robots = []
    for engine in dict.fromkeys((*plan.engines, plan.reference)):
        asked = plan.robots if engine in plan.engines else {}
        needed = engine == plan.reference or (engine == first and bool(plan.sweeps))
        robots += [(engine, "nominal", nominal, 0)] * asked.get("nominal", int(needed))
        for kind, source in (("field", twin), ("beyond", beyond(twin))):
            for seed in range(asked.get(kind, 0)):
                robots.append((engine, kind, source.robot(seed, plan.stream), seed))
    for sweep in plan.sweeps:
        robots += [(first, sweep.name, sweep.robot(value), 0) for value in sweep.values[1:]]
    for name, policy in plan.policies.items():
        for engine, kind, robot, seed in robots:
            ground = replace(plan.terrain, seed=seed)
            run = Run(policy, profile, engine, robot, seed, plan.course, ground)
            yield _Group(name, engine, kind), run
