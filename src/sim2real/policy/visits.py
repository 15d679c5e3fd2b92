"""Where a robot has lately been. By this a policy can tell a dead end that it has tried."""

import math
from typing import Any

import numpy as np

from sim2real.robot.state import Array

EVERY, KEPT = 0.5, 64  # s between the places that are kept, and how many
RINGS, SECTORS = (0.4, 1.2, 2.6), 12  # m: here, near and far
PLACES = 1 + 2 * SECTORS


class Visits:
    def __init__(self, robots: int, period: float):
        self._places = np.full((robots, KEPT), np.nan, np.complex64)
        self._every = max(1, round(EVERY / period))
        self.here = np.zeros(robots)
        """The first of the counts that `around` last gave."""

    def reset(self, robots: Any) -> None:
        self._places[robots] = np.nan

    def around(self, poses: Array, steps: np.ndarray) -> Array:
        """(robots, PLACES) counts, at (robots, 3) x, y and yaw: here, then ring by ring."""
        here, (due,) = poses[:, :2] @ (1, 1j), np.nonzero(steps % self._every == 0)
        self._places[due, steps[due] // self._every % KEPT] = here[due]
        own = self._places - here[:, None].astype(np.complex64)
        owners, which = np.nonzero((ranges := np.abs(own)) < RINGS[-1])
        own = own[owners, which] * np.exp(-1j * poses[:, 2]).astype(np.complex64)[owners]
        sectors = (np.angle(own) * (SECTORS / math.tau) + SECTORS / 2).astype(int) % SECTORS
        ranges = ranges[owners, which]
        slots = (ranges > RINGS[0]) * (1 + sectors + SECTORS * (ranges > RINGS[1]))
        counts = np.bincount(owners * PLACES + slots, minlength=len(poses) * PLACES)
        self.here = counts[::PLACES].astype(np.float64)
        return counts.reshape(-1, PLACES).astype(np.float64)
