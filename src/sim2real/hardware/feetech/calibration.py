"""How a servo's counts become the URDF's angles, by LeRobot's calibration.

A servo applies `homing_offset` itself, so only the range enters here. An arm joint's zero is the
middle of its range, as for LeRobot's degrees. The gripper is closed at `range_min`, which is the
URDF's lower limit. A count is always 2π/4096 rad: no range is stretched to fit.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sim2real.hardware.feetech.registers import COUNT
from sim2real.robot.lerobot_calibration import RECALIBRATE, Motor, find_calibration, read_motors
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array

__all__ = ["RECALIBRATE", "Calibration", "Motor", "find_calibration"]


@dataclass(frozen=True)
class Calibration:
    """All in the order of the profile's joints."""

    path: Path
    motors: dict[str, Motor]
    zeros: Array  # the count at an angle of zero

    @staticmethod
    def load(path: Path, profile: Profile) -> "Calibration":
        motors = read_motors(path, profile)
        zeros = np.array([(motor.range_min + motor.range_max) / 2 for motor in motors.values()])
        for j in np.flatnonzero(profile.grips):
            zeros[j] = motors[profile.joints[j]].range_min - profile.motors.lower[j] / COUNT
        return Calibration(path, motors, zeros)

    @property
    def ids(self) -> list[int]:
        return [motor.id for motor in self.motors.values()]

    def angles(self, counts: Any) -> Array:
        return (np.asarray(counts, dtype=np.float64) - self.zeros) * COUNT

    def counts(self, angles: Array) -> list[int]:
        return [round(count) for count in (self.zeros + angles / COUNT).tolist()]
