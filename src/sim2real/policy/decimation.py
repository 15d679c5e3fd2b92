"""At which states a policy steps."""

from sim2real.robot.state import NANOSECONDS, states_in


class Cadence:
    """It goes by the states' stamps, so a policy keeps its pace however many of them come.

    A gap is followed by one step, and none is made up for. A period that is no whole number of
    states cannot be counted from the last step without drifting. Its steps fall on the states
    nearest to the multiples of the period, on which any two nodes agree.
    """

    def __init__(self, period: float, state_period: float):
        self.period, self._state_period = period, state_period
        """In s. Set it when a policy of another rate has taken a step."""
        self.last: int | None = None
        """The stamp of the last step, in ns. Set it to keep time with another's steps."""

    @property
    def even(self) -> bool:
        """Whether every step is equally many states after the last."""
        return states_in(self.period, self._state_period).is_integer()

    def due(self, stamp: int) -> bool:
        """Whether a step falls on this state. Ask once for each."""
        if self.last is not None and not self.parts(self.last, stamp):
            return False
        self.last = stamp
        return True

    def parts(self, step: int, stamp: int) -> bool:
        """Whether the next step after that one has come by this stamp."""
        early = self._state_period / 2
        if self.even:
            # abs: a clock that is set back must not hold the steps up until it has caught up.
            return abs(stamp - step) >= round((self.period - early) * NANOSECONDS)
        lead, period = round(early * NANOSECONDS), round(self.period * NANOSECONDS)
        return (stamp + lead) // period != (step + lead) // period
