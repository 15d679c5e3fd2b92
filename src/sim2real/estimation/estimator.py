"""Base attitude, velocity and pose from the IMU and leg kinematics."""

import math
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from sim2real.estimation.filter import (
    ATTITUDE,
    GYRO_BIAS,
    HEIGHT,
    POSITION,
    SIZE,
    UNMEASURED,
    VELOCITY,
    Filter,
    Measurement,
)
from sim2real.estimation.stance import Stance
from sim2real.estimation.stillness import SPELL, Stillness
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import GRAVITY, NANOSECONDS, Array, Imu, Reading, level

MAX_RATE, MAX_FORCE = 100.0, 500.0  # rad/s and m/s²: a larger value is as useless as NaN

UNKNOWN_SPEED, UNKNOWN_TILT = 0.5, 0.2  # m/s and rad, at the start and after a gap
UNSEEN_RATE = 2.0  # rad/s by which a held gyro sample may be wrong
JUMP = 0.2  # rad by which a fused orientation must differ to have jumped
JUMP_LASTS = 0.02  # s after which a jump is no glitch
LONGEST_FLIGHT = 0.4  # s without support after which the robot lies, hangs or is carried
CARRIED_SPEED, STILL_SPEED = 0.3, 0.02  # m/s
CARRIED_AFTER = 1.5  # s without support, by which a robot that has lain down is still
CARRIED_MEMORY = 0.1  # s for which guessing that it does not move is worth one measurement

# Errors that last, and so do not average out as the filter assumes.
SPEED_ERROR = 0.02  # share of the speed
CREEP_ERROR = 0.005  # m/s
POSE_ERROR = 0.001  # m and rad

