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
SPEED, SECONDS = 0.2, 2.5  # m/s and s, of one step back
TRAIL, STRIDE = 1.0, 0.1  # m of its way that are kept, and between the places
BEHIND, ASIDE = 0.3, 0.2  # m: the place so far behind it must be so near to that way
COVERED = 0.05  # m about the point that stands for a blank frame


class Backing:
    def __init__(self, profile: Profile, cap: Array):
        self._goal = np.array([-min(SPEED, cap[0]), 0, 0])
        self._blind = footprint(profile)[1][0] + BLIND - COVERED / 2
        self._trail: deque[complex] = deque(maxlen=round(TRAIL / STRIDE))
        self._until, self._moved = -math.inf, (complex(math.inf), 0.0, 0.0)  # place, yaw and time

    def follow(self, place: complex, yaw: float) -> None:
        """Call it at each step of a journey, whoever steers. Only a way forwards is kept."""
        if not self._trail or ((place - self._trail[-1]) * cmath.exp(-1j * yaw)).real > STRIDE:
            self._trail.append(place)

    def begins(self, place: complex, yaw: float, now: float) -> bool:
        """Whether it has now been held for too long."""
        there, faced, then = self._moved
        moves = abs(place - there) > HELD or abs(math.remainder(yaw - faced, math.tau)) > TURNED
        held = not moves and now - then > TRYING
        if held:
            self._until = now + SECONDS
        if moves or now < self._until:
            self._moved = place, yaw, now
        return held

    def goal(self, obstacles: Array, place: complex, yaw: float, now: float) -> Array | None:
        """None unless it is to go back. With its lens covered, it stands."""
        if now >= self._until:
            return None
        back = cmath.exp(-1j * yaw)
        walked = any(abs((past - place) * back + BEHIND) < ASIDE for past in self._trail)
        own = (obstacles[:, :2] @ (1, 1j) - place) * back
        return self._goal if walked and (np.abs(own - self._blind) > COVERED).all() else None
