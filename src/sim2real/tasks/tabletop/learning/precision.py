"""The curriculum on precision: the tolerance tightens while the teacher keeps succeeding."""

from collections import deque

import numpy as np

from sim2real.tasks.tabletop.command import EPISODES
from sim2real.tasks.tabletop.keys import Tolerance

TIGHTER = 0.9  # what is left of the tolerance after each step of the curriculum


class Precision:
    def __init__(self, keys: Tolerance):
        self._keys = keys
        self._since: deque[bool] = deque(maxlen=EPISODES)
        self.tolerance = keys.start
        """m."""

    def judge(self, succeeded: np.ndarray) -> None:
        """Take the outcomes of the episodes that have just ended."""
        self._since.extend(succeeded.tolist())
        if len(self._since) == EPISODES and sum(self._since) / EPISODES >= self._keys.success:
            self.tolerance = max(TIGHTER * self.tolerance, self._keys.end)
            self._since.clear()
