"""One goal, from being given to its result."""

import math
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
STILL, PATIENCE = 0.4, 20.0  # It is stuck once it has not gone so many m in so many s,
GRACE, PACE = 30.0, 10.0  # or after so many s, and so many more for each m to the goal.
GAIN, STALLED = 0.5, 4.0  # A policy that has come no such m nearer in so many s is helped.


class Result(str, Enum):
    UNDER_WAY = "under_way"
    REACHED = "reached"
    STUCK = "stuck"
    CANCELLED = "cancelled"


class Journey:
    """`goal` is (3,) x, y and yaw in the estimator's world, and may be moved meanwhile."""

    def __init__(
        self,
        profile: Profile,
        cap: Array,
        goal: Array,
        policy: Policy | None = None,
        aided: bool = True,
    ):
        """A `policy` navigates, or else the planner does. That also helps one that is `aided`."""
        from sim2real.runtime.navigation.planner import Planner  # It needs SciPy.

        self.goal, self.result = goal, Result.UNDER_WAY
        self.distance = self.seconds = 0.0
        """m to the goal in a straight line, and s since the first step."""
        self.period, self._cap = policy.period if policy else PERIOD, cap
        self._learned = Learned(policy, profile, cap) if policy else None
        self._planner, self._aided, self._helping = Planner(profile, cap), aided, False
        self._nearest = math.inf, 0.0  # m to the goal after the last gain, and its time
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
        self._planner.backing.follow(place, rotations.heading(base), now)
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

    def _steer(self, obstacles: Array, base: Array, goal: complex, now: float) -> Array:
        """The planner takes over from a policy that has stalled, until there is a gain."""
        if self._learned and self.distance < self._nearest[0] - GAIN:
            if self._helping:
                self._learned.forget()
            self._nearest, self._helping = (self.distance, now), False
        elif self._learned and self._aided and not self._helping:
            self._helping = now - self._nearest[1] > STALLED
            if self._helping:  # It has the whole of the patience.
                self._moved = *self._moved[:2], now
        navigator = self._learned if self._learned and not self._helping else self._planner
        return navigator.step(obstacles, base, goal, now)
