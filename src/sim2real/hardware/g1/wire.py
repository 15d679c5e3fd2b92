"""The fields of the G1's LowCmd, LowState and BmsState."""

from sim2real.hardware.unitree.wire import Message, struct_of

SLOTS = 35  # a G1 uses the first 29

_MODES = ("mode_pr", "u1"), ("mode_machine", "u1")
_END = ("reserve", "<u4", 4), ("crc", "<u4")
_MOTOR_CMD = struct_of(
    "MotorCmd",
    ("mode", "u1"),
    *((name, "<f4") for name in ("q", "dq", "tau", "kp", "kd")),
    ("reserve", "<u4"),
)
_MOTOR_STATE = struct_of(
    "MotorState",
    ("mode", "u1"),
    *((name, "<f4") for name in ("q", "dq", "ddq", "tau_est")),
    ("temperature", "<i2", 2),  # of the casing, and of the winding
    ("vol", "<f4"),
    ("sensor", "<u4", 2),
    ("motorstate", "<u4"),
    ("reserve", "<u4", 4),
)
_IMU_STATE = struct_of(
    "IMUState",
    ("quaternion", "<f4", 4),  # w, x, y, z
    *((name, "<f4", 3) for name in ("gyroscope", "accelerometer", "rpy")),
    ("temperature", "<i2"),
)

LOW_CMD = Message("unitree_hg", "LowCmd", *_MODES, ("motor_cmd", _MOTOR_CMD, SLOTS), *_END)
LOW_STATE = Message(
    "unitree_hg",
    "LowState",
    ("version", "<u4", 2),
    *_MODES,
    ("tick", "<u4"),
    ("imu_state", _IMU_STATE),
    ("motor_state", _MOTOR_STATE, SLOTS),
    ("wireless_remote", "u1", 40),
    *_END,
)
BMS_STATE = Message(
    "unitree_hg",
    "BmsState",
    *((name, "u1") for name in ("version_high", "version_low", "fn")),
    ("cell_vol", "<u2", 40),
    ("bmsvoltage", "<u4", 3),
    ("current", "<i4"),
    ("soc", "u1"),
    ("soh", "u1"),
    ("temperature", "<i2", 12),
    ("cycle", "<u2"),
    ("manufacturer_date", "<u2"),
    ("bmsstate", "<u4", 5),
    ("reserve", "<u4", 3),
)
