"""Signals over time, reduced as they stream past."""

import numpy as np

from sim2real.robot.state import Array

BIN = 0.1  # s
MOST_MEANS = 7200  # in a plot


class Series:
    """The mean of some signals in each stretch of time. NaN is left out."""

    def __init__(self) -> None:
        self._parts: list[tuple[Array, Array, Array]] = []

    def __bool__(self) -> bool:
        return any(counts.any() for _, _, counts in self._parts)

    def add(self, times: Array, values: Array) -> None:
        """`values` is (n, signals)."""
        known = np.isfinite(values)
        values = np.where(known, values, 0.0)
        self._parts.append(self._binned(times, values, known.astype(float), BIN))

    def points(self, seconds: float, finest: float = BIN) -> tuple[Array, Array]:
        """Times and values to plot, with NaN wherever nothing was recorded."""
        width = max(finest, BIN * np.ceil(seconds / BIN / MOST_MEANS))
        times, values, counts = (np.concatenate(part) for part in zip(*self._parts, strict=True))
        times, values, counts = self._binned(times, values, counts, width)
        values = values / np.where(counts > 0, counts, np.nan)
        gaps = np.flatnonzero(np.diff(times) > 1.5 * width) + 1
        return np.insert(times, gaps, np.nan), np.insert(values, gaps, np.nan, axis=0)

    def _binned(
        self, times: Array, values: Array, counts: Array, width: float
    ) -> tuple[Array, Array, Array]:
        bins, starts = np.unique(times // width, return_index=True)
        return (
            (bins + 0.5) * width,
            np.add.reduceat(values, starts),
            np.add.reduceat(counts, starts),
        )


class Spread:
    """For each of some signals: count, mean, root mean square and extremes. NaN is left out."""

    def __init__(self, size: int):
        self.count, self._sum, self._squares = np.zeros((3, size))
        self.low, self.high = np.full((2, size), np.nan)

    def __bool__(self) -> bool:
        return bool(self.count.any())

    def add(self, values: Array) -> None:
        if not len(values):
            return
        known = np.abs(values) < 1e100
        values = np.where(known, values, np.nan)
        self.low = np.fmin(self.low, np.fmin.reduce(values))
        self.high = np.fmax(self.high, np.fmax.reduce(values))
        values[~known] = 0.0
        self.count += known.sum(axis=0)
        self._sum += values.sum(axis=0)
        self._squares += (values**2).sum(axis=0)

    @property
    def mean(self) -> Array:
        return self._sum / np.where(self.count > 0, self.count, np.nan)

    @property
    def rms(self) -> Array:
        return np.sqrt(self._squares / np.where(self.count > 0, self.count, np.nan))

    @property
    def peak(self) -> Array:
        return np.fmax(-self.low, self.high)
