"""Unitree's LowState and LowCmd as a ROS 2 bag holds them. They have no stamps."""

import numpy as np
import numpy.typing as npt

from sim2real.bags.readers import LogReader
from sim2real.bags.segment import Columns
from sim2real.hardware.go2.codec import NO_POSITION, NO_VELOCITY, Codec, motor_temperatures
from sim2real.hardware.go2.wire import LOW_CMD, LOW_STATE
from sim2real.robot.profile import Profile


def low_states(packets: npt.NDArray[np.uint8], profile: Profile) -> Columns:
    """Less the foot forces, which are raw counts of unknown scale and offset."""
    records = LOW_STATE.decode_rows(packets)
    motors, imu = records["motor_state"][:, Codec(profile).slots], records["imu_state"]
    columns = {
        "positions": motors["q"],
        "velocities": motors["dq"],
        "efforts": motors["tau_est"],
        "imu_orientations": np.roll(imu["quaternion"], -1, axis=1),
        "gyro": imu["gyroscope"],
        "accelerometer": imu["accelerometer"],
        "temperatures": motor_temperatures(motors),
        "battery": records["bms_state"]["soc"] / 100,
    }
    return {name: column.astype(float) for name, column in columns.items()}


def low_commands(packets: npt.NDArray[np.uint8], profile: Profile) -> Columns:
    table = Codec(profile).command(LOW_CMD.decode_rows(packets)).table()
    for values, nothing in zip(table, (NO_POSITION, NO_VELOCITY), strict=False):
        values[values == float(np.float32(nothing))] = 0.0  # Its gain is zero already.
    return {"commands": table.swapaxes(0, 1)}


READER = LogReader(
    "unitree_go/msg/LowState", low_states, "unitree_go/msg/LowCmd", low_commands, "lowcmd", "lf/"
)
