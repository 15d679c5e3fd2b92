"""Unitree's LowState and LowCmd as a ROS 2 bag holds them. They have no stamps."""

from functools import partial

import numpy as np
import numpy.typing as npt

from sim2real.bags.readers import LogReader
from sim2real.bags.segment import Columns
from sim2real.hardware.unitree.codec import NO_POSITION, NO_VELOCITY, Codec
from sim2real.robot.profile import Profile


def log_reader(kind: type[Codec]) -> LogReader:
    state, command = (f"{own.package}/msg/{own.name}" for own in (kind.low_state, kind.low_cmd))
    return LogReader(
        state, partial(_states, kind), command, partial(_commands, kind), "lowcmd", "lf/"
    )


def _states(kind: type[Codec], packets: npt.NDArray[np.uint8], profile: Profile) -> Columns:
    """Less any foot forces, which are raw counts of unknown scale and offset."""
    records, codec = kind.low_state.decode_rows(packets), kind(profile)
    motors, imu = records["motor_state"][:, codec.slots], records["imu_state"]
    columns = {
        "positions": motors["q"],
        "velocities": motors["dq"],
        "efforts": motors["tau_est"],
        "imu_orientations": np.roll(imu["quaternion"], -1, axis=1),
        "gyro": imu["gyroscope"],
        "accelerometer": imu["accelerometer"],
        "temperatures": codec.temperatures(records),
        "battery": codec.charge(records),
    }
    return {name: column.astype(float) for name, column in columns.items() if column is not None}


def _commands(kind: type[Codec], packets: npt.NDArray[np.uint8], profile: Profile) -> Columns:
    table = kind(profile).command(kind.low_cmd.decode_rows(packets)).table()
    for values, nothing in zip(table, (NO_POSITION, NO_VELOCITY), strict=False):
        values[values == float(np.float32(nothing))] = 0.0  # Its gain is zero already.
    return {"commands": table.swapaxes(0, 1)}
