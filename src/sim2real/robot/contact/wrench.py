"""What is done with a wrench before it is believed.

It is (6,): the force and the moment on the hand, at its point and along its own axes.
"""

from collections import deque

import numpy as np

from sim2real.robot.state import Array


def moved(wrench: Array, pose: Array) -> Array:
    """The same wrench, in the frame in which its own has this (4, 4) pose."""
    force, moment = wrench.reshape(2, 3) @ pose[:3, :3].T
    return np.concatenate([force, moment + np.cross(pose[:3, 3], force)])


class Tare:
    """Takes a sensor's bias for the mean of its last so many samples."""

    def __init__(self, samples: int):
        self._recent: deque[Array] = deque(maxlen=samples)
        self.bias: Array = np.zeros(6)

    def take(self, wrench: Array) -> Array:
        """The same without the bias."""
        self._recent.append(wrench)
        return wrench - self.bias

    @property
    def recent(self) -> Array:
        return np.asarray(np.mean(self._recent or [self.bias], axis=0))

    def zero(self) -> None:
        """Call it while the hand touches nothing."""
        self.bias = self.recent


class MeanWrench:
    """A policy steps less often than states come, and gets the mean of all that came since."""

    def __init__(self) -> None:
        self._since: deque[Array] = deque(maxlen=100)
        self._mean: Array | None = None

    def take(self, wrench: Array | None) -> None:
        if wrench is not None and np.isfinite(wrench).all():
            self._since.append(wrench)

    def pop(self) -> Array | None:
        """The last again if none has come. It is the monitor that judges a silence."""
        if self._since:
            self._mean = np.mean(self._since, axis=0)
        self._since.clear()
        return self._mean
