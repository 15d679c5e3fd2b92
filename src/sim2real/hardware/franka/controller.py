"""The torques of the 1 kHz loop, and how it lets go. Its time is the robot's, in seconds."""

import math

import numpy as np

from sim2real.hardware.franka import fci
from sim2real.robot.contact.spring import Spring
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.safety.force import YIELDING
from sim2real.safety.hazards import outlasts

STEP = 0.9 * fci.TORQUE_RATE * fci.PERIOD  # N·m. The last torque comes back rounded.
SHORTEST, LONGEST = 0.3, 1.0  # s of yielding before control ends
STILL = 0.02  # rad/s


class Controller:
    """One spell of control, which begins by holding the arm where it is."""

    def __init__(self, profile: Profile, allowed: Array, q: Array, now: float):
        """`allowed` is (7,) N·m, which no command can raise."""
        self._spring, self._weight = Spring(profile), profile.outline.load
        self._timeout = profile.keys.hazards.state_timeout
        self._allowed = self._limit = allowed
        self._heard, self._let_go, self._damps = now, math.inf, False
        self._spring.aim(q)
        self.tend(q)

    @property
    def yielding(self) -> bool:
        """Once it is, it takes no more commands."""
        return self._let_go < math.inf

    def hear(self, now: float) -> None:
        """The driver is alive."""
        self._heard = now

    def forsaken(self, now: float) -> bool:
        return not self.yielding and outlasts(now - self._heard, self._timeout)

    def follow(self, target: Array, limit: Array) -> None:
        if not self.yielding:
            self._spring.aim(target)
            self._damps, self._limit = False, np.minimum(limit, self._allowed)

    def damp(self) -> None:
        if not self.yielding:
            self._damps, self._limit = True, self._allowed

    def let_go(self, q: Array, now: float) -> None:
        if not self.yielding:
            self.follow(q, self._allowed)
            self._let_go = now

    def done(self, dq: Array, now: float) -> bool:
        """Whether control may end. The robot then holds its pose stiffly, with any force in it."""
        seconds = now - self._let_go
        return seconds >= LONGEST or (seconds >= SHORTEST and bool(np.abs(dq).max() < STILL))

    def tend(self, q: Array) -> None:
        """What is too slow for every state, and changes little from one to the next."""
        self._spare = np.maximum(fci.TORQUE - np.abs(self._weight(q)), 0)
        if self.yielding:
            self._spring.aim(self._spring.leashed(self._spring.target, q, YIELDING))

    def torque(self, q: Array, dq: Array, last: Array) -> Array:
        """(7,) N·m without gravity. `last` is what the robot says that it took last."""
        if self._damps:
            self._spring.aim(q)
        most = np.minimum(self._limit, self._spare)
        step = np.minimum(np.maximum(self._spring.torque(q, dq), -most), most) - last
        # All joints slow down together, so that the change of force keeps its direction.
        return np.asarray(last + step * (STEP / max(float(np.abs(step).max()), STEP)))
