"""The fields of the Go2's LowCmd and LowState."""

from sim2real.hardware.unitree.wire import Message, struct_of

SLOTS = 20  # a Go2 uses the first twelve

_START = (
    ("head", "u1", 2),
    ("level_flag", "u1"),
    ("frame_reserve", "u1"),
    ("sn", "<u4", 2),
    ("version", "<u4", 2),
    ("bandwidth", "<u2"),
)
_END = ("reserve", "<u4"), ("crc", "<u4")
_MOTOR_CMD = struct_of(
    "MotorCmd",
    ("mode", "u1"),
    *((name, "<f4") for name in ("q", "dq", "tau", "kp", "kd")),
    ("reserve", "<u4", 3),
)
_MOTOR_STATE = struct_of(
    "MotorState",
    ("mode", "u1"),
    *((name, "<f4") for name in ("q", "dq", "ddq", "tau_est", "q_raw", "dq_raw", "ddq_raw")),
    ("temperature", "i1"),
    ("lost", "<u4"),
    ("reserve", "<u4", 2),
)
_IMU_STATE = struct_of(
    "IMUState",
    ("quaternion", "<f4", 4),  # w, x, y, z
    ("gyroscope", "<f4", 3),
    ("accelerometer", "<f4", 3),
    ("rpy", "<f4", 3),
    ("temperature", "i1"),
)
_BMS_STATE = struct_of(
    "BmsState",
    *((name, "u1") for name in ("version_high", "version_low", "status", "soc")),
    ("current", "<i4"),
    ("cycle", "<u2"),
    ("bq_ntc", "i1", 2),
    ("mcu_ntc", "i1", 2),
    ("cell_vol", "<u2", 15),
)

LOW_CMD = Message(
    "unitree_go",
    "LowCmd",
    *_START,
    ("motor_cmd", _MOTOR_CMD, SLOTS),
    ("bms_cmd", struct_of("BmsCmd", ("off", "u1"), ("reserve", "u1", 3))),
    ("wireless_remote", "u1", 40),
    ("led", "u1", 12),
    ("fan", "u1", 2),
    ("gpio", "u1"),
    *_END,
)
LOW_STATE = Message(
    "unitree_go",
    "LowState",
    *_START,
    ("imu_state", _IMU_STATE),
    ("motor_state", _MOTOR_STATE, SLOTS),
    ("bms_state", _BMS_STATE),
    ("foot_force", "<i2", 4),
    ("foot_force_est", "<i2", 4),
    ("tick", "<u4"),
    ("wireless_remote", "u1", 40),
    ("bit_flag", "u1"),
    ("adc_reel", "<f4"),
    ("temperature_ntc1", "i1"),
    ("temperature_ntc2", "i1"),
    ("power_v", "<f4"),
    ("power_a", "<f4"),
    ("fan_frequency", "<u2", 4),
    *_END,
)
