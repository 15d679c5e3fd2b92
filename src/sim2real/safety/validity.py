"""Whether one message can be believed at all."""

import math

import numpy as np

from sim2real.robot import units
from sim2real.robot.profile import Profile
from sim2real.robot.state import Imu, JointCommand, Reading, level
from sim2real.safety.hazards import Hazard

BEYOND_STOP = 1.0  # rad: no real joint is further outside its range
FARTHEST = 1e9  # rad, which no wheel rolls in a year
TIMES_TOP_SPEED = 10.0  # an impact can drive a joint past its top speed, but not this far
IMU_RANGE = 1e4  # rad/s or m/s², far beyond any IMU's scale
UNIT_TOLERANCE = 0.1


def joint_flaw(reading: Reading, profile: Profile) -> Hazard | None:
    q, dq, motors = reading.joint_positions, reading.joint_velocities, profile.motors
    if not q.shape == dq.shape == (len(profile.joints),):
        return Hazard("malformed_state", "the state does not hold each joint once")
    columns = q, dq, motors.lower, motors.upper, motors.speed, profile.lever
    rows = zip(*map(np.ndarray.tolist, columns), strict=True)
    for j, (angle, speed, lower, upper, top, lever) in enumerate(rows):
        in_range = lower - BEYOND_STOP * lever <= angle <= upper + BEYOND_STOP * lever
        if not (in_range and abs(angle) <= FARTHEST and abs(speed) <= TIMES_TOP_SPEED * top):
            name = "malformed_state" if np.isfinite([angle, speed]).all() else "non_finite_state"
            unit = profile.unit(j, units.RADIANS).symbol
            cause = f"{profile.joints[j]} reads {angle:.3g} {unit} and {speed:.3g} {unit}/s"
            return Hazard(name, cause)
    return None


def imu_flaw(imu: Imu) -> Hazard | None:
    orientation = level() if imu.orientation is None else imu.orientation
    gyro, force = imu.angular_velocity, imu.linear_acceleration
    if (orientation.shape, gyro.shape, force.shape) != ((4,), (3,), (3,)):
        return Hazard("malformed_state", "the IMU's sample does not hold each axis once")
    values = orientation.tolist() + gyro.tolist() + force.tolist()
    if not all(map(math.isfinite, values)):
        return Hazard("non_finite_state", "the IMU reads NaN or infinity")
    if max(map(abs, values)) > IMU_RANGE:
        return Hazard("malformed_state", "the IMU reads more than any can measure")
    if abs(math.hypot(*values[:4]) - 1) > UNIT_TOLERANCE:
        return Hazard("malformed_state", "the IMU's orientation is not a unit quaternion")
    return None


def command_flaw(command: JointCommand, profile: Profile) -> Hazard | None:
    rows = command.position, command.velocity, command.effort, command.kp, command.kd, command.limit
    if {row.shape for row in rows} != {(len(profile.joints),)}:
        return Hazard("malformed_command", "the command does not hold each joint once")
    table = command.table()
    for name, what, good in (
        ("non_finite_command", "NaN or infinity", np.isfinite(table)),
        ("malformed_command", "a negative gain or limit", table[3:] >= 0),
    ):
        if np.count_nonzero(good) < good.size:
            return Hazard(name, f"{what} for {profile.joints[good.all(axis=0).argmin()]}")
    return None