# Where the covariances of pose and twist lie in the filter's, and the diagonal of each half.
_REPORTED = np.array(
    [
        axes[:, None] * SIZE + axes
        for axes in (np.r_[POSITION, ATTITUDE], np.r_[VELOCITY, GYRO_BIAS])
    ]
)
_BLOCKS = np.kron(np.eye(2), [np.diag(np.repeat(half, 3)).ravel() for half in np.eye(2)])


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
    """The IMU predicts. Feet on the ground correct, and so does the IMU's own orientation."""

    def __init__(self, profile: Profile):
        self._profile, self._keys = profile, profile.keys.estimator
        self._mount = rotations.matrix(profile.imu_orientation)
        self._unmount = profile.base_orientation(level())
        self._lever = np.array(profile.keys.imu.position)
        self._lever_cross = rotations.skew(self._lever)
        self._stance = Stance(profile)
        self._stillness = Stillness(len(profile.joints))
        self._filter: Filter | None = None
        self._stamp = 0
        self._gyro: Array = np.zeros(3)
        self._heading = level()  # the IMU's world to ours
        self._blind = self._jumped = self._unsupported = 0.0  # s for which each has lasted
        self._drift = 0.0  # m

    def update(self, reading: Reading) -> Estimate | None:
        """The estimate at the reading's stamp, or None while there is none worth acting on."""
        fused, gyro, force = self._usable(reading.imu)
        elapsed, self._stamp = (reading.stamp - self._stamp) / NANOSECONDS, reading.stamp
        dropout, kalman = self._keys.dropout, self._filter
        # Stamps that repeat or run backwards are the monitor's to judge.
        dt = elapsed if 0 < elapsed <= dropout else self._profile.state_period
        gap = self._blind + max(dt, elapsed)
        if kalman is None or gap > dropout:
            if gyro is None or (fused is None and not _shows_gravity(force)):
                self._blind = gap
                return None
            self._blind, self._gyro = 0.0, gyro
            kalman = self._restart(fused, force, gap)
        else:
            self._blind = gap if gyro is None or (fused is None and force is None) else 0.0
            if gyro is None:
                gyro = self._gyro
                kalman.doubt(ATTITUDE, UNSEEN_RATE * math.sqrt(dt * gap))
            kalman.predict((self._gyro + gyro) * 0.5, force, dt)
            self._gyro = gyro

        if force is not None and not self._blind:
            standing = self._unsupported < SPELL
            mean = self._stillness.update(gyro, force, reading.joint_positions, standing, dt)
            if mean is not None and fused is None:
                self._take_zero_rate(kalman, mean)
        attitude = None if fused is None else self._attitude(kalman, fused, dt)
        motion = self._motion(kalman, reading, dt)
        if motion and attitude:
            both = slice(HEIGHT.start, ATTITUDE.stop)
            kalman.correct(both, motion[0] + attitude[0], motion[1] + attitude[1])
        elif motion:
            kalman.correct(slice(HEIGHT.start, VELOCITY.stop), *motion)
        elif attitude:
            kalman.correct(ATTITUDE, *attitude)
        return self._estimate(kalman, dt)

    def _usable(self, imu: Imu | None) -> tuple[Array | None, Array | None, Array | None]:
        """Orientation, gyro and specific force for the base's axes: each None unless believable."""
        fused = gyro = force = None
        if imu is not None:
            if imu.orientation is not None and 0.9 < math.hypot(*imu.orientation.tolist()) < 1.1:
                fused = rotations.multiply(imu.orientation, self._unmount)
            if math.hypot(*imu.angular_velocity.tolist()) < MAX_RATE:
                gyro = self._mount.dot(imu.angular_velocity)
            # Exact zeros are how a driver says that there is no accelerometer.
            if 0 < math.hypot(*imu.linear_acceleration.tolist()) < MAX_FORCE:
                force = self._mount.dot(imu.linear_acceleration)
        return fused, gyro, force

    def _restart(self, fused: Array | None, force: Array | None, gap: float) -> Filter:
        """Find the attitude afresh. Position, heading and biases outlive a gap."""
        kalman = self._filter or Filter(self._keys, self._profile.state_period)
        if fused is not None:
            kalman.orient(rotations.multiply(self._heading, fused))
        elif force is not None and (self._filter is None or gap > LONGEST_FLIGHT):
            kalman.rotate(_levelling(kalman.turn.dot(force)))
        if self._filter is None:
            kalman.position += kalman.turn.dot(self._lever)
        else:
            self._drift += min(gap, 10.0) * max(math.hypot(*kalman.velocity), CARRIED_SPEED)
        # Where nothing else gives a heading, the first one is zero by definition.
        defined = self._filter is None and fused is None
        kalman.doubt(slice(ATTITUDE.start, ATTITUDE.stop - defined), UNKNOWN_TILT)
        kalman.doubt(VELOCITY, UNKNOWN_SPEED)
        self._filter = kalman
        return kalman

    def _motion(self, kalman: Filter, reading: Reading, dt: float) -> Measurement | None:
        """Height and velocity. With no foot to ask, a guess keeps the velocity from running off."""
        measured = self._stance.measure(kalman, reading, self._gyro - kalman.gyro_bias, dt)
        self._unsupported = 0.0 if measured else self._unsupported + dt
        if measured and self._blind:
            # Legs cannot tell moving from turning, and this error is the same at every sample.
            error = (UNSEEN_RATE * self._stance.height) ** 2 * self._blind / dt
            return Measurement(measured.residual, [own + error for own in measured.variance])
        if self._unsupported <= LONGEST_FLIGHT:
            return measured
        variance = self._unseen_speed() ** 2 * CARRIED_MEMORY / dt
        return Measurement([0.0, *(-kalman.velocity).tolist()], [UNMEASURED, *[variance] * 3])

    def _unseen_speed(self) -> float:
        if self._unsupported <= LONGEST_FLIGHT:
            return 0.0
        return STILL_SPEED if self._stillness.still else CARRIED_SPEED

    def _attitude(self, kalman: Filter, fused: Array, dt: float) -> Measurement | None:
        x, y, z, w = kalman.orientation.tolist()
        ours = rotations.multiply(self._heading, fused)
        error = rotations.multiply(ours, np.array([-x, -y, -z, w]))
        x, y, z, w = error.tolist()
        if 2 * math.hypot(x, y, z) < JUMP:
            self._jumped, scale = 0.0, math.copysign(2, w)
            return Measurement([scale * x, scale * y, scale * z], [self._keys.attitude**2] * 3)
        self._jumped += dt
        if self._jumped > JUMP_LASTS:
            # The IMU has reset or found north. Its tilt is believed, but odometry must not jump.
            back = rotations.from_rotation_vector(np.array([0.0, 0.0, -2 * math.atan2(z, w)]))
            self._heading = rotations.multiply(back, self._heading)
            kalman.rotate(rotations.multiply(back, error))
            kalman.doubt(ATTITUDE, self._keys.attitude)
        return None

    def _take_zero_rate(self, kalman: Filter, gyro: Array) -> None:
        variance = self._keys.gyro**2 * self._profile.state_period / SPELL
        residual = gyro - kalman.gyro_bias
        # A steady turn looks still too, but is faster than the bias can be.
        if np.abs(residual).max() < 3 * math.sqrt(variance + kalman.variance(GYRO_BIAS)):
            kalman.correct(GYRO_BIAS, residual.tolist(), [variance] * 3)

    def _estimate(self, kalman: Filter, dt: float) -> Estimate:
        keys, turn, covariance = self._keys, kalman.turn, kalman.covariance
        rate = self._gyro - kalman.gyro_bias
        velocity = kalman.velocity.dot(turn) + self._lever_cross.dot(rate)
        speed, unseen = math.hypot(*velocity.tolist()), self._unseen_speed()
        carried = self._unsupported > CARRIED_AFTER and not self._stillness.still
        self._drift += dt * (CARRIED_SPEED if carried else keys.drift * speed)
        linear = CREEP_ERROR**2 + (SPEED_ERROR * speed) ** 2 + unseen**2
        angular = keys.gyro**2 + (UNSEEN_RATE**2 if self._blind else 0.0)
        drift, turned = POSE_ERROR**2 + self._drift**2, POSE_ERROR**2
        both = covariance.take(_REPORTED)
        both[1, :3, :3] = turn.T.dot(both[1, :3, :3]).dot(turn)
        both += np.dot((drift, turned, linear, angular), _BLOCKS).reshape(2, 6, 6)
        return Estimate(
            self._stamp,
            kalman.position - turn.dot(self._lever),
            kalman.orientation,
            velocity,
            rate,
            np.array(self._stance.contacts.seconds, dtype=bool),
            both[0],
            both[1],
        )


def _shows_gravity(force: Array | None) -> bool:
    return force is not None and abs(math.hypot(*force.tolist()) / GRAVITY - 1) < 0.2


def _levelling(up: Array) -> Array:
    """The smallest turn that brings a vector onto the z axis."""
    x, y, z = up.tolist()
    across = math.hypot(x, y)
    axis = np.array([y, -x, 0.0]) / across if across else np.array([1.0, 0.0, 0.0])
    return rotations.from_rotation_vector(axis * math.atan2(across, z))
