"""Holding the height on level ground, where soft feet would otherwise make it sink step by step."""

import math

from sim2real.estimation.filter import UNMEASURED

LEVEL = 0.08  # share of the standing height within which footholds count as level
MEMORY = 0.3  # s
UNEVEN_ABOVE = 0.3  # share of recent footholds that are not level
STEP_LASTS = 0.1  # s after which feet at a new height are on a step


class Ground:
    """Assumes nothing while the feet stand at different heights, as on a slope or stairs."""

    def __init__(self, standing_height: float):
        self._band = LEVEL * standing_height
        self._height, self._away, self._uneven = math.inf, math.inf, 0.0

    @property
    def level(self) -> bool:
        return self._uneven < UNEVEN_ABOVE

    def measure(self, heights: list[float], dt: float) -> tuple[float, float]:
        """The error in height and its variance, given the world heights of the planted feet."""
        if not heights:
            return 0.0, UNMEASURED
        if len(heights) > 1:
            uneven = max(heights) - min(heights) > self._band
            self._uneven += min(1.0, dt / MEMORY) * (uneven - self._uneven)
        height = sum(heights) / len(heights)
        if self.level and abs(self._height - height) < self._band:
            self._away = 0.0
            return self._height - height, self._band**2
        self._away += dt
        if self._away > STEP_LASTS:
            self._height = height
        return 0.0, UNMEASURED
