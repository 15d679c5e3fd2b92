"""The benchmark's rule: one whole turn about the vertical in time, without a drop."""

import math

from sim2real.robot.state import Array
from sim2real.sim.tabletop import TabletopState
from sim2real.tasks.in_hand.turning import dropped, turned

SECONDS = 20.0  # for the turn
KEPT = 1.0  # s for which the cube must stay after it, so that a throw is no turn


class TurnJudge:
    """Sees the cube from the moment at which the policy starts."""

    def __init__(self, palm: Array):
        self._palm = palm
        self._before: Array | None = None
        self.angle = self.seconds = 0.0
        self.whole_at: float | None = None  # s, when the turn was complete
        self.dropped = False

    def add(self, seconds: float, cube: TabletopState) -> None:
        if self.done:
            return
        self.seconds, self.dropped = seconds, bool(dropped(cube.position, self._palm))
        if self._before is not None:
            self.angle += float(turned(self._before, cube.orientation))
        self._before = cube.orientation
        if self.whole_at is None and self.angle >= math.tau and seconds <= SECONDS:
            self.whole_at = seconds

    @property
    def done(self) -> bool:
        end = SECONDS if self.whole_at is None else self.whole_at + KEPT
        return self.dropped or self.seconds >= end

    @property
    def success(self) -> bool:
        return self.done and self.failure is None

    @property
    def failure(self) -> str | None:
        """Once it is `done`."""
        return "dropped" if self.dropped else "too slow" if self.whole_at is None else None
