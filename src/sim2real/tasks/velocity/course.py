"""The standard course and its score, as docs/benchmark.md defines them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sim2real.policy.contract import Goal
from sim2real.robot import rotations
from sim2real.robot.state import Array

FALL_TILT = math.radians(60)
FIELD_RUNS = 12
AVERAGING = 0.5  # s
PUSH_AFTER = 0.2  # s into each goal
_WEIGHTS = np.array([1.0, 1.0, 0.5])
_EPSILON = 1e-6  # s, so that a time on a boundary falls on the same side however it was summed


@dataclass(frozen=True)
class Course:
    """Times count from the moment at which the policy takes over."""

    goals: tuple[tuple[float, float, float], ...]  # vx, vy, yaw rate
    lead_in: float = 1.0
    goal_seconds: float = 4.0
    unscored: float = 1.0  # s at the start of each goal

    @property
    def seconds(self) -> float:
        return self.lead_in + len(self.goals) * self.goal_seconds

    def within(self, cap: Array, trained: Goal | None = None) -> "Course":
        """With each goal moved to the nearest one of its direction that is allowed."""
        goals = np.array(self.goals, float)
        if trained and trained.range:
            nearest = np.clip(goals, *np.transpose(trained.range))
            goals = np.where(nearest * goals > 0, nearest, 0.0)
        goals = (trained or Goal()).bound(np.clip(goals, -cap, cap))
        return replace(self, goals=tuple(map(tuple, goals.tolist())))

    def place(self, time: float) -> tuple[int, float]:
        """Which goal holds, and for how long it has. The index is negative during the lead-in."""
        index, into = divmod(time - self.lead_in + _EPSILON, self.goal_seconds)
        return int(index), into

    def goal(self, time: float) -> Array:
        index, _ = self.place(time)
        return np.array(self.goals[index] if 0 <= index < len(self.goals) else (0, 0, 0), float)

    def goals_at(self, times: Array) -> Array:
        """(n, 3): the goal at each of (n,) times."""
        index = (times - self.lead_in + _EPSILON) // self.goal_seconds
        padded = np.array([(0, 0, 0), *self.goals, (0, 0, 0)], float)
        return padded[np.clip(index, -1, len(self.goals)).astype(int) + 1]

    def score(self, times: Array, goals: Array, velocities: Array) -> float:
        """From 0 to 1, given what `Scorer.trace` returns."""
        index, into = np.divmod(times - self.lead_in + _EPSILON, self.goal_seconds)
        scored = (index >= 0) & (index < len(self.goals)) & (into >= self.unscored)
        error = np.linalg.norm(((velocities - goals) * _WEIGHTS)[scored], axis=1).sum()
        return max(0.0, float(1 - error / np.linalg.norm((goals * _WEIGHTS)[scored], axis=1).sum()))


STANDARD = Course(
    ((0, 0, 0), (0.5, 0, 0), (1, 0, 0), (-0.5, 0, 0), (0, 0.4, 0), (0, 0, 0.8), (0.6, 0.2, -0.6))
)
COURSES = {"standard": STANDARD, "short": Course(((0.5, 0, 0), (0, 0, 0.8)), goal_seconds=2.5)}


def has_fallen(height: float, orientation: Array, fall_height: float) -> bool:
    """`height` is the base's over the ground under it."""
    return bool(height < fall_height or rotations.tilt(orientation) > FALL_TILT)


class Scorer:
    """Collects evenly spaced ground truth along a course."""

    def __init__(self, course: Course, fall_height: float):
        self.course, self._fall_height = course, fall_height
        self.fell = False
        self._times: list[float] = []
        self._velocities: list[tuple[float, float, float]] = []

    def add(
        self, time: float, height: float, orientation: Array, linear: Array, yaw: float
    ) -> None:
        """Take one sample: `linear` velocity and `yaw` rate are in the base frame."""
        self.fell |= has_fallen(height, orientation, self._fall_height)
        if not self.fell:
            self._times.append(time)
            self._velocities.append((linear[0], linear[1], yaw))

    def trace(self) -> tuple[Array, Array, Array]:
        """Times (n,), goals (n, 3) and averaged velocities (n, 3) over the whole course.

        The velocity is zero from a fall on, and wherever the run ended early.
        """
        times = np.array(self._times)
        step = float(np.median(np.diff(times))) if len(times) > 1 else AVERAGING
        sums = np.cumsum([(0.0, 0.0, 0.0), *self._velocities], axis=0)
        last = np.arange(1, len(times) + 1)
        first = np.searchsorted(times, times - AVERAGING + _EPSILON)
        averaged = (sums[last] - sums[first]) / (last - first)[:, None]
        missing = np.arange(max(self._times, default=0.0) + step, self.course.seconds, step)
        times = np.concatenate([times, missing])
        goals = self.course.goals_at(times)
        return times, goals, np.concatenate([averaged, np.zeros((len(missing), 3))])

    def score(self) -> float:
        return self.course.score(*self.trace())
