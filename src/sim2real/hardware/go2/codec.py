"""The Go2's slots, and what its records hold beside the joints and the IMU."""

import numpy as np

from sim2real.errors import Refusal
from sim2real.hardware.go2.wire import LOW_CMD, LOW_STATE
from sim2real.hardware.unitree.codec import NO_POSITION, NO_VELOCITY, SERVO, Codec
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array

LEGS = ("FR", "FL", "RR", "RL")
MOTORS = tuple(f"{leg}_{part}_joint" for leg in LEGS for part in ("hip", "thigh", "calf"))
HEAD, LOW_LEVEL = (0xFE, 0xEF), 0xFF
_COLDEST = -40  # °C; the field is one byte, so anything below this has wrapped round from above 127


class Go2Codec(Codec):
    name, motors, low_cmd, low_state = "go2", MOTORS, LOW_CMD, LOW_STATE
    before_release = "Arming will lay the robot down and release it."

    def __init__(self, profile: Profile):
        _require_go2(profile)
        super().__init__(profile)
        self._record["head"], self._record["level_flag"] = HEAD, LOW_LEVEL
        motors = self._record["motor_cmd"]
        motors["mode"], motors["q"], motors["dq"] = SERVO, NO_POSITION, NO_VELOCITY

    def temperatures(self, record: np.ndarray) -> Array:
        own = record["motor_state"]["temperature"][..., self.slots].astype(float)
        return (own - _COLDEST) % 256 + _COLDEST

    def is_bare(self, record: np.ndarray) -> bool:
        return not record["bms_state"]["soc"]

    def charge(self, record: np.ndarray) -> Array:
        return record["bms_state"]["soc"] / 100


def _require_go2(profile: Profile) -> None:
    """A Go2-W has the same wire, but another built-in controller, which we could not release."""
    if profile.wheels.any():
        raise Refusal(
            f"The profile '{profile.name}' has wheels, and the go2 backend drives only a Go2 on "
            "feet. A wheeled robot runs in the simulators, or through ros2_control."
        )
    if set(profile.joints) != set(MOTORS):
        raise Refusal(
            f"The profile '{profile.name}' is not a Go2's: its joints must be "
            f"{', '.join(MOTORS)}, in any order. A G1's backend is g1, and other robots use "
            "ros2_control."
        )
