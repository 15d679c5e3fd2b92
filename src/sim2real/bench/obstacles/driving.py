"""A careless driver, through the nodes' own stack."""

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
from sim2real.sim.worlds import generated
from sim2real.sim.worlds.world import World
from sim2real.tasks.navigation.harm import EVERY, harm, true_gap

SECONDS = {"wall": 8.0, "clutter": 20.0}
WALL, SKEW = (2.5, 4.0), math.radians(45)  # m ahead, and the most that a start is turned
WHIM = 2.0  # s for which the driver keeps a goal in clutter


@dataclass(frozen=True, kw_only=True)
class Drive(Episode):
    """Its `failure` is one of touched, fell and fault."""

    gap: float  # m, the least between the robot and an obstacle
    way: float  # m walked


@dataclass(frozen=True)
class Drives(Scenario):
    trial: str = "wall"
    depth: bool = True

    def play(self, number: int) -> Drive:
        profile, random = self.profile, np.random.default_rng([self.stream, number, 3])
        at_wall, cap = self.trial == "wall", np.array(profile.keys.limits.goal)
        shapes = (
            generated.build(f"wall:{random.uniform(*WALL)}")
            if at_wall
            else generated.clutter(random)
        )
        turn = rotations.from_rpy(0, 0, random.uniform(-SKEW, SKEW))
        world, engine = World(self.trial, tuple(shapes)), find_engine(self.engine)
        robot = SimulatedRobot(
            engine, profile, self.robot(number), seed=number, world=world, orientation=turn
        )
        goals = cap * random.uniform(
            (0.5, -0.3, -1), (1, 0.3, 1), (round(SECONDS["clutter"] / WHIM) + 1, 3)
        )
        goals[random.random(len(goals)) < 0.3, :2] = 0  # It turns on the spot, to get away.
        with contextlib.closing(robot):
            loop = ControlLoop(robot, self.policy, depth=self.depth)
            failure = None if loop.start() else "fault"
            begin, gap, places = loop.now, math.inf, [robot.truth.position[:2]]
            while not failure and (elapsed := loop.now - begin) < SECONDS[self.trial]:
                for _ in range(EVERY):
                    loop.step((cap[0], 0, 0) if at_wall else goals[int(elapsed / WHIM)])
                gap = min(gap, true_gap(robot))
                places.append(robot.truth.position[:2])
                failure = harm(loop, gap)
            way = float(np.hypot(*np.diff([*places[::25], places[-1]], axis=0).T).sum())
        own = {"gap": gap, "way": way, "seconds": loop.now - begin, **monitored(loop)}
        return Drive(score=int(not failure), failure=failure, fell=failure == "fell", **own)
