"""Whether a part is in or a screw is tight, by the arm's own sensors."""

import math
from typing import NamedTuple

from sim2real.robot.contact.part import Part
from sim2real.robot.state import RobotState

STEADY = 0.4  # s for which a screwdriver has to stall
TOUCH = 3.0  # N. A peg that never meets as much has no part under it.


class Verdict(NamedTuple):
    state: str  # idle, under_way, succeeded or failed
    cause: str = ""


class Attempt:
    def __init__(self, part: Part, period: float):
        self._part, self._period, self._seconds, self._tight = part, period, 0.0, 0.0
        self._touched = False

    def judge(self, seen: RobotState) -> Verdict:
        """Call it at each step, with the tool's axes and its tared wrench."""
        part, (x, y, z) = self._part, seen.joint_positions[:3].tolist()
        self._seconds += self._period
        if z < -part.error[1] - part.chamfer and math.hypot(x, y) > 2 * part.error[0] + part.radius:
            return Verdict("failed", "the tool went down beside the part")
        assert seen.wrench is not None
        self._touched |= math.hypot(*seen.wrench[:3].tolist()) > TOUCH
        if thread := part.thread:
            excess = seen.wrench[5] - thread.torque
            self._tight = self._tight + self._period if abs(excess) <= thread.tolerance else 0.0
            if excess > thread.tolerance:
                return Verdict("failed", f"the screwdriver gave {seen.wrench[5]:.1f} N·m")
            if self._tight >= STEADY:
                return Verdict("succeeded")
        elif z < -part.error[1] - part.depth and self._touched:
            return Verdict("succeeded")
        if self._seconds > part.seconds:
            return Verdict("failed", f"it is not done after {part.seconds:g} s")
        return Verdict("under_way")
