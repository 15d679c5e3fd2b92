"""A velocity that lasts only while a browser keeps saying that its button is held."""

import math

import numpy as np

from sim2real.robot.state import Array

RATE = 20.0  # Hz, at which a held button repeats
SILENCE = 0.25  # s after which it counts as let go
STEADY = 0.08  # s for which it must have repeated. What a stalled link lets through comes at once.


class Holding:
    """`now` is in s. Of two buttons or two tabs, the one that was pressed last holds."""

    def __init__(self) -> None:
        self._held: dict[tuple[int, int, float], tuple[float, float]] = {}  # since, and last heard

    def hear(self, tab: int, axis: int, speed: float, now: float) -> None:
        since, last = self._held.get((tab, axis, speed), (now, -math.inf))
        self._held[tab, axis, speed] = (since if now - last < SILENCE else now), now

    def lose(self, tab: int) -> None:
        self._held = {key: times for key, times in self._held.items() if key[0] != tab}

    def goal(self, now: float) -> Array:
        """(3,) vx, vy and yaw rate."""
        goal = np.zeros(3)
        live = [
            (since, axis, speed)
            for (_, axis, speed), (since, last) in self._held.copy().items()
            if now - last < SILENCE and last - since >= STEADY
        ]
        if live:
            _, axis, speed = max(live)
            goal[axis] = speed
        return goal
