"""The points about a robot at which a height scan gives the ground's height."""

import functools
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from sim2real.robot.state import Array
from sim2real.robot.units import METRES, within
from sim2real.schema import Number, Section

MOST_POINTS = 1024


def _rising(values: tuple[float, ...]) -> tuple[float, ...]:
    if (np.diff(values) < 1e-3).any():
        raise ValueError("list the distances from the lowest up, each once")
    return values


Axis = Annotated[
    tuple[Number, ...],
    Field(min_length=1, max_length=MOST_POINTS),
    within(-5, 5, METRES),
    AfterValidator(_rising),
]


class ScanGrid(Section):
    """Each x with each y. The grid stays level, and moves and turns with the base."""

    x: Axis  # m ahead of the base
    y: Axis  # m to its left
    order: Literal["x_fastest", "y_fastest"] = "x_fastest"

    @model_validator(mode="after")
    def _not_too_large(self) -> "ScanGrid":
        if self.size > MOST_POINTS:
            raise ValueError(f"it has {self.size} points. Keep to {MOST_POINTS}")
        return self

    @property
    def size(self) -> int:
        return len(self.x) * len(self.y)

    @property
    def points(self) -> Array:
        """(points, 2) m, in the scan's order."""
        return _points(self)

    def around(self, position: Array, rotation: Array) -> Array:
        """(..., points, 2) in the world, of bases at (..., 2 or 3) with (..., 3, 3) rotations."""
        ahead = rotation[..., 0, 0] + 1j * rotation[..., 1, 0]
        heading, centre = np.exp(1j * np.angle(ahead)), position[..., 0] + 1j * position[..., 1]
        places = np.multiply.outer(heading, self.points @ (1, 1j))
        places += np.expand_dims(centre, -1)
        return places[..., None].view(np.float64)

    def filled(self, scans: Array) -> Array:
        """(robots, points), where each hole has the height of the nearest point that has one."""
        unknown = np.isnan(scans)
        robots, holes = np.nonzero(unknown & ~unknown.all(axis=1, keepdims=True))
        if not len(holes):
            return scans
        filled = scans.copy()
        for neighbour in _by_distance(self)[1:]:
            filled[robots, holes] = found = scans[robots, neighbour[holes]]
            if not (unknown := np.isnan(found)).any():
                break
            robots, holes = robots[unknown], holes[unknown]
        return filled


@functools.lru_cache(maxsize=32)
def _points(grid: ScanGrid) -> Array:
    each = np.meshgrid(grid.x, grid.y, indexing="xy" if grid.order == "x_fastest" else "ij")
    points = np.stack(each, axis=-1).reshape(-1, 2)
    points.flags.writeable = False
    return points


@functools.lru_cache(maxsize=8)
def _by_distance(grid: ScanGrid) -> np.ndarray:
    """(points, points): row k has each one's k-th nearest. Ties go inwards, and then ahead."""
    x, y = grid.points.T
    distances = np.hypot(x - x[:, None], y - y[:, None]).round(6)
    return np.lexsort(np.broadcast_arrays(-x[:, None], abs(y)[:, None], distances), axis=0)
