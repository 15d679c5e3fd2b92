"""What a policy that navigates sees: how far the nearest obstacle is in each direction.

The rays are cast among the points that the camera has shown, also those that have left its view.
So they are the same for any resolution, mount and lens.
"""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from sim2real.robot.state import Array
from sim2real.robot.units import METRES, within
from sim2real.schema import Section

NEAREST = 0.1  # m
BREADTH = 0.08  # m to each side of a point, which it hides; a surface has one every 5 to 10 cm


class DepthRays(Section):
    """They go round the base anticlockwise from behind it, each with a sector of its own."""

    count: Annotated[int, Field(ge=8, le=360)] = 64
    range: Annotated[float, within(0.5, 6, METRES)] = 3.0
    field_of_view: Annotated[float, Field(ge=50, le=170)] = 50.0  # degrees, which a camera needs

    def of(self, places: np.ndarray, owners: np.ndarray | int = 0, robots: int = 1) -> Array:
        """(robots, count) m, to the nearest of (n,) places, each x + iy from its owner's base."""
        return self.widened(self.thin(places, owners, robots))

    def thin(self, places: np.ndarray, owners: np.ndarray | int, robots: int) -> Array:
        """The same, with each place in its own sector alone."""
        return self.nearest(self.sectors(places) + self.count * owners, np.abs(places), robots)

    def sectors(self, places: np.ndarray) -> np.ndarray:
        turns = np.angle(places) * (self.count / math.tau) + self.count / 2
        return np.asarray(turns.astype(np.intp).clip(0, self.count - 1))

    def nearest(self, slots: np.ndarray, ranges: Array, robots: int) -> Array:
        """`slots` are those of each range in the flattened result."""
        own = np.full(robots * self.count, self.range, ranges.dtype)
        np.minimum.at(own, slots, ranges)
        return np.asarray(own.reshape(robots, -1).clip(NEAREST))

    def widened(self, own: Array) -> Array:
        """So that no ray slips between the points of one surface."""
        rays = own
        for step in range(1, self.count // 32 + 1):
            wide = np.where(own < BREADTH * self.count / (step * math.tau), own, self.range)
            rays = np.minimum(rays, np.minimum(*_beside(wide, step)))
        return np.asarray(np.minimum(rays, np.maximum(*_beside(rays, 1))))  # One ray is no gap.


def _beside(rays: Array, step: int) -> tuple[Array, Array]:
    return np.roll(rays, step, axis=1), np.roll(rays, -step, axis=1)
