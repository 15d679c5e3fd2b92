"""What the scenarios of all flights share."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from sim2real.evaluate.scenario import Scenario
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.engine import find_engine
from sim2real.sim.flight.multirotor import SimulatedMultirotor
from sim2real.sim.parameters import Parameters
from sim2real.sim.worlds.solids import Solids
from sim2real.sim.worlds.world import World

LOW, HARD = 0.04, 1.5  # m at which it has met the floor, and the m/s from which that is a crash


class Flights(Scenario):
    def robot(self, number: int) -> Parameters:
        residual = self.twin.parameters.residual if self.twin else None
        return replace(super().robot(number), residual=residual)

    @contextlib.contextmanager
    def flying(self, number: int, world: World) -> Iterator[Any]:
        """Yields the ControlLoop."""
        given = find_engine(self.engine), self.profile, self.robot(number), world
        with contextlib.closing(robot := SimulatedMultirotor(*given, seed=number)):
            loop = ControlLoop(robot, self.policy)
            loop.watch = self.watch
            yield loop


def mishap(
    profile: Profile, solids: Solids, position: Array, orientation: Array, velocity: Array
) -> str | None:
    """By the truth. The robot is taken for the ball that holds all of it."""
    assert profile.flight
    size, (low, high) = profile.build.size, np.transpose(profile.flight.fence)
    if solids.distances(position[None], size).min(initial=math.inf) < size:
        return "touched"
    if (position + size > high).any() or (position - size < low)[:2].any():
        return "left the fence"
    rough = np.linalg.norm(velocity) > HARD or rotations.tilt(orientation) > 1
    return "crashed" if position[2] < LOW + size / 2 and rough and velocity[2] <= 0 else None


def mishap_in(loop: ControlLoop) -> str | None:
    robot, truth = loop.robot, loop.robot.truth
    pose = truth.position, truth.orientation, truth.linear_velocity
    return mishap(robot.profile, robot.world.solids, *pose) or (
        "fault" if loop.monitor.fault else None
    )
