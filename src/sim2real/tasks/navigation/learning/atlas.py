"""The worlds of training, seen from above: their outlines, and the way to each one's goal.

Places are complex: x + iy, in m.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import ndimage, spatial

from sim2real.robot.description import Shape
from sim2real.robot.state import Array
from sim2real.runtime.navigation.cost_to_go import CELL, cheapest

CORNER, GRID = -1.5 - 3.5j, (131, 71)  # m, and cells
PLACES = CORNER + CELL * np.tensordot((1, 1j), np.indices(GRID), 1)
POINTS, NOWHERE = 896, 1000.0  # of each world, and where those lie that it does not need
SPACING = 0.03  # m along an outline
SPARE = 0.07  # m beside the brake's margins, with which a gap counts as a way
ROOMY = 0.2  # m more, in a place where an episode begins or ends
STARTS, USUAL = 64, 0.7  # of each world; and the share of starts and goals at the yard's ends
FIRST, RECENT, KEPT = 8, 128, 512  # worlds: at the start, that episodes begin in, and in memory

Survey = Callable[[np.random.Generator], np.ndarray]
"""Gives the places of a new world's obstacles."""


def outlines(shapes: Sequence[Shape]) -> np.ndarray:
    """Of upright boxes and cylinders."""
    parts = []
    for shape in shapes:
        long, wide = shape.extents[:2] / 2
        if shape.kind == "box":
            corners = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j, 1 + 1j])
            corners = long * corners.real + 1j * wide * corners.imag
            ways = np.append(0, np.abs(np.diff(corners)).cumsum())
            own = np.interp(np.arange(0, ways[-1], SPACING), ways, corners)
        else:
            own = long * np.exp(1j * np.arange(0, 2 * np.pi, SPACING / long))
        parts.append(complex(*shape.pose[:2, 3]) + complex(*shape.pose[:2, 0]) * own)
    return np.concatenate(parts)


class Atlas:
    """Its arrays have a row for each world. The oldest gives way to a new one."""

    def __init__(self, survey: Survey, half_width: float, random: np.random.Generator):
        self._survey, self._passable, self._random = survey, half_width + SPARE, random
        self.points = np.zeros((KEPT, POINTS), np.complex64)
        self.goals, self.starts = np.zeros(KEPT, complex), np.zeros((KEPT, STARTS), complex)
        self.room, self.way = np.zeros((2, KEPT, *GRID), np.float32)
        """m from each cell to the nearest obstacle, and along the shortest way to the goal."""
        self.added = 0
        for _ in range(FIRST):
            self.add()

    def add(self) -> None:
        while not self._chart(self._survey(self._random), self.added % KEPT):
            pass
        self.added += 1

    def draw(self, count: int) -> np.ndarray:
        return (self.added - 1 - self._random.integers(min(self.added, RECENT), size=count)) % KEPT

    def _chart(self, places: np.ndarray, row: int) -> bool:
        """Whether there was room for a journey."""
        random, tree = self._random, spatial.KDTree(_pairs(places), balanced_tree=False)
        room, nearest = (each.reshape(GRID) for each in tree.query(_pairs(PLACES.ravel())))
        parts = ndimage.label(room > self._passable, np.ones((3, 3)))[0]
        origin = np.unravel_index(np.abs(PLACES).argmin(), GRID)
        free = (parts == parts[origin]) & (parts > 0)
        roomy = free & (room > self._passable + ROOMY)
        if roomy.sum() < STARTS:
            return False

        def choose(usual: np.ndarray, count: int) -> np.ndarray:
            odds = roomy * (
                (1 - USUAL) / roomy.sum() + USUAL * usual / max((roomy & usual).sum(), 1)
            )
            return random.choice(PLACES.ravel(), count, p=odds.ravel() / odds.sum())

        (self.goals[row],), self.starts[row] = (
            choose(PLACES.real > 9, 1),
            choose(PLACES.real < 1, STARTS),
        )
        prices = np.where(free, np.interp(room - self._passable, (0, ROOMY), (1.4, 1)), np.inf)
        way = cheapest(prices, np.where(self.goals[row] == PLACES, 0, np.inf))
        # A robot may come nearer to an obstacle than the way does.
        aside, cells = ndimage.distance_transform_edt(np.isinf(way), return_indices=True)
        self.room[row], self.way[row] = room, way[tuple(cells)] + CELL * aside
        seen = places[np.unique(nearest[(aside < 6) & (room > CELL / 2)])]
        self.points[row] = NOWHERE
        self.points[row, : len(seen)] = random.permutation(seen)[:POINTS]
        return True


def at(fields: np.ndarray, worlds: np.ndarray, places: np.ndarray) -> Array:
    """The values at (..., robots) places, each in its robot's world."""
    own = (places - CORNER) / CELL
    x, y = own.real.clip(0, GRID[0] - 1.001), own.imag.clip(0, GRID[1] - 1.001)
    (x, i), (y, j), flat = np.modf(x), np.modf(y), fields.reshape(-1)
    first = (worlds * GRID[0] + i.astype(np.intp)) * GRID[1] + j.astype(np.intp)
    near, far = ((1 - y) * flat[k] + y * flat[k + 1] for k in (first, first + GRID[1]))
    return np.asarray((1 - x) * near + x * far)


def _pairs(places: np.ndarray) -> Array:
    return np.column_stack([places.real, places.imag])
