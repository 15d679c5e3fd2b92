"""Several senders of one velocity, who are obeyed only while they agree."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from sim2real.robot.state import Array

AGREEMENT = 0.05  # m/s and rad/s
RIVALRY = 2.0  # s. `ros2 topic pub` sends once a second, and is a rival in between too.


@dataclass
class _Wish:
    goal: Array
    first: float
    last: float


class Consensus:
    """A wish lasts for `timeout`. Times are in s."""

    def __init__(self, timeout: float):
        self._timeout = timeout
        self._wishes: dict[Hashable, _Wish] = {}

    def hear(self, sender: Hashable, goal: Array, now: float) -> None:
        # abs: a clock that is set back must not keep an old goal alive.
        kept = max(RIVALRY, self._timeout)
        self._wishes = {s: w for s, w in self._wishes.items() if abs(now - w.last) <= kept}
        before = self._wishes.get(sender)
        self._wishes[sender] = _Wish(goal, before.first if before else now, now)

    def withdraw(self, sender: Hashable) -> None:
        """Its wish is to stand still, for as long as the last one would have lasted."""
        if wish := self._wishes.get(sender):
            wish.goal = np.zeros(3)

    def goal(self, now: float) -> Array | None:
        """The newest wish, zero in a dispute, or None in silence."""
        if self.disagree(now):
            return np.zeros(3)
        newest = self._newest(now)
        return newest.goal if newest else None

    def disagree(self, now: float) -> bool:
        if len(self._wishes) < 2 or not (newest := self._newest(now)):
            return False
        # One that fell silent before the newest began has handed over, and is no rival.
        return any(
            abs(now - wish.last) <= max(self._timeout, RIVALRY * (wish.last >= newest.first))
            and np.abs(wish.goal - newest.goal).max() > AGREEMENT
            for wish in self._wishes.values()
        )

    def _newest(self, now: float) -> _Wish | None:
        live = [wish for wish in self._wishes.values() if abs(now - wish.last) <= self._timeout]
        return max(live, key=lambda wish: wish.last, default=None)
