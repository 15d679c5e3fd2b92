"""Velocity goals that change at random, ramped as the policy node ramps them."""

from collections.abc import Callable, Sequence

import numpy as np

from sim2real.policy.contract import Goal
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.tasks.velocity.keys import GoalKeys

STANDING_WEIGHT = 0.25


class Goals:
    def __init__(
        self,
        keys: GoalKeys,
        profile: Profile,
        period: float,
        robots: int,
        random: np.random.Generator,
        moving: np.ndarray | None = None,
    ):
        """`moving` (tasks,) says which tasks follow the goal. Those that do not come less often."""
        self._keys, self._period, self._random = keys, period, random
        self.limit = keys.limit_for(profile)
        self.trained = Goal()
        """A parent's, whose range may be one-sided."""
        self.terms: Sequence[Callable[[Array, np.ndarray], Array]] = ()
        """The task's command terms, each given its environment."""
        self._change = period * np.array(profile.keys.limits.goal_acceleration)
        self._wanted = np.zeros((robots, 3))
        self._seconds_left = np.zeros(robots)
        self.current = np.zeros((robots, 3))
        """(robots, 3) vx, vy, yaw rate."""
        weights = np.ones(1) if moving is None else np.where(moving, 1.0, STANDING_WEIGHT)
        self._odds = weights / weights.sum()
        self.task = np.zeros(robots, dtype=np.int64)
        """(robots,) drawn anew with each goal."""

    def reset(self, robots: np.ndarray) -> None:
        self.current[robots] = self._seconds_left[robots] = 0

    def ask(self, robots: np.ndarray, goal: Array) -> None:
        """Give these robots (robots, 3) goals, for as long as the shortest drawn one lasts."""
        self._wanted[robots], self._seconds_left[robots] = goal, self._keys.seconds[0]

    def advance(self, power: Array) -> None:
        """One policy step. `power` (robots,) scales the limit of each newly drawn goal."""
        self._seconds_left -= self._period
        due = np.flatnonzero(self._seconds_left < 0)
        if count := len(due):
            keys, random = self._keys, self._random
            goal = random.uniform(-1, 1, (count, 3)) * self.limit * power[due, None]
            # People mostly ask for one or two axes at a time, which uniform draws never do.
            goal *= random.random((count, 3)) >= keys.zero_axis
            self._wanted[due] = self.trained.bound(goal) * (
                random.random((count, 1)) >= keys.standing
            )
            self._seconds_left[due] = random.uniform(*keys.seconds, count)
            if len(self._odds) > 1:
                self.task[due] = random.choice(len(self._odds), count, p=self._odds)
        for term in self.terms:
            most = self.limit * power[:, None]
            self._wanted = self.trained.bound(np.clip(term(self._wanted, due), -most, most))
        self.current += np.clip(self._wanted - self.current, -self._change, self._change)
