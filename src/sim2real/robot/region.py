"""Parts of an arm's table."""

import math
from typing import Annotated

import numpy as np

from sim2real.robot.state import Array
from sim2real.schema import NotNegative, Number, Range, Section


class Region(Section):
    """A sector of a ring about a vertical axis, in the base frame."""

    centre: tuple[Number, Number] = (0.0, 0.0)  # m; x and y of the axis
    radius: Annotated[Range, NotNegative]  # m
    bearing_degrees: Range = (-180.0, 180.0)  # from x towards y
    height: Range = (0.0, 0.0)  # m

    def bound(self, position: Array) -> Array:
        """The (3,) position with its radius, bearing and height each brought into range."""
        x, y = position[:2] - self.centre
        low, high = np.radians(self.bearing_degrees)
        middle = (low + high) / 2
        bearing = np.clip(middle + math.remainder(math.atan2(y, x) - middle, math.tau), low, high)
        radius = np.clip(math.hypot(x, y), *self.radius)
        ground = self.centre + radius * np.array([math.cos(bearing), math.sin(bearing)])
        bounded = np.append(ground, np.clip(position[2], *self.height))
        return position if np.abs(bounded - position).max() < 1e-9 else bounded


class Area(Region):
    """Where objects and goals lie. `height` is that of a ball to reach.

    The defaults are those of the SO-101's benchmark, about its pan axis.
    """

    centre: tuple[Number, Number] = (0.0388, 0.0)
    radius: Annotated[Range, NotNegative] = (0.16, 0.27)
    bearing_degrees: Range = (-30.0, 30.0)
    height: Range = (0.02, 0.1)
    goal: tuple[Number, Number] | None = None  # m; the one place to bring every object to

    @property
    def scale(self) -> float:
        """Its size, as a multiple of the usual one's."""
        return self.radius[1] / 0.27

    @property
    def bearing(self) -> float:
        """rad, of its middle."""
        return math.radians(sum(self.bearing_degrees) / 2)

    def point(self, radius: float, bearing: float) -> Array:
        """(2,) m."""
        return self.centre + radius * np.array([math.cos(bearing), math.sin(bearing)])

    @property
    def middle(self) -> Array:
        return self.point(sum(self.radius) / 2, self.bearing)

    def outline(self, count: int) -> Array:
        """(2 × count, 2) points of its near edge, and back along its far one."""
        bearings = np.radians(np.linspace(*self.bearing_degrees, count))
        near, far = ([self.point(radius, each) for each in bearings] for radius in self.radius)
        return np.array(near + far[::-1])

    def draw(self, random: np.random.Generator, height: float) -> Array:
        """(3,) m, uniform over its area."""
        radius = math.sqrt(random.uniform(self.radius[0] ** 2, self.radius[1] ** 2))
        bearing = float(random.uniform(*np.radians(self.bearing_degrees)))
        return np.append(self.point(radius, bearing), height)
