"""The ground near the robot, fixed in the estimator's world, so that the robot moves over it."""

import bisect
from collections import deque

import numpy as np

from sim2real.robot import rotations
from sim2real.robot.scan_grid import ScanGrid
from sim2real.robot.state import NANOSECONDS, Array

CELL = 0.02  # m
SPREAD = 4  # cells about a point that have its height, unless another point is nearer
MARGIN = 0.6  # m of map beyond the grid, for the way that the robot makes until it has stopped
BELOW, ABOVE = 2.0, 0.7  # m from the base, beyond which a point is a placeholder or a ceiling
WIDEST = 8.0  # m
MEMORY = 2.0  # s of poses
NEAR_IN_TIME = 0.03  # s

_OFFSETS = np.array(sorted(np.ndindex(2 * SPREAD + 1, 2 * SPREAD + 1))) - SPREAD
_OFFSETS = _OFFSETS[np.argsort(-np.hypot(*_OFFSETS.T), kind="stable")]
_OFFSETS = _OFFSETS[np.hypot(*_OFFSETS.T) <= SPREAD]  # with the nearest last


def radius_for(grid: ScanGrid) -> float:
    """Of the map that a grid needs about the base, in m."""
    return float(np.hypot(*grid.points.T).max()) + MARGIN


def nearby(points: Array, pose: Array, base: Array, radius: float) -> Array:
    """The highest point of each cell about the (3,) base, in the estimator's world.

    `points` is (n, 3), in a frame whose (4, 4) pose in that world is given.
    """
    with np.errstate(all="ignore"):
        x, y, z = pose[:3, :3] @ points.T + (pose[:3, 3] - base)[:, None]
        kept = (x * x + y * y < radius**2) & (z > -BELOW) & (z < ABOVE)
    near = np.column_stack([x[kept], y[kept], z[kept]])
    near = near[np.argsort(-near[:, 2], kind="stable")]
    cells = np.floor(near[:, :2] / (1.5 * CELL)) @ (2**16, 1)
    return near[np.unique(cells, return_index=True)[1]] + base


class HeightMap:
    """A place has the height of the nearest point, if there is one within 8 cm."""

    def __init__(self, stamp: int, points: Array):
        """`points` is (n, 3), as `nearby` gives them."""
        self.stamp = stamp
        points = points[np.isfinite(points).all(axis=1)]
        points = points[(np.abs(points - points[:1]) < WIDEST).all(axis=1)]
        lowest = points[:, :2].min(axis=0) if len(points) else np.zeros(2)
        self._corner = lowest - (SPREAD + 1.5) * CELL  # The outermost cells stay empty.
        cells = self._cells(points[:, :2])
        self._heights = np.full(cells.max(axis=0, initial=0) + SPREAD + 2, np.nan)
        strides, flat = (self._heights.shape[1], 1), self._heights.reshape(-1)
        own, heights = cells @ strides, points[:, 2].copy()
        for offset in _OFFSETS @ strides:
            flat[own + offset] = heights

    def heights(self, places: Array) -> Array:
        """(n,) m at (n, 2) places, and NaN where it has none."""
        x, y = np.clip(self._cells(places), 0, np.subtract(self._heights.shape, 1)).T
        return self._heights[x, y]

    def scan(self, grid: ScanGrid, pose: Array) -> Array:
        """`RobotState.height_scan`, for a base at this (4, 4) pose."""
        return self.heights(grid.around(pose[:3, 3], pose)) - pose[2, 3]

    def _cells(self, places: Array) -> np.ndarray:
        return np.asarray((places - self._corner) // CELL, np.intp)


class Trail:
    """Where the estimator has lately had the base."""

    def __init__(self) -> None:
        self._stamps: deque[int] = deque()
        self._poses: deque[tuple[Array, Array]] = deque()

    @property
    def newest(self) -> int | None:
        return self._stamps[-1] if self._stamps else None

    def add(self, stamp: int, position: Array, orientation: Array) -> None:
        stamps = self._stamps
        while stamps and not stamp - MEMORY * NANOSECONDS <= stamps[0] <= stamps[-1] < stamp:
            stamps.popleft()
            self._poses.popleft()
        stamps.append(stamp)
        self._poses.append((position, orientation))

    def at(self, stamp: int) -> Array | None:
        """The (4, 4) pose that is nearest in time, if any is near."""
        after = bisect.bisect(self._stamps, stamp)
        around = range(max(after - 1, 0), min(after + 1, len(self._stamps)))
        gap, index = min(((abs(self._stamps[i] - stamp), i) for i in around), default=(np.inf, 0))
        return rotations.pose(*self._poses[index]) if gap <= NEAR_IN_TIME * NANOSECONDS else None
