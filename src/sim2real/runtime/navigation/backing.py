"""The one way in which a navigator walks backwards: out of a gap in which it cannot turn."""

import cmath
import math
from collections import deque

import numpy as np

from sim2real.robot.footprint import footprint
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.safety.depth_view import BLIND

HELD, TURNED, TRYING = 0.25, math.pi / 3, 2.0  # m and rad within which it is held, after so many s
PACE = 0.5  # of its cap, at which a slow robot is given the time to go as far
UNHEEDED = 2 * HELD, 1.5 * TURNED  # m and rad. Sent so far in vain, it is not a gap that holds it.
SPEED, SECONDS = 0.2, 2.5  # m/s and s, of one step back
PUSHING, YIELDS = 0.6, 0.1  # Sent such a share of that step, it must have gone such a share.
TRAIL, STRIDE = 1.0, 0.1  # m of its way that are kept, and between the places
BEHIND, ASIDE = 0.3, 0.2  # m: the place so far behind it must be so near to that way
JUMP, TWIST, LONGEST_STEP = 0.1, 0.35, 0.3  # m and rad beyond its cap, in a step of so many s
COVERED = 0.05  # m about the points that stand for a blank frame,
BEARINGS = np.radians([0, -70, 70])  # in these directions from its nose
LATE = 4  # steps, within which a frame was taken


class Backing:
    """At each step of a journey, call `follow`. If the planner steers, call the others in turn."""

    _moved: tuple[complex, float, float]  # the place, yaw and time since which it has been held
    _sent: Array  # (3,) m and rad that it was sent since
    _until: float  # the end of a step back

    def __init__(self, profile: Profile, cap: Array):
        self._cap, self._goal = cap, np.array([-min(SPEED, cap[0]), 0, 0])
        self._trying = max(TRYING, *(HELD, TURNED) / np.maximum(PACE * cap[::2], 1e-9))
        self._blind = footprint(profile)[1][0] + (BLIND - COVERED / 2) * np.exp(1j * BEARINGS)
        self._trail: deque[complex] = deque(maxlen=round(TRAIL / STRIDE))
        self._poses: deque[tuple[complex, float]] = deque(maxlen=LATE)
        self._now = self._seconds = 0.0
        self._steered = False
        self._wait()

    def follow(self, place: complex, yaw: float, now: float) -> None:
        """Only a way forwards is kept, and none from before a jump of the odometry."""
        before, faced = self._poses[-1] if self._poses else (place, yaw)
        self._seconds, self._now = min(abs(now - self._now), LONGEST_STEP), now
        self._poses.append((place, yaw))
        far, round_ = np.array([math.hypot(*self._cap[:2]), self._cap[2]]) * self._seconds
        if abs(place - before) > far + JUMP or _between(yaw, faced) > round_ + TWIST:
            self._give_up()
        if not self._steered:
            self._wait()
        self._steered, trail = False, self._trail
        if not trail:
            trail.append(place)
        elif ((place - trail[-1]) * cmath.exp(-1j * yaw)).real > STRIDE:
            if abs(before - trail[-1]) > 2 * STRIDE:  # It has not come straight from there.
                trail.append(before)
            while abs(way := place - trail[-1]) > STRIDE:
                trail.append(trail[-1] + STRIDE * way / abs(way))

    def begins(self, obstacles: Array) -> bool:
        """Whether a gap has now held it for too long. With its lens covered, it only waits."""
        (place, yaw), (there, faced, then) = self._poses[-1], self._moved
        self._steered, sent = True, abs(complex(*self._sent[:2]))
        if any(self._is_covered(obstacles, *pose).all() for pose in self._poses):
            self._wait()
        elif self._now < self._until:
            step = -self._goal[0] * SECONDS
            if sent > PUSHING * step and abs(place - there) < YIELDS * step:
                self._give_up()
        elif self._until > -math.inf or abs(place - there) > HELD or _between(yaw, faced) > TURNED:
            self._wait()
        elif self._now - then > self._trying:
            if sent > UNHEEDED[0] or abs(self._sent[2]) > UNHEEDED[1]:
                self._give_up()
                return False
            self._wait()
            self._until = self._now + SECONDS
            return True
        return False

    def goal(self, obstacles: Array) -> Array | None:
        """None unless it is to go back. It does not while the middle of its lens is covered."""
        place, yaw = self._poses[-1]
        if self._now >= self._until or self._is_covered(obstacles, place, yaw)[0]:
            return None
        tail = place - BEHIND * cmath.exp(1j * yaw)
        return self._goal if any(abs(past - tail) < ASIDE for past in self._trail) else None

    def sent(self, goal: Array) -> None:
        """Take what the brake leaves of this step's (3,) goal."""
        self._sent += goal * self._seconds

    def _wait(self) -> None:
        """End any step back, and count the time for which it is held from now."""
        place, yaw = self._poses[-1] if self._poses else (0j, 0.0)
        self._moved = place, yaw, self._now
        self._until, self._sent = -math.inf, np.zeros(3)

    def _give_up(self) -> None:
        """Someone may have hold of it, or it is not where its odometry says."""
        self._trail.clear()
        self._wait()

    def _is_covered(self, obstacles: Array, place: complex, yaw: float) -> np.ndarray:
        """For each of BEARINGS, whether the map has what a blank frame from there would leave."""
        own = (obstacles[:, :2] @ (1, 1j) - place) * cmath.exp(-1j * yaw)
        return np.asarray((np.abs(own - self._blind[:, None]) < COVERED).any(axis=1))


def _between(yaw: float, other: float) -> float:
    return abs(math.remainder(yaw - other, math.tau))
