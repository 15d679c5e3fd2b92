"""Signs that two nodes published one topic of joint states. A message does not say who sent it."""

from collections import Counter

import numpy as np

from sim2real.bags.segment import Columns
from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS

LEAP = 0.05  # rad beyond what a joint's top speed allows
FEWEST = 5  # times that a sign must show
OFTEN = 0.05  # share of the messages, for a sign that one publisher also shows now and then
TWICE = 0.4, 0.6  # share of repeated stamps; a coarse clock repeats more, and a hiccup fewer
TOO_FAST = 1.5  # times the rate at which our own graph publishes


class Publishers:
    """Takes the messages in their order of arrival, before any is left out."""

    def __init__(self, profile: Profile):
        self._profile = profile
        self._seen: Counter[str] = Counter()

    def add(self, states: Columns) -> None:
        seconds, seen = np.diff(states["stamps"]) / NANOSECONDS, self._seen
        seen["messages"] += len(seconds)
        seen["repeats"] += int((seconds == 0).sum())
        seen["setbacks"] += int((seconds < 0).sum())
        with np.errstate(invalid="ignore", over="ignore"):
            steps = np.diff(self._profile.unwound(states["positions"]), axis=0)
            leaps = np.abs(steps) > LEAP + np.abs(seconds)[:, None] * self._profile.motors.speed
            back = np.abs(steps[1:] + steps[:-1]) < np.abs(steps[1:]) / 2
        # One joint alone is an encoder's glitch.
        seen["leaps"] += int((((leaps[1:] | leaps[:-1]) & back).sum(axis=1) > 1).sum())
        if "velocities" in states:
            seen["flips"] += int(np.diff(np.isnan(states["velocities"]).all(axis=1)).sum())

    def sign(self, offers: int, own_period: float | None) -> str | None:
        """`offers` is how many the recorder saw. `own_period` is measured, in a bag of ours."""
        seen = self._seen
        repeated = seen["repeats"] / max(seen["messages"], 1)
        if seen["leaps"] >= FEWEST:
            return f"the positions leap away and back {seen['leaps']} times"
        if seen["flips"] >= 2 * FEWEST:
            return "messages with and without velocities take turns"
        if seen["setbacks"] >= max(FEWEST, OFTEN * seen["messages"]):
            return f"the stamps step back {seen['setbacks']} times"
        if seen["repeats"] >= FEWEST and TWICE[0] < repeated < TWICE[1]:
            return "each stamp comes twice"
        if own_period and self._profile.state_period > TOO_FAST * own_period:
            rate = self._profile.keys.state_rate
            return f"they come at {1 / own_period:.0f} Hz, where the profile has {rate:g} Hz"
        return f"the recorder found {offers}" if offers > 1 else None
