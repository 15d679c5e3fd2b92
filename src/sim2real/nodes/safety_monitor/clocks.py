"""The clocks on which the monitor times silence. Neither ever runs backwards."""

import time

from sim2real.nodes.stack_node import PATIENCE
from sim2real.robot.state import NANOSECONDS


class SteadyClock:
    """For hardware."""

    def now(self) -> float:
        return time.monotonic()

    def advance(self, stamp: int) -> float:
        """The time of a state with this stamp, which has just arrived."""
        return self.now()


class SimulatedClock(SteadyClock):
    """The states' own stamps, and wall time as well once the simulator seems to have died."""

    def __init__(self) -> None:
        self._time = 0.0
        self._stamp: int | None = None
        self._heard = time.monotonic()

    def now(self) -> float:
        # The bridge itself waits up to PATIENCE for a slow node.
        return self._time + max(0.0, time.monotonic() - self._heard - 1.5 * PATIENCE)

    def advance(self, stamp: int) -> float:
        step = 0 if self._stamp is None else max(0, stamp - self._stamp)
        self._time = self.now() + step / NANOSECONDS
        self._stamp, self._heard = stamp, time.monotonic()
        return self._time
