"""Base attitude, velocity and pose from the IMU and leg kinematics."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from sim2real.estimation.entries import Entries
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
from sim2real.robot import floats
from sim2real.robot.floats import Floats
from sim2real.robot.profile import Profile
from sim2real.robot.state import GRAVITY, NANOSECONDS, Array, Imu, Reading, level

MAX_RATE, MAX_FORCE = 100.0, 500.0  # rad/s and m/s²: a larger value is as useless as NaN

UNKNOWN_SPEED, UNKNOWN_TILT = 0.5, 0.2  # m/s and rad, at the start and after a gap
SHORT_GAP, LONG_GAP = 0.015, 1.0  # s of lost states: one sample speaks for the first, and none more
UNSEEN_ACCELERATION = 10.0  # m/s² by which a gait may change the velocity in a gap
RATE_LASTS = 0.12  # s for which a gyro's sample tells how a walking base turns
ROCKING = 0.08  # rad by which it may have turned otherwise by then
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
SINKING_ERROR = 0.05  # standing heights a second, by which soft feet sink where no floor is assumed

# Where pose and twist lie in the filter's error.
_REPORTED = np.r_[POSITION, ATTITUDE, VELOCITY, GYRO_BIAS]
# Where the rotation of the velocity lies in the matrix that picks those out.
_TO_BASE = np.arange(12 * SIZE).reshape(12, SIZE)[6:9, VELOCITY].T.ravel()


class Estimate(NamedTuple):
    """Of the base's origin. The world is the `odom` frame: level, and fixed where it started."""

    stamp: int
    position: Array  # (3,) m, world
    orientation: Array  # (4,) base to world
    linear_velocity: Array  # (3,) m/s, base frame
    angular_velocity: Array  # (3,) rad/s, base frame
    contacts: npt.NDArray[np.bool_]  # (feet,)
    covariance: Callable[[], Array]  # (12, 12) of pose and twist. Control does not need it.

    @property
    def pose_covariance(self) -> Array:
        """(6, 6) position, then rotation about the world's axes."""
        return self.covariance()[:6, :6]

    @property
    def twist_covariance(self) -> Array:
        """(6, 6) linear, then angular velocity."""
        return self.covariance()[6:, 6:]


