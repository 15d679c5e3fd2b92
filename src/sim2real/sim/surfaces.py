"""Ground that is not made of the terrain's tiles: one wide ramp, and a cluttered floor."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sim2real.robot import rotations
from sim2real.robot.description import Shape
from sim2real.robot.state import Array
from sim2real.sim.terrain import Surface

_THICKNESS = 0.5  # m, of the ramp
_SIDES = (0.25, 0.625)  # of a cell. At any yaw, a box then stays within its own.


@dataclass(frozen=True)
class Ramp(Surface):
    """A square slope whose middle is over the origin, and whose foot is on the floor."""

    angle: float  # rad
    uphill: float  # rad, from x towards y
    reach: float  # m along the slope, from the middle to each edge

    @property
    def orientation(self) -> Array:
        """(4,) of a robot that lies on it, with its nose as far from uphill as x is."""
        axis = np.array([math.sin(self.uphill), -math.cos(self.uphill), 0.0])
        return rotations.from_rotation_vector(self.angle * axis)

    @property
    def top(self) -> Array:
        """The (4, 4) pose of its middle, with x uphill and z out of it."""
        middle = 0, 0, self.reach * math.sin(self.angle)
        return rotations.pose(middle, rotations.from_rpy(0, -self.angle, self.uphill))

    def shapes(self) -> list[Shape]:
        pose = self.top
        pose[:3, 3] -= pose[:3, 2] * _THICKNESS / 2
        return [Shape("box", (2 * self.reach, 2 * self.reach, _THICKNESS), pose, "ground")]

    def height(self, x: ArrayLike, y: ArrayLike) -> Array:
        up, across = _along(self.uphill, x, y)
        along = up / math.cos(self.angle)
        built = (np.abs(along) <= self.reach) & (np.abs(across) <= self.reach)
        return np.asarray(built * (self.reach + along) * math.sin(self.angle))

    def clearance(self, x: float, y: float, z: float) -> float:
        return z - float(self.height(x, y))


@dataclass(frozen=True, eq=False)
class Clutter(Surface):
    """Boxes that are fixed to the floor, at most one in each square cell of a grid."""

    corner: Array  # (2,) m, where the grid begins
    cell: float  # m
    centres: Array  # (along x, along y, 2) m
    sizes: Array  # (along x, along y, 3) m. Where there is no box, the height is 0.
    yaws: Array  # (along x, along y) rad

    @staticmethod
    def scatter(
        area: Array, cell: float, tallest: float, clear: float, random: np.random.Generator
    ) -> "Clutter":
        """From one corner of a (2, 2) area to the other, but not within `clear` m of the origin.

        The lowest box is half as high as the tallest.
        """
        nx, ny = np.ceil((area[1] - area[0]) / cell).astype(int)
        sides = cell * random.uniform(*_SIDES, (nx, ny, 2))
        radii = np.linalg.norm(sides, axis=-1, keepdims=True) / 2
        middles = area[0] + cell * (np.moveaxis(np.indices((nx, ny)), 0, -1) + 0.5)
        centres = middles + (cell / 2 - radii) * random.uniform(-1, 1, (nx, ny, 2))
        away = np.linalg.norm(centres, axis=-1, keepdims=True) - radii > clear
        heights = away * tallest * random.uniform(0.5, 1, (nx, ny, 1))
        yaws = random.uniform(0, math.pi, (nx, ny))
        return Clutter(area[0], cell, centres, np.concatenate([sides, heights], axis=-1), yaws)

    def shapes(self) -> list[Shape]:
        boxes, laid = [], self.sizes[..., 2] > 0
        for at, size, yaw in zip(
            self.centres[laid], self.sizes[laid], self.yaws[laid], strict=True
        ):
            turn = rotations.from_rotation_vector(np.array([0, 0, yaw]))
            pose = rotations.pose((*at, size[2] / 2), turn)
            boxes.append(Shape("box", tuple(size.tolist()), pose, "ground"))
        return boxes

    def height(self, x: ArrayLike, y: ArrayLike) -> Array:
        points = np.stack(np.broadcast_arrays(x, y), axis=-1)
        cells = np.clip((points - self.corner) // self.cell, 0, np.subtract(self.yaws.shape, 1))
        own = tuple(np.moveaxis(cells.astype(int), -1, 0))
        offset, size = points - self.centres[own], self.sizes[own]
        along, across = _along(self.yaws[own], offset[..., 0], offset[..., 1])
        inside = (np.abs(along) <= size[..., 0] / 2) & (np.abs(across) <= size[..., 1] / 2)
        return np.asarray(inside * size[..., 2])

    def clearance(self, x: float, y: float, z: float) -> float:
        """Over the floor: a robot that straddles a box has not fallen."""
        return z


def _along(heading: ArrayLike, x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    """How far (x, y) is along a heading, and to its left."""
    sin, cos = np.sin(heading), np.cos(heading)
    return cos * x + sin * y, cos * y - sin * x
