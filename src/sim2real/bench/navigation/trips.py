"""A goal 10 m ahead, through the nodes' own stack, by BARN's rules."""

import contextlib
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sim2real.bags.csv_file import CsvFile
from sim2real.bench.obstacles.driving import EVERY, harm, true_gap
from sim2real.errors import Refusal
from sim2real.evaluate.scenario import Scenario
from sim2real.evaluate.tally import Episode, monitored
from sim2real.robot import rotations
from sim2real.robot.state import Array
from sim2real.runtime.loop import ControlLoop
from sim2real.runtime.navigation.journey import PERIOD, Journey, Result
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.worlds import generated
from sim2real.sim.worlds.world import World

COLUMNS = "world", "x", "y"
AHEAD, WITHIN, SECONDS = 10.0, 1.0, 100.0  # m, m and s
START, POST = (-2.25, 3.0, math.pi / 2), (0.075, 0.5)  # BARN's, and a radius and a height


def read_barn(path: Path) -> tuple[Array, ...]:
    """The (n, 2) centres of each world's posts."""
    table, worlds = CsvFile(path), defaultdict(list)
    names = [name.lower() for name in table.names]
    if not set(COLUMNS) <= set(names):
        raise Refusal(f"{path} must have the header world,x,y. Give a row for each post.")
    for row in table.rows():
        world, x, y = table.numbers(row, [names.index(name) for name in COLUMNS])
        if not math.isfinite(world + x + y):
            raise Refusal(f"Line {table.line} of {path} lacks a number. Mend or remove it.")
        worlds[world].append((x, y))
    return tuple(np.array(posts) for posts in worlds.values())


@dataclass(frozen=True)
class Trips(Scenario):
    """Episode n is in the n-th world of `posts`, or without those in generated clutter."""

    posts: tuple[Array, ...] = ()

    def world_of(self, number: int) -> World:
        if not self.posts:
            random = np.random.default_rng([self.stream, number, 4])
            return World("clutter", tuple(generated.clutter(random)))
        shapes = (generated.standing("cylinder", POST, *place) for place in self.posts[number])
        return World("BARN", tuple(shapes)).seen_from(START)

    def play(self, number: int) -> Episode:
        """Its `failure` is one of touched, fell, fault, stuck, elsewhere and late."""
        profile, engine, world = self.profile, find_engine(self.engine), self.world_of(number)
        robot = SimulatedRobot(engine, profile, self.robot(number), seed=number, world=world)
        with contextlib.closing(robot):
            loop = ControlLoop(robot, self.policy, depth=True)
            loop.watch = self.watch
            loop.step()
            start = _pose(loop)  # The goal is given from where it lies, by its own estimate.
            goal = start @ (AHEAD, 0, 0, 1)
            journey = Journey(profile, loop.monitor.limits.goal, np.append(goal[:2], 0))
            failure = None if loop.start() else "fault"
            begin, due, velocity = loop.now, loop.now, np.zeros(3)
            while not failure and math.dist(robot.truth.position[:2], (AHEAD, 0)) > WITHIN:
                if loop.now >= due - 1e-6:
                    assert loop.brake
                    due, velocity = due + PERIOD, journey.step(loop.brake.points, _pose(loop), due)
                for _ in range(EVERY):
                    loop.step(velocity)
                failure = harm(loop, true_gap(robot))
                if not failure and journey.result is not Result.UNDER_WAY:
                    failure = "stuck" if journey.result is Result.STUCK else "elsewhere"
                elif not failure and loop.now - begin > SECONDS:
                    failure = "late"
        own = {"seconds": loop.now - begin, **monitored(loop)}
        return Episode(score=int(not failure), failure=failure, fell=failure == "fell", **own)


def _pose(loop: ControlLoop) -> Array:
    assert loop.estimate
    return rotations.pose(loop.estimate.position, loop.estimate.orientation)
