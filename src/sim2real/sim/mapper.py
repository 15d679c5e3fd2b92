"""What a robot's own mapper would publish: the ground about it, late and with errors."""

from typing import NamedTuple

import numpy as np

from sim2real.robot import rotations
from sim2real.robot.state import NANOSECONDS, Array
from sim2real.sim.scan_errors import MAP_PERIOD, MapErrors, ScanErrors
from sim2real.sim.simulated_robot import SimulatedRobot

SPACING = 0.05  # m
LATENCY = 0.04  # s


class Cloud(NamedTuple):
    stamp: int
    points: Array  # (n, 3) m, in the base frame as it was at the stamp


class Mapper:
    """It sees all the ground within `radius`, as if it had come past it. Its errors are seeded."""

    def __init__(self, robot: SimulatedRobot, radius: float):
        self._robot, random = robot, np.random.default_rng([robot.seed, 0x5CA9])
        axis = SPACING * np.arange(-(cells := int(radius / SPACING)), cells + 1)
        places = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
        self._places = places[np.hypot(*places.T) <= radius]
        self._origin = random.uniform(0, SPACING, 2)  # Its cells are not in step with the stairs.
        self._errors = MapErrors(ScanErrors(), self._places, 1, random)
        self._due = 0
        self._on_its_way: Cloud | None = None

    def step(self) -> Cloud | None:
        """Call it at each state. Returns the map that arrives now, if one does."""
        stamp = self._robot.stamp
        if stamp >= self._due:
            self._due, self._on_its_way = stamp + round(MAP_PERIOD * NANOSECONDS), self._survey()
        if (cloud := self._on_its_way) and stamp - cloud.stamp >= round(LATENCY * NANOSECONDS):
            self._on_its_way = None
            return cloud
        return None

    def _survey(self) -> Cloud:
        robot, errors, truth = self._robot, self._errors, self._robot.truth
        errors.update()
        middle = truth.position[:2] - (truth.position[:2] - self._origin) % SPACING
        places = middle + self._places
        heights = robot.terrain.height(*(places + errors.shift).T) + errors.heights[0]
        points = np.column_stack([places, heights])[np.isfinite(heights)]
        return Cloud(robot.stamp, (points - truth.position) @ rotations.matrix(truth.orientation))
