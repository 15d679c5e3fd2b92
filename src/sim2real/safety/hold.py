"""The safe state of an arm, which would fall if it went limp: its servos keep one target."""

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, Array, JointCommand, Reading
from sim2real.safety.limits import Limits

WEAKEST = 0.4  # of the profile's stiffness: standard servos on 5 V have 0.46 of those on 12 V
SETTLE = 0.25  # s in which an industrial arm, which lags, comes to its last target
KEPT = 0.1  # rad that jaws may move and still have their grip
STICKING = 0.25  # of a slide's peak force, which its guide may take up though it carries nothing


class Hold:
    """A loaded servo rests short of its target. So the target is kept, and not the measured pose:
    the arm would sink by that much each time.
    """

    def __init__(self, profile: Profile, limits: Limits):
        self._limits, self._gains, self._sag = limits, profile.servo, profile.sag
        self.gripper = profile.grips
        self.stall = profile.motors.torque / self._gains.kp
        """(joints,) rad from its target, at which a servo gives all that it has."""
        sliding = np.maximum(limits.carrying, STICKING * profile.motors.torque)
        turning = np.max(limits.carrying * ~profile.slides)
        self.sag = np.where(profile.slides, sliding, turning) / self._gains.kp
        """(joints,) rad from its target, which the arm's weight can explain."""
        self.target = self.positions = profile.keys.poses.rest
        self.limit, self._zeros = limits.torque, np.zeros(len(profile.joints))
        self._known = self._driven = self._feels = False
        self._latched, self._stiff, self._kept = True, profile.compensates, KEPT * profile.lever
        self._stopped: tuple[int, Array] | None = None  # when it began to hold, and where

    def observe(self, reading: Reading, holding: bool) -> None:
        """Take a believable state."""
        q = self.positions = reading.joint_positions
        efforts = reading.joint_efforts
        slack = efforts is not None and not np.count_nonzero(efforts)
        self._feels |= not slack
        # Servos that are off follow whoever moves the arm. But some drivers always report zeros.
        if holding and (not self._known or (slack and (self._feels or not self._driven))):
            self.target = q
        self._known = True
        if not holding:
            return
        gripping = np.zeros_like(self.gripper)
        if self._stiff and self._driven:
            since, there = self._stopped = self._stopped or (reading.stamp, q)
            # Sent the pose that it reports on its way, it would run on and then come back.
            if not self._latched and abs(reading.stamp - since) < SETTLE * NANOSECONDS:
                return
            gripping = self.gripper & (np.abs(q - there) < self._kept)
        if not self._latched:
            self.latch()
        # A target further off would pull no harder, and would be leapt to.
        near = np.clip(self.target, q - self.stall, q + self.stall)
        self.target = np.where(gripping, self.target, near)

    def latch(self) -> None:
        """Stay where the arm is, unless it rests at its target. A grip is kept either way."""
        # Against its weight, a weak servo rests further off. It would sink by as much again.
        weak = self._sag(self.positions) / WEAKEST
        lead = self.target - self.positions
        away = (lead > np.maximum(weak, self.sag)) | (lead < np.minimum(weak, -self.sag))
        anew = np.where(self.gripper, not self._driven, self._stiff or away[~self.gripper].any())
        self.target, self._latched = np.where(anew, self.positions, self.target), True

    def drive(self, target: Array, limit: Array) -> None:
        """Take what the servos are told. The first state in which they then hold latches."""
        self.target, self.limit = target, limit
        self._driven, self._latched, self._stopped = True, False, None

    def command(self, holding: bool = True) -> JointCommand:
        """Until a pose is known, it asks for no torque."""
        zeros, gains, limit = self._zeros, self._gains, self.limit
        if not self._known:
            return JointCommand(self.target, zeros, zeros, zeros, gains.kd, zeros)
        if holding:
            limit = np.where(self.gripper, limit, self._limits.torque)
        return JointCommand(self.target, zeros, zeros, gains.kp, gains.kd, limit)
