"""Signals over time for plots, thinned as they stream past so that every spike stays."""

import numpy as np

from sim2real.robot.state import Array

MOST_POINTS = 12_000  # of a signal: a minute at 200 Hz stays whole
FINEST = 0.01  # s


class Traces:
    """Past `most` points, each stretch of time keeps only its lowest and its highest sample."""

    def __init__(self, signals: int, most: int = MOST_POINTS):
        self._points = [np.zeros((2, 0))] * signals  # times, then values
        self._most, self._width = most, 0.0

    def __bool__(self) -> bool:
        return any(points.size for points in self._points)

    def add(self, times: Array, values: Array) -> None:
        """`values` is (n, signals). What is not finite is left out."""
        for index, column in enumerate(values.T):
            new = _thinned(np.array([times, column])[:, np.isfinite(column)], self._width)
            self._points[index] = np.hstack([self._points[index], new])
        while any(points.shape[1] > self._most for points in self._points):
            self._width = 2 * self._width or FINEST
            self._points = [_thinned(points, self._width) for points in self._points]

    def line(self, signal: int, max_gap: float, whole: Array | None = None) -> tuple[Array, Array]:
        """Times and values, with NaN wherever nothing was recorded.

        `whole` is (2, n) times and values, which take the place of the thinned ones in their span.
        """
        points = self._points[signal]
        if whole is not None:
            before, after = points[0] < whole[0, 0], points[0] > whole[0, -1]
            points = np.hstack([points[:, before], whole, points[:, after]])
        gaps = np.flatnonzero(np.diff(points[0]) > 2 * self._width + max_gap) + 1
        times, values = np.insert(points, gaps, np.nan, axis=1)
        return times, values


def _thinned(points: Array, width: float) -> Array:
    if not width or not points.size:
        return points
    bins = points[0] // width
    order = np.lexsort((points[1], bins))
    starts = np.flatnonzero(np.diff(bins[order], prepend=-np.inf))
    return points[:, np.union1d(order[starts], order[np.roll(starts, -1) - 1])]
