"""A walk to a goal through the nodes' own stack, by BARN's rules."""

import contextlib
import statistics
from dataclasses import dataclass
from typing import Any

import numpy as np

from sim2real.errors import Refusal
from sim2real.evaluate.scenario import Scenario
from sim2real.evaluate.tally import Episode, Tally, monitored
from sim2real.policy.runner import Policy
from sim2real.robot import rotations
from sim2real.robot.state import Array
from sim2real.runtime.loop import ControlLoop
from sim2real.runtime.navigation.journey import Journey, Result
from sim2real.runtime.navigation.learned import walker_for
from sim2real.runtime.switching import require_switchable
from sim2real.runtime.wiring import require_brakable
from sim2real.sim.depth_camera import FIELD_OF_VIEW
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.worlds.generated import SEEDED
from sim2real.sim.worlds.world import World
from sim2real.tasks.navigation.harm import EVERY, harm, true_gap

AHEAD, WITHIN, SECONDS = 10.0, 1.0, 100.0  # m, m, and s for each AHEAD of the way


class Arrivals(Tally[Episode]):
    @property
    def seconds(self) -> float | None:
        """The mean of those that arrive."""
        times = [episode.seconds for episode in self.episodes if not episode.failure]
        return statistics.mean(times) if times else None

    def own_columns(self) -> dict[str, str]:
        return {"Time": f"{self.seconds:.1f} s" if self.seconds else "-"}

    def to_json(self) -> dict[str, Any]:
        touches = self.failures.get("touched", 0)
        return super().to_json() | {"collisions": touches, "seconds": self.seconds}


@dataclass(frozen=True)
class Trips(Scenario):
    """Its policy navigates, and commands the `walker`. Or it walks, and the planner navigates."""

    walker: Policy | None = None  # by default the one that its contract names
    goal: complex = AHEAD  # m ahead of the start, and to the left of it
    aided: bool = True  # whether the planner helps a policy that stalls
    tally = Arrivals

    def __post_init__(self) -> None:
        super().__post_init__()
        if rays := self.policy.contract.depth_rays:
            if rays.field_of_view > FIELD_OF_VIEW:
                raise Refusal(
                    f"{self.policy.source} needs a camera of {rays.field_of_view:g}°, and the "
                    f"simulated one has {FIELD_OF_VIEW}°. Train it for less."
                )
            object.__setattr__(self, "walker", self.walker or Policy.load(walker_for(self.policy)))
        elif self.walker:
            raise Refusal(f"{self.policy.source} does not navigate. Give a policy that does.")
        require_switchable([walker := self.walker or self.policy], self.profile)
        require_brakable(walker, self.profile)

    def world_of(self, number: int) -> World:
        """Without one of the user's, each generator takes its turn."""
        if self.world.shapes:
            return self.world
        name = list(SEEDED)[number % len(SEEDED)]
        return World(name, tuple(SEEDED[name](np.random.default_rng([self.stream, number, 4]))))

    def play(self, number: int) -> Episode:
        """Its `failure` is one of touched, fell, fault, stuck, elsewhere and late."""
        profile, engine, world = self.profile, find_engine(self.engine), self.world_of(number)
        robot = SimulatedRobot(engine, profile, self.robot(number), seed=number, world=world)
        with contextlib.closing(robot):
            loop = ControlLoop(robot, self.walker or self.policy, depth=True)
            loop.watch = self.watch
            loop.step()
            # The goal is given from where it lies, by its own estimate.
            start = _pose(loop)
            goal = complex(*start[:2, 3]) + self.goal * np.exp(1j * rotations.heading(start))
            pose, navigator = np.array([goal.real, goal.imag, 0]), self.walker and self.policy
            journey = Journey(profile, loop.monitor.limits.goal, pose, navigator, self.aided)
            failure = None if loop.start() else "fault"
            begin, due, velocity = loop.now, loop.now, np.zeros(3)
            while not failure and abs(complex(*robot.truth.position[:2]) - self.goal) > WITHIN:
                if loop.now >= due - 1e-6:
                    assert loop.brake
                    velocity = journey.step(loop.brake.points, _pose(loop), due)
                    due += journey.period
                for _ in range(EVERY):
                    loop.step(velocity)
                failure = harm(loop, true_gap(robot))
                if not failure and journey.result is not Result.UNDER_WAY:
                    failure = "stuck" if journey.result is Result.STUCK else "elsewhere"
                elif not failure and loop.now - begin > SECONDS * max(1, abs(self.goal) / AHEAD):
                    failure = "late"
        own = {"seconds": loop.now - begin, **monitored(loop)}
        return Episode(score=int(not failure), failure=failure, fell=failure == "fell", **own)


def _pose(loop: ControlLoop) -> Array:
    assert loop.estimate
    return rotations.pose(loop.estimate.position, loop.estimate.orientation)
