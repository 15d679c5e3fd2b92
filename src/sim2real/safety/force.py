"""The limit on the force of an arm that gives way.

It rests on three things, of which only the last needs a sensor: no target lies further from the
hand than the spring's pull, no target moves fast enough for a hard blow, and a wrench past the
limit stops the arm. Stopped, it yields.
"""

import math
from dataclasses import replace

import numpy as np

from sim2real.robot.contact.spring import Spring, sizes
from sim2real.robot.contact.wrench import Tare
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, JointCommand, Reading
from sim2real.safety.hazards import Hazard, outlasts
from sim2real.safety.hold import Hold
from sim2real.safety.limits import Limits
from sim2real.safety.servo_limiter import ServoLimiter

YIELDING = 0.3  # of the pull, with which a stopped arm keeps its place. With none it would drift.
ROAMING = 0.02  # m from its stop, beyond which it takes all of the pull: a wrong weight drags it
TARING = 0.3  # s
LARGEST_BIAS = 0.5  # of the limit. More may be a contact, which taring would hide.
FROZEN = 0.25  # s


class Yield(Hold):
    """It lets go of its target at once, and from then on goes along with whatever pushes it.

    One that takes positions would go along with its sensor's drift too, and keeps that target.
    """

    def __init__(self, profile: Profile, limits: Limits):
        super().__init__(profile, limits)
        assert profile.compliance
        self._spring, self._drags = Spring(profile), profile.compliance.control == "impedance"
        self._stop = self.target

    def latch(self) -> None:
        super().latch()
        self._stop = self.target

    def observe(self, reading: Reading, holding: bool) -> None:
        q = self.positions = reading.joint_positions
        if not self._known:
            self._known = True
            self.latch()
        if holding and self._latched and self._drags:
            roams = math.dist(*self._spring.hand.position(np.array([self._stop, q]))) > ROAMING
            self.target = self._spring.leashed(self.target, q, 1.0 if roams else YIELDING)

    def command(self, holding: bool = True) -> JointCommand:
        if holding and not self._latched:
            self.latch()
        return super().command(holding)


class ForceLimiter(ServoLimiter):
    holds = Yield

    def __init__(self, profile: Profile, limits: Limits):
        super().__init__(profile, limits)
        self._spring, self.clamps["force"] = Spring(profile), 0

    def admit(self, command: JointCommand, positions: Array, seconds: float) -> None:
        wanted = np.clip(command.position, self.limits.lower, self.limits.upper)
        near = self._spring.leashed(wanted, positions)
        held = near is not wanted and bool(command.kp.any())
        super().admit(replace(command, position=near) if held else command, positions, seconds)
        hold = self.hold
        if (near := self._spring.leashed(hold.target, positions)) is not hold.target:
            hold.drive(near, hold.limit)  # The hand is pushed faster than a target may move.
            self.command, held = hold.command(holding=False), True
        self.clamps["force"] += held
        self._changed |= held


class ForceWatch:
    def __init__(self, profile: Profile):
        assert profile.compliance
        self._limit = np.array(profile.compliance.limit)
        # Some simulators send zeros. An arm that takes positions would then be rigid.
        self._may_be_zero = profile.compliance.control == "impedance"
        self._tare = Tare(math.ceil(TARING * profile.keys.state_rate))
        self._last: Array = np.full(6, np.nan)
        self._changed = 0.0

    def begin(self) -> None:
        """At each arming. An arm that yields then presses on nothing."""
        self._tare.zero()

    def update(self, wrench: Array | None, armed: bool, now: float) -> Hazard | None:
        if wrench is None or wrench.shape != (6,) or not np.isfinite(wrench).all():
            return Hazard("stale_wrench", "the state has no usable wrench")
        if (wrench != self._last).any() or (self._may_be_zero and not wrench.any()):
            self._last, self._changed = wrench, now
        if outlasts(now - self._changed, FROZEN):
            return Hazard("stale_wrench", "the wrench has stopped changing")
        force, moment = felt = sizes(self._tare.take(wrench))
        if armed and (felt > self._limit).any():
            return Hazard("force_exceeded", f"the hand meets {force:.1f} N and {moment:.1f} N·m")
        if armed:
            return None
        force, moment = bias = sizes(self._tare.recent)
        if (bias > LARGEST_BIAS * self._limit).any():
            return Hazard(
                "wrench_bias",
                f"at rest the hand feels {force:.1f} N and {moment:.1f} N·m. Free it, or enter "
                "its tool's weight in the robot's own settings",
            )
        return None
