"""A race through the nodes' own stack, and its judge."""

import statistics
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sim2real.errors import Refusal
from sim2real.evaluate.evaluation import Evaluation
from sim2real.evaluate.tally import Episode, Tally, monitored
from sim2real.policy.phase import Phase
from sim2real.policy.runner import Policy
from sim2real.robot.flight.track import passes
from sim2real.robot.state import Array
from sim2real.sim.worlds.race_world import race_world
from sim2real.sim.worlds.tracks import STANDARD, generate, misplaced
from sim2real.sim.worlds.world import World
from sim2real.tasks.flight.flights import Flights, mishap_in


class Judge:
    """Counts the true gates that are passed, in order."""

    def __init__(self, gates: Array):
        self._gates, self.passed = gates, 0
        self._before: Array | None = None

    @property
    def finished(self) -> bool:
        return self.passed == len(self._gates)

    def see(self, place: Array) -> None:
        if self._before is not None and not self.finished:
            self.passed += bool(passes(self._gates[self.passed], self._before, place))
        self._before = place


class Laps(Tally[Episode]):
    @property
    def lap_seconds(self) -> float | None:
        times = [episode.seconds for episode in self.episodes if not episode.failure]
        return statistics.mean(times) if times else None

    def own_columns(self) -> dict[str, str]:
        return {"Lap": f"{self.lap_seconds:.2f} s" if self.lap_seconds else "-"}

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"lap_seconds": self.lap_seconds}


@dataclass(frozen=True)
class Races(Flights):
    """Each is on its own misplaced copy of the world's track, or by default of the standard one."""

    generated: bool = False  # whether each has a new track instead
    tally = Laps
    batch = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.world.shapes and (self.generated or not self.world.plan):
            raise Refusal(
                "A race's world is a track. Give a YAML file, race or track:7, or --tracks."
            )

    def play(self, number: int) -> Episode:
        with self.flying(number, world := self._world(number)) as loop:
            assert world.track
            robot, judge, goals = loop.robot, Judge(world.track.gates), loop.sequence.goals
            goals.take_gates(robot.told.gates)
            failure = None if loop.start() else "fault"
            begin = loop.now
            while not (failure or judge.finished):
                goals.take_gates(robot.told.gates)
                goals.take_poles(robot.told.poles)
                loop.step()
                judge.see(robot.truth.position)
                failure = mishap_in(loop)
                if not failure and loop.sequence.phase is Phase.STANDING:
                    failure = "gave up"
        own = {"seconds": loop.now - begin, **monitored(loop)}
        fell = failure in ("touched", "crashed", "left the fence")
        return Episode(score=int(not failure), failure=failure, fell=fell, **own)

    def _world(self, number: int) -> World:
        random = np.random.default_rng([self.stream, number, 5])
        plan = generate(random) if self.generated else self.world.plan or STANDARD
        return race_world("race", plan, misplaced(plan, random))


class RaceEvaluation(Evaluation):
    able_engines = ("pybullet", "mujoco")

    def scenario(self, policy: Policy, engine: str, robots: str) -> Any:
        generated = self.plan.flags.get("tracks") == "generated"
        return replace(super().scenario(policy, engine, robots), generated=generated)