class Estimator:
    """The IMU predicts. Feet on the ground correct, and so does the IMU's own orientation."""

    def __init__(self, profile: Profile):
        self._fixed = profile.fixed_base
        if self._fixed:
            return
        self._keys = profile.keys.estimator
        self._period = profile.state_period
        self._mount = floats.matrix(profile.imu_orientation.tolist())
        self._unmount = profile.base_orientation(level()).tolist()
        self._lever = tuple(profile.keys.imu.position)
        self._report = Entries(np.eye(SIZE)[_REPORTED], _TO_BASE)
        self._lasting = Entries.diagonal(len(_REPORTED))
        self._stance = Stance(profile)
        self._stillness = Stillness(profile.lever.tolist())
        self._filter: Filter | None = None
        self._stamp = 0
        self._gyro: Floats = (0.0, 0.0, 0.0)
        self._heading: Floats = level().tolist()  # the IMU's world to ours
        self._blind = self._jumped = self._unsupported = 0.0  # s for which each has lasted
        self._drift = self._sunk = 0.0  # m

    def update(self, reading: Reading) -> Estimate | None:
        """The estimate at the reading's stamp, or None while there is none worth acting on."""
        if self._fixed:
            return _fixed_base(reading.stamp)
        fused, gyro, force = self._usable(reading.imu)
        elapsed, self._stamp = (reading.stamp - self._stamp) / NANOSECONDS, reading.stamp
        dropout, kalman = self._keys.dropout, self._filter
        # Stamps that repeat or run backwards are the monitor's to judge.
        dt = elapsed if 0 < elapsed <= self._period + SHORT_GAP else self._period
        if kalman is not None and dt < elapsed <= LONG_GAP and self._blind <= dropout:
            self._coast(kalman, fused, gyro, elapsed - dt)
            elapsed = dt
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
            (x, y, z), (p, q, r) = self._gyro, gyro
            kalman.predict(((x + p) * 0.5, (y + q) * 0.5, (z + r) * 0.5), force, dt)
            self._gyro = gyro

        if force is not None and not self._blind:
            joints, standing = reading.joint_positions.tolist(), self._unsupported < SPELL
            mean = self._stillness.update(gyro, force, joints, standing, dt)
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

    def _usable(self, imu: Imu | None) -> tuple[Floats | None, Floats | None, Floats | None]:
        """Orientation, gyro and specific force for the base's axes: each None unless believable."""
        fused = gyro = force = None
        if imu is not None:
            own = [] if imu.orientation is None else imu.orientation.tolist()
            if 0.9 < math.hypot(*own) < 1.1:
                fused = floats.multiply(own, self._unmount)
            if math.hypot(*(own := imu.angular_velocity.tolist())) < MAX_RATE:
                gyro = floats.turned(self._mount, *own)
            # Exact zeros are how a driver says that there is no accelerometer.
            if 0.0 < math.hypot(*(own := imu.linear_acceleration.tolist())) < MAX_FORCE:
                force = floats.turned(self._mount, *own)
        return fused, gyro, force

    def _coast(
        self, kalman: Filter, fused: Floats | None, gyro: Floats | None, seconds: float
    ) -> None:
        """Cross a gap in the states at the last velocity, and let the legs then say what it is."""
        (x, y, z), (u, v, _) = kalman.position, kalman.velocity
        kalman.position = x + u * seconds, y + v * seconds, z
        speed = min(UNSEEN_ACCELERATION * seconds, UNKNOWN_SPEED)
        self._drift += speed * seconds / 2
        self._gyro, before = gyro or self._gyro, self._gyro
        if fused is None or seconds < RATE_LASTS:
            # A gait rocks to and fro, so the rates at the ends say little of a long gap.
            half = seconds / (1 + (seconds / RATE_LASTS) ** 4) / 2
            step = ((a + b) * half for a, b in zip(before, self._gyro, strict=True))
            kalman.orient(floats.multiply(kalman.orientation, floats.from_rotation_vector(*step)))
            kalman.doubt(ATTITUDE, ROCKING * min(seconds / RATE_LASTS, 1) ** 2)
        else:
            x, y, z, w = kalman.orientation
            kalman.rotate(floats.multiply(floats.multiply(self._heading, fused), (-x, -y, -z, w)))
            kalman.doubt(ATTITUDE, self._keys.attitude)
        kalman.doubt(VELOCITY, speed)
        self._stance.forget()

    def _restart(self, fused: Floats | None, force: Floats | None, gap: float) -> Filter:
        """Find the attitude afresh. Position, heading and biases outlive a gap."""
        kalman = self._filter or Filter(self._keys, self._period)
        if fused is not None:
            kalman.orient(floats.multiply(self._heading, fused))
        elif force is not None and (self._filter is None or gap > LONGEST_FLIGHT):
            kalman.rotate(_levelling(*floats.turned(kalman.turn, *force)))
        if self._filter is None:
            kalman.position = floats.turned(kalman.turn, *self._lever)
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
        measured = self._stance.measure(kalman, reading, _less(self._gyro, kalman.gyro_bias), dt)
        self._unsupported = 0.0 if measured else self._unsupported + dt
        if measured and self._blind:
            # Legs cannot tell moving from turning, and this error is the same at every sample.
            error = (UNSEEN_RATE * self._stance.height) ** 2 * self._blind / dt
            return Measurement(measured.residual, [own + error for own in measured.variance])
        if self._unsupported <= LONGEST_FLIGHT:
            return measured
        variance = self._unseen_speed() ** 2 * CARRIED_MEMORY / dt
        x, y, z = kalman.velocity
        return Measurement([0.0, -x, -y, -z], [UNMEASURED, *[variance] * 3])

    def _unseen_speed(self) -> float:
        if self._unsupported <= LONGEST_FLIGHT:
            return 0.0
        return STILL_SPEED if self._stillness.still else CARRIED_SPEED

    def _attitude(self, kalman: Filter, fused: Floats, dt: float) -> Measurement | None:
        x, y, z, w = kalman.orientation
        ours = floats.multiply(self._heading, fused)
        error = floats.multiply(ours, (-x, -y, -z, w))
        x, y, z, w = error
        if 2 * math.hypot(x, y, z) < JUMP:
            self._jumped, scale = 0.0, math.copysign(2, w)
            return Measurement([scale * x, scale * y, scale * z], [self._keys.attitude**2] * 3)
        self._jumped += dt
        if self._jumped > JUMP_LASTS:
            # The IMU has reset or found north. Its tilt is believed, but odometry must not jump.
            back = floats.from_rotation_vector(0.0, 0.0, -2 * math.atan2(z, w))
            self._heading = floats.multiply(back, self._heading)
            kalman.rotate(floats.multiply(back, error))
            kalman.doubt(ATTITUDE, self._keys.attitude)
        return None

    def _take_zero_rate(self, kalman: Filter, gyro: Floats) -> None:
        variance = self._keys.gyro**2 * self._period / SPELL
        residual = _less(gyro, kalman.gyro_bias)
        # A steady turn looks still too, but is faster than the bias can be.
        if max(map(abs, residual)) < 3 * math.sqrt(variance + kalman.variance(GYRO_BIAS)):
            kalman.correct(GYRO_BIAS, list(residual), [variance] * 3)

    def _estimate(self, kalman: Filter, dt: float) -> Estimate:
        keys, turn = self._keys, kalman.turn
        rate = p, q, r = _less(self._gyro, kalman.gyro_bias)
        (x, y, z), (lx, ly, lz) = floats.turned_back(turn, *kalman.velocity), self._lever
        velocity = x + ly * r - lz * q, y + lz * p - lx * r, z + lx * q - ly * p
        speed, unseen = math.hypot(*velocity), self._unseen_speed()
        carried = self._unsupported > CARRIED_AFTER and not self._stillness.still
        self._drift += dt * (CARRIED_SPEED if carried else keys.drift * speed)
        if not (self._stance.holds_height or self._stillness.still or unseen):
            self._sunk += dt * SINKING_ERROR * self._stance.height
        linear = CREEP_ERROR**2 + (SPEED_ERROR * speed) ** 2 + unseen**2
        angular = keys.gyro**2 + (UNSEEN_RATE**2 if self._blind else 0.0)
        drift, turned = POSE_ERROR**2 + self._drift**2, POSE_ERROR**2
        lasting = drift, drift, drift + self._sunk**2, *[turned] * 3, *[linear] * 3, *[angular] * 3
        return Estimate(
            self._stamp,
            np.array(_less(kalman.position, floats.turned(turn, lx, ly, lz))),
            np.array(kalman.orientation),
            np.array(velocity),
            np.array(rate),
            np.array(self._stance.contacts.seconds, dtype=bool),
            partial(self._reported, turn, kalman.covariance, lasting),
        )

    def _reported(self, turn: Floats, covariance: Array, lasting: Floats) -> Array:
        report = self._report.set(*turn)
        return report.dot(covariance).dot(report.T) + self._lasting.set(*lasting)


def _fixed_base(stamp: int) -> Estimate:
    """It is the world's origin, for certain."""
    position, linear, angular = np.zeros((3, 3))
    contacts, certain = np.zeros(0, bool), partial(np.zeros, (12, 12))
    return Estimate(stamp, position, level(), linear, angular, contacts, certain)


def _less(a: Floats, b: Floats) -> Floats:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


def _shows_gravity(force: Floats | None) -> bool:
    return force is not None and abs(math.hypot(*force) / GRAVITY - 1) < 0.2


def _levelling(x: float, y: float, z: float) -> Floats:
    """The smallest turn that brings a vector onto the z axis."""
    across = math.hypot(x, y)
    angle = math.atan2(across, z)
    if not across:
        return floats.from_rotation_vector(angle, 0.0, 0.0)
    return floats.from_rotation_vector(angle * y / across, -angle * x / across, 0.0)
