"""Base attitude, velocity and pose from the IMU and leg kinematics."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import GRAVITY, NANOSECONDS, Array, Reading


@dataclass(frozen=True, slots=True)
class Estimate:
    """Of the base's origin. The world is the `odom` frame: level, and fixed where it started."""

    stamp: int
    position: Array  # (3,) m, world
    orientation: Array  # (4,) base to world
    linear_velocity: Array  # (3,) m/s, base frame
    angular_velocity: Array  # (3,) rad/s, base frame
    contacts: npt.NDArray[np.bool_]  # (feet,)
    pose_covariance: Array  # (6, 6) position, then rotation about the world's axes
    twist_covariance: Array  # (6, 6) linear, then angular velocity


class Estimator:
    """A Kalman filter on velocity: the accelerometer predicts, and feet on the ground correct."""

    def __init__(self, profile: Profile):
        self._profile = profile
        self._stamp: int | None = None
        self._position, self._velocity = np.zeros((2, 3))
        self._variance, self._drift = 1.0, 0.0

    def update(self, reading: Reading) -> Estimate | None:
        """The estimate at the reading's stamp, or None while there is none worth acting on."""
        imu, profile = reading.imu, self._profile
        if imu is None or imu.orientation is None or reading.foot_forces is None:
            return None
        dt = (reading.stamp - (self._stamp or reading.stamp)) / NANOSECONDS
        self._stamp = reading.stamp
        orientation = profile.base_orientation(imu.orientation)
        turn, mount = rotations.matrix(orientation), rotations.matrix(profile.imu_orientation)
        rate = mount @ imu.angular_velocity
        self._velocity = self._velocity + dt * (
            turn @ mount @ imu.linear_acceleration - (0, 0, GRAVITY)
        )
        self._variance += dt * 0.05
        feet = profile.legs.motion(reading.joint_positions)
        swing = (feet.linear @ reading.joint_velocities[profile.legs.joints][..., None])[..., 0]
        measured = -(swing + feet.positions @ rotations.skew(rate).T) @ turn.T
        contacts = reading.foot_forces > profile.description.mass * GRAVITY / 8
        for velocity in measured[contacts]:
            gain = self._variance / (self._variance + 0.05)
            self._velocity = self._velocity + gain * (velocity - self._velocity)
            self._variance *= 1 - gain
        self._position = self._position + dt * self._velocity
        self._drift += dt * self._variance
        return Estimate(
            reading.stamp,
            self._position,
            orientation,
            self._velocity @ turn,
            rate,
            contacts,
            np.diag([self._drift] * 3 + [1e-4] * 3),
            np.diag([self._variance] * 3 + [2.5e-3] * 3),
        )
