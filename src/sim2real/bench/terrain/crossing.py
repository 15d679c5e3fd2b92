"""Whether a robot gets over a piece of terrain, through the nodes' own stack."""

import contextlib
import math
from dataclasses import dataclass

import numpy as np

from sim2real.evaluate.scenario import Scenario
from sim2real.evaluate.tally import Episode, monitored
from sim2real.robot import rotations
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.terrain import TILE, Terrain
from sim2real.tasks.velocity.course import has_fallen

TERRAINS = ("steps:0.08", "slope:15", "rough:0.05")
SPEED = 0.6  # m/s
PATIENCE = 2.0  # the time limit, over the time that the way takes at that speed
RUN_OUT = 0.45  # m that the base must get past the far edge, so that the hind feet are over too
SKEW = math.radians(15)  # the most that a start is turned
STEERING, FASTEST_TURN = 1.5, 0.6  # rad/s for each rad off the heading, and at most


@dataclass(frozen=True, kw_only=True)
class Crossing(Episode):
    """Its `failure` is one of fell, fault, strayed and late."""

    reached: float  # m along x, the farthest


@dataclass(frozen=True)
class Crossings(Scenario):
    """An episode's number also seeds the terrain, the noise and the start."""

    terrain: str = "flat"

    def play(self, number: int) -> Crossing:
        """An operator asks for SPEED, and holds the first heading by the estimator's alone."""
        profile, terrain = self.profile, Terrain.parse(self.terrain, number)
        x, y, yaw = np.random.default_rng([self.stream, number, 2]).uniform(-1, 1, 3).tolist()
        robot = SimulatedRobot(
            find_engine(self.engine),
            profile,
            self.robot(number),
            seed=number,
            terrain=terrain,
            place=(x * TILE / 2, y * TILE / 2),
            orientation=rotations.from_rpy(0, 0, yaw * SKEW),
        )
        finish, side = terrain.far_edge + RUN_OUT, terrain.area[1][-1] * TILE
        with contextlib.closing(robot):
            loop = ControlLoop(robot, self.policy)
            failure = None if loop.start() else "fault"
            begin, reached, heading = loop.now, 0.0, _heading(loop)
            while not failure and reached < finish:
                error = math.remainder(heading - _heading(loop), math.tau)
                loop.step((SPEED, 0.0, min(max(STEERING * error, -FASTEST_TURN), FASTEST_TURN)))
                truth = robot.truth
                reached = max(reached, float(truth.position[0]))
                if has_fallen(robot.clearance, truth.orientation, profile.keys.fall_height):
                    failure = "fell"
                elif loop.monitor.fault:
                    failure = "fault"
                elif abs(truth.position[1]) > side:
                    failure = "strayed"
                elif reached < finish and loop.now - begin > PATIENCE * finish / SPEED:
                    failure = "late"
        own = {"seconds": loop.now - begin, "reached": reached, **monitored(loop)}
        return Crossing(score=int(not failure), failure=failure, fell=failure == "fell", **own)


def _heading(loop: ControlLoop) -> float:
    if loop.estimate is None:
        return 0.0
    return rotations.heading(rotations.matrix(loop.estimate.orientation))
