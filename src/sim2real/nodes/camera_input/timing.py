"""How old a frame is, whatever clock its driver stamps it with. Times are in nanoseconds."""

import math

from sim2real.robot.state import NANOSECONDS

SAME_CLOCK = NANOSECONDS  # A stamp this near to our own time is taken to be on our clock.
LONGEST_DELAY = 3600 * NANOSECONDS  # A stamp that is older still is on another clock.
DRIFT = 0.002  # the share by which another computer's clock may run slow
RESTART = 2 * NANOSECONDS  # without a frame, after which the driver's clock may be a new one


class FrameAges:
    """A frame is as old as its stamp says, if stamps are `trusted` and that could be true.

    On any clock, it is at least as old as it came later, against its stamp, than the promptest
    one did. That shows a queue that builds up.
    """

    def __init__(self, trusted: bool):
        self._trusted = trusted
        self._stamp = self._heard = 0
        self._promptest = math.inf

    def age(self, stamp: int, steady: int, wall: int) -> float:
        """In seconds, given the time of its arrival on the steady and on the wall clock."""
        delay = wall - stamp if self._trusted and wall - stamp < LONGEST_DELAY else 0
        waited = steady - self._heard
        if stamp <= self._stamp or waited > RESTART:  # Zero stamps, too, say nothing.
            self._promptest = math.inf
        self._promptest = min(self._promptest + DRIFT * waited, steady - stamp)
        self._stamp, self._heard = stamp, steady
        return max(0.0, delay, steady - stamp - self._promptest) / NANOSECONDS


def lateness(age: float) -> str:
    return (
        f"frames come {age:.2f} s after their stamps. Shorten the driver's queue. If it runs on "
        "another computer, synchronize the clocks, or else set trust_image_stamps to false"
    )


def on_our_clock(stamp: int, age: float, wall: int) -> int:
    return stamp if abs(wall - stamp) <= SAME_CLOCK else max(0, wall - round(age * NANOSECONDS))
