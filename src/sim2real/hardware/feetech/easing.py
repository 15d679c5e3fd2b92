"""Ending the push of an arm that gets no more commands, without letting it fall."""

import math
from collections.abc import Mapping

import numpy as np

from sim2real.hardware.feetech import checks
from sim2real.hardware.feetech import registers as reg
from sim2real.hardware.feetech.bus import Bus, Reply
from sim2real.hardware.feetech.calibration import Calibration
from sim2real.robot.profile import Profile
from sim2real.safety.limits import RESERVE

SLACK = round(0.015 / reg.COUNT)  # by which a goal may lead beyond what the arm's weight needs
AGREE = round(0.1 / reg.COUNT)  # between two positions, so that one wild sample becomes no goal
PAYLOAD = 0.3  # N·m that a joint keeps beyond the arm's weight


class Easing:
    """Each servo is eased once, or a hand that leans on the arm would push it ever lower.

    A grip is kept, as the monitor keeps it.
    """

    def __init__(self, profile: Profile, calibration: Calibration):
        self._profile, self._calibration = profile, calibration
        self._waiting: set[int] = set()
        self.reset()

    def reset(self) -> None:
        """The arm follows commands again."""
        self._waiting = {j for j, grips in enumerate(self._profile.grips) if not grips}

    def step(
        self, bus: Bus, replies: Mapping[int, Reply], earlier: Mapping[int, Reply], stall: float
    ) -> None:
        """Take one poll's believable replies, and each servo's last one before them.

        `stall` is the servos' full torque, in N·m.
        """
        if not self._waiting:
            return
        profile, calibration, last = self._profile, self._calibration, {**earlier, **replies}
        counts = [last[servo].value(reg.POSITION) for servo in calibration.ids]
        load = profile.outline.load(calibration.angles(counts))
        sag = load / (profile.servo.kp * stall / profile.motors.torque) / reg.COUNT
        goals, limits = {}, {}
        for j in sorted(self._waiting):
            servo, at = calibration.ids[j], counts[j]
            goal = last[servo].goal
            astray = checks.misplacement(calibration.motors[profile.joints[j]], at)
            if not last[servo].value(reg.TORQUE_ENABLE):
                continue
            if servo not in replies or astray or last[servo].errors & reg.HEAT_ERROR:
                # A goal could make this one leap, or switch it on again. A limit cannot.
                share = (RESERVE * abs(load[j]) + PAYLOAD) / stall
                if (limit := math.ceil(share * reg.FULL_TORQUE)) < goal.torque_limit:
                    limits[servo] = limit
            elif abs(at - earlier[servo].value(reg.POSITION)) <= AGREE:
                lead = goal.position - at
                kept = round(np.clip(sag[j], min(lead, 0), max(lead, 0)))
                if abs(lead - kept) <= SLACK:
                    self._waiting.remove(j)
                else:
                    goals[servo] = goal._replace(position=at + kept)
        bus.move(goals)
        bus.limit(limits)
