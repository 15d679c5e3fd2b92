"""How closely a robot's joints follow a motion, as docs/benchmark.md defines it."""

import math

import numpy as np

from sim2real.policy.motion import Follower, Motion
from sim2real.robot.state import Array


class Tracking:
    def __init__(self, motion: Motion, joints: tuple[str, ...]):
        self.seconds, self._follower = motion.seconds, Follower(motion, joints)
        times = np.arange(len(motion.frames)) / motion.rate
        poses = self._follower.pose(np.column_stack([times, np.ones((len(times), 2))]))
        self._standing = _size(poses - poses[0]).mean()
        self._errors: list[float] = []
        self._reached = 0.0

    def add(self, goal: Array, positions: Array) -> None:
        """Take evenly spaced joint positions, each with the goal that the policy then had."""
        if goal[1] and goal[0] <= self.seconds:
            wanted = self._follower.pose(np.array([[goal[0], 1.0, 0.0]]))[0]
            self._errors.append(float(_size(positions - wanted)))
            self._reached = float(goal[0])

    @property
    def error(self) -> float:
        """rad: the mean over time of the joints' root mean square."""
        return float(np.mean(self._errors)) if self._errors else math.nan

    @property
    def score(self) -> float:
        """1 for no error, and 0 for that of standing still. What was not reached scores 0."""
        if not self._errors:
            return 0.0
        return max(1 - self.error / max(self._standing, 1e-9), 0.0) * self._reached / self.seconds


def _size(errors: Array) -> Array:
    return np.sqrt(np.mean(np.square(errors), axis=-1))
