"""What passes the radio, as crazyflie-firmware (2a18fc29) and cflib 0.1.34 have it."""

import math

import numpy as np

from sim2real.robot.state import Array

OLDEST_PROTOCOL = 11  # The setpoint that says in each packet whether it is a rate came before it.
FULL = 65535  # of a throttle
LEAST, MOST = 10001, 60000  # what cflib makes of a thrust of 0 and of 100%
LOGGED = {
    **{f"{sensor}.{axis}": "FP16" for sensor in ("gyro", "acc") for axis in "xyz"},
    "stateEstimateZ.quat": "uint32_t",
    "pm.vbat": "FP16",
    "supervisor.info": "uint16_t",
}
"""All in one packet. The gyro is in °/s, and the accelerometer in g."""
CAN_ARM, ARMED, CAN_FLY, TUMBLED, LOCKED, CRASHED = 0x1, 0x2, 0x8, 0x20, 0x40, 0x80
LEVELS_AFTER, CUTS_AFTER = 0.5, 2.0  # s without a setpoint
_STEPS = 511


def pack_orientation(quaternion: Array) -> int:
    """The index of its largest part, then a sign and nine bits for each of the others."""
    packed = largest = int(np.abs(quaternion).argmax())
    for value in np.delete(quaternion, largest) * math.copysign(1, quaternion[largest]):
        packed = packed << 10 | int(value < 0) << 9 | round(_STEPS * abs(value) * math.sqrt(2))
    return packed


def unpack_orientation(packed: int) -> Array:
    fields = packed >> np.array([20, 10, 0])
    others = np.where(fields & 512, -1, 1) * (fields & _STEPS) / (_STEPS * math.sqrt(2))
    return np.insert(others, packed >> 30, math.sqrt(max(1 - others @ others, 0)))
