"""The cost of the cheapest way to the goal from each place about the robot."""

import functools

import numpy as np
from scipy import ndimage, sparse, spatial

from sim2real.robot.state import Array

CELL, CELLS = 0.1, 101  # m, and along each side
ROOMY = 0.35  # m beyond the robot's side, from which on a place costs no more than its length
TIGHT, BLOCKED = 4.0, 60.0  # what a metre then costs, with no room to spare and with too little
_STEPS = [(i, j) for i in range(-2, 3) for j in range(-2, 3) if np.gcd(i, j) == 1]


class CostToGo:
    """Places are complex: x + iy, in m. What was never seen is taken to be free."""

    def __init__(self, obstacles: Array, around: complex, goal: complex, radius: float):
        """`radius` is the robot's half width, with its margin."""
        self._corner = CELL * (np.round(around / CELL) - CELLS // 2 * (1 + 1j))
        x, y = CELL * np.indices((CELLS, CELLS)).reshape(2, -1)
        cells = self._corner + x + 1j * y
        tree, places = spatial.KDTree(obstacles[:, :2]), np.column_stack([cells.real, cells.imag])
        room = tree.query(places, distance_upper_bound=radius + ROOMY)[0] - radius
        prices = np.interp(
            room, (-radius, -CELL, -CELL / 4, ROOMY), (9 * BLOCKED, BLOCKED, TIGHT, 1)
        )
        # The goal is joined to its own cells, or else to those of the border.
        away, last = np.abs(cells - goal), CELL * (CELLS - 1.5)
        border = (np.minimum(x, y) == 0) | (np.maximum(x, y) > last)
        doors = away < 2 * CELL if away.min() < CELL else border
        self._costs = cheapest(prices.reshape(CELLS, CELLS), np.where(doors, away, np.inf))

    def at(self, places: np.ndarray) -> Array:
        own = (places - self._corner) / CELL
        costs = ndimage.map_coordinates(self._costs, [own.real, own.imag], order=1, mode="nearest")
        return np.asarray(costs)

    def way_from(self, place: complex, length: float) -> complex:
        """Where the cheapest way has led after so many m."""
        steps = CELL * np.append(np.exp(2j * np.pi * np.arange(16) / 16), 0)
        for _ in range(round(length / CELL)):
            place += steps[self.at(place + steps).argmin()]
        return place


def cheapest(prices: Array, exits: Array) -> Array:
    """From each cell of a grid in which a metre has those prices, by way of any finite exit."""
    (starts, ends, lengths), own, count = _edges(*prices.shape), prices.ravel(), prices.size
    (doors,) = np.nonzero(np.isfinite(exits := exits.ravel()))
    weights = np.append(lengths * (own[starts] + own[ends]) / 2, exits[doors] + 1e-6)
    pairs = np.append(starts, np.full(len(doors), count)), np.append(ends, doors)
    graph = sparse.csr_matrix((weights, pairs), (count + 1,) * 2)
    return np.reshape(sparse.csgraph.dijkstra(graph, indices=count)[:-1], prices.shape)


@functools.lru_cache(maxsize=4)
def _edges(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray, Array]:
    """Between each cell and sixteen about it."""
    numbers = np.pad(np.arange(rows * columns).reshape(rows, columns), 2, constant_values=-1)
    ends = np.stack([numbers[2 + i :, 2 + j :][:rows, :columns].ravel() for i, j in _STEPS], 1)
    starts, steps = np.nonzero(ends >= 0)
    return starts, ends[starts, steps], CELL * np.hypot(*np.transpose(_STEPS))[steps]
