"""One goal, from being given to its result."""

import math
from collections.abc import Callable
from enum import Enum

import numpy as np

from sim2real.policy.runner import Policy
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.runtime.navigation.learned import Learned

PERIOD, LONGEST_PAUSE = 0.1, 1.5  # s between steps
FARTHEST = 100.0  # m, to a goal
NEAR, FACING = 0.2, math.radians(10)  # m and rad, within which a goal is reached
STRAYED = 0.45  # m from it, at which a robot that was turning there walks again
TURN_GAIN, SLOWEST_TURN = 1.5, 0.3  # 1/s and rad/s
STILL, PATIENCE = 0.4, 10.0  # It is stuck once it has not gone so many m in so many s,
GRACE, PACE = 30.0, 10.0  # or after so many s, and so many more for each m to the goal.


class Result(str, Enum):
    UNDER_WAY = "under_way"
    REACHED = "reached"
    STUCK = "stuck"
    CANCELLED = "cancelled"


class Journey:
    """`goal` is (3,) x, y and yaw in the estimator's world, and may be moved meanwhile."""

    def __init__(self, profile: Profile, cap: Array, goal: Array, policy: Policy | None = None):
        """A `policy` navigates, or else the planner does."""
        self.goal, self.result = goal, Result.UNDER_WAY
        self.distance = self.seconds = 0.0
        """m to the goal in a straight line, and s since the first step."""
        self.period, self._cap = policy.period if policy else PERIOD, cap
        self._steer: Callable[[Array, Array, complex, float], Array]
        if policy:
            self._steer = Learned(policy, profile, cap).step
        else:  # Only the planner needs SciPy.
            from sim2real.runtime.navigation.planner import Planner

            self._steer = Planner(profile, cap).step
        self._began: float | None = None
        self._there = False

    def step(self, obstacles: Array, base: Array, now: float) -> Array:
        """(3,) vx, vy and yaw rate. Call it once each `period`."""
        place, goal = complex(*base[:2, 3]), complex(*self.goal[:2])
        self.distance = abs(goal - place)
        if self._began is None:
            self._began, self._allowed = now, GRACE + PACE * self.distance
            self._moved, self._stepped = (place, 0.0, now), now
        if abs(now - self._stepped) > LONGEST_PAUSE and self.result is Result.UNDER_WAY:
            self.result = Result.CANCELLED  # Who knows what has happened meanwhile.
        if self.result is not Result.UNDER_WAY:
            return np.zeros(3)
        self.seconds, self._stepped = now - self._began, now
        self._there = self.distance < (STRAYED if self._there else NEAR)
        off = math.remainder(self.goal[2] - rotations.heading(base), math.tau)
        turned = self._there and abs(off - self._moved[1]) > 2 * FACING
        if turned or abs(place - self._moved[0]) > STILL:
            self._moved = place, off, now
        if self._there and abs(off) < FACING:
            self.result = Result.REACHED
        elif now - self._moved[2] > PATIENCE or self.seconds > self._allowed:
            self.result = Result.STUCK
        elif self._there:
            rate = min(max(TURN_GAIN * abs(off), SLOWEST_TURN), 0.8 * self._cap[2])
            return np.array([0, 0, math.copysign(rate, off)])
        else:
            return self._steer(obstacles, base, goal, now)
        return np.zeros(3)
