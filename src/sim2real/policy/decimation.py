"""At which states a policy steps."""

from sim2real.robot.state import NANOSECONDS


class Cadence:
    """It goes by the states' stamps, so a policy keeps its pace however many of them come.

    A gap is followed by one step, and none is made up for.
    """

    def __init__(self, period: float, state_period: float):
        self.period, self._early = period, state_period / 2
        """In s. Set it when a policy of another rate has taken a step."""
        self.last: int | None = None
        """The stamp of the last step, in ns. Set it to keep time with another's steps."""

    def due(self, stamp: int) -> bool:
        """Whether a step falls on this state. Ask once for each."""
        wait = round((self.period - self._early) * NANOSECONDS)
        # abs: a clock that is set back must not hold the steps up until it has caught up.
        if self.last is not None and abs(stamp - self.last) < wait:
            return False
        self.last = stamp
        return True
