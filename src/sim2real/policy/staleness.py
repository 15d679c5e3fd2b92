"""Telling a message that is news from one that is old, or that has waited out a stall."""

import math

from sim2real.robot.state import NANOSECONDS

STALL = 0.1  # s between two looks for messages
DRAIN = 0.25  # s after a stall in which the middleware may still hand over what it kept


def age_of(stamp: int, *clocks: int) -> float:
    """How many s a header's stamp is from the nearest clock, all in ns. No stamp means now."""
    return min(abs(clock - stamp) for clock in clocks) / NANOSECONDS if stamp else 0.0


class Waiting:
    """How long messages waited for this process. Their sender's clock may be set differently."""

    def __init__(self) -> None:
        self._looked = self._since = self._resumed = -math.inf

    def look(self, now: float) -> None:
        """Call it at each look for messages, with the time on a steady clock."""
        if now - self._resumed > DRAIN:
            self._since = self._looked
        if now - self._looked > STALL:
            self._resumed = now
        self._looked = now

    def of(self, since_sent: float) -> float:
        """The wait in s of a message whose sender's clock says that it was sent so long ago."""
        longest = self._looked - self._since
        return since_sent if 0 <= since_sent < longest else longest


class Backlog:
    """After a stall, states come in a burst. A policy is to act on the last of them alone."""

    def __init__(self, period: float):
        self.period = period
        self._last: tuple[int, float] | None = None
        self._behind = 0.0
        self._unhurried = 0

    def holds(self, stamp: int, now: float) -> bool:
        """Whether newer states are waiting behind this one. `now` is in s on a steady clock."""
        (before, then), self._last = self._last or (stamp, now), (stamp, now)
        stamped, elapsed = (stamp - before) / NANOSECONDS, now - then
        if self._behind:
            self._unhurried = self._unhurried + 1 if elapsed > stamped / 2 else 0
        self._behind += elapsed - stamped
        # Where no burst comes, the states' own clock stood still.
        if self._behind <= self.period or self._unhurried == 2:
            self._behind, self._unhurried = 0.0, 0
        return self._behind > 0
