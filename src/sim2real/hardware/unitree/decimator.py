"""Which of the robot's 500 states a second go out on ROS, and which get a command."""

import math

from sim2real.hardware.unitree.codec import PERIOD

STRAIN = 4  # turns that come late within a second or so, which shows a computer that is too slow
RESPITE = 30.0  # s for which such a computer answers only the states that go out


class Decimator:
    """Times are in s on a steady clock. `period` is that of the states on ROS."""

    def __init__(self, period: float):
        self._period = period
        self._due = self._spared_until = self._counted = -math.inf
        self._strain = 0.0

    def due(self, now: float) -> bool:
        """Whether a state that has just come goes out. One that is late does not delay the next."""
        if now < self._due - PERIOD / 2:
            return False
        if now - self._due > self._period:
            self._strain = self._strain * math.exp(self._counted - now) + 1
            self._counted = now
            if self._strain > STRAIN:
                self._spared_until = now + RESPITE
        self._due = max(self._due, now - self._period) + self._period
        return True

    def spared(self, now: float) -> bool:
        return now < self._spared_until

    def rest(self, now: float) -> float:
        """How long to leave the processor to the other nodes, before the next state is read."""
        return max(self._due - PERIOD / 2 - now, 0.0) if self.spared(now) else 0.0
