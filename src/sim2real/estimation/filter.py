"""An error-state Kalman filter on the IMU's own motion. It knows nothing of legs or messages.

The error is position, velocity and attitude in the world's axes, then gyro and accelerometer bias
in the base's. The true attitude is Exp(θ) R and the true velocity Exp(θ) (v + δv): turning both
together keeps legs, which measure velocity in the base frame, from seeming to reveal the heading.

On arrays this small `dot` takes less than half the time of `@`.
"""

import math
from typing import NamedTuple

import numpy as np

from sim2real.robot import rotations
from sim2real.robot.profile_schema import EstimatorKeys
from sim2real.robot.state import GRAVITY, Array, level

POSITION, VELOCITY, ATTITUDE, GYRO_BIAS, FORCE_BIAS = (slice(i, i + 3) for i in range(0, 15, 3))
SIZE = 15
HEIGHT = slice(2, 3)
UNMEASURED = 1e9  # the variance that leaves an axis alone


BIAS_WANDER = 0.01  # of a bias's initial uncertainty, each √s
SHOCK = 0.02  # share of an acceleration that sampling misses, as impacts are shorter than a period
BLIND_ACCELERATION = 1.0  # m/s each √s, without an accelerometer


class Measurement(NamedTuple):
    """Independent measurements of some axes of the error."""

    residual: list[float]
    variance: list[float]


class Filter:
    """Position and velocity are the IMU's, in the world. Orientation is the base's."""

    def __init__(self, keys: EstimatorKeys, period: float):
        self._keys, self._period = keys, period
        self._state = np.zeros(SIZE)
        self.position, self.velocity = self._state[POSITION], self._state[VELOCITY]
        self.gyro_bias, self.force_bias = self._state[GYRO_BIAS], self._state[FORCE_BIAS]
        self.orient(level())
        biases = [keys.gyro_bias, keys.accelerometer_bias]
        self.covariance = np.diag(np.repeat([0.0, 0.0, 0.0, *biases], 3) ** 2)
        self._noise = np.repeat([0.0, 0.0, keys.gyro**2 * period, 0.0, 0.0], 3)
        self._noise[GYRO_BIAS.start :] = (BIAS_WANDER * np.repeat(biases, 3)) ** 2
        self._identity = np.eye(SIZE)
        self._slope = np.zeros((SIZE, SIZE))
        self._slope[POSITION, VELOCITY] = np.eye(3)
        self._gravity = np.array([0.0, 0.0, -GRAVITY])
        self._tipping = rotations.skew(self._gravity)

    def orient(self, orientation: Array) -> None:
        self.orientation = orientation / math.hypot(*orientation.tolist())
        self.turn = rotations.matrix(orientation)

    def predict(self, gyro: Array, force: Array | None, dt: float) -> None:
        """Advance by the interval's mean gyro and specific force, both in the base frame."""
        step = rotations.from_rotation_vector((gyro - self.gyro_bias) * dt)
        self.orient(rotations.multiply(self.orientation, step))
        slope, back, cross = self._slope, -self.turn, rotations.skew(self.velocity).T
        slope[POSITION, ATTITUDE] = cross
        slope[VELOCITY, GYRO_BIAS] = cross.dot(self.turn)
        slope[ATTITUDE, GYRO_BIAS] = back
        if force is None:
            slope[VELOCITY, ATTITUDE] = slope[VELOCITY, FORCE_BIAS] = 0.0
            self._noise[VELOCITY] = BLIND_ACCELERATION**2
        else:
            slope[VELOCITY, ATTITUDE], slope[VELOCITY, FORCE_BIAS] = self._tipping, back
            acceleration = self.turn.dot(force - self.force_bias) + self._gravity
            self.velocity += dt * acceleration
            shock = SHOCK * math.hypot(*acceleration.tolist())
            # A sample says less about an interval in which others were lost.
            lost = BLIND_ACCELERATION**2 * max(0.0, 1 - 1.5 * self._period / dt)
            self._noise[VELOCITY] = (self._keys.accelerometer**2 + shock**2) * dt + lost
        self.position += dt * self.velocity
        transition = self._identity + dt * slope
        self.covariance = transition.dot(self.covariance).dot(transition.T)
        self.covariance.ravel()[:: SIZE + 1] += dt * self._noise

    def correct(self, part: slice, residual: list[float], variance: list[float]) -> None:
        """Take independent measurements of each axis of a part of the error."""
        shared = self.covariance[part]
        spread = shared[:, part] + self._identity[part, part] * variance
        gain = np.linalg.inv(spread).dot(shared)
        covariance = self.covariance - shared.T.dot(gain)
        self.covariance = (covariance + covariance.T) * 0.5
        error = np.dot(residual, gain)
        self._state += error
        self.rotate(rotations.from_rotation_vector(error[ATTITUDE]))

    def rotate(self, quaternion: Array) -> None:
        """Turn attitude and velocity together, about the world's axes."""
        own = self.velocity.dot(self.turn)
        self.orient(rotations.multiply(quaternion, self.orientation))
        self.velocity[:] = self.turn.dot(own)

    def doubt(self, part: slice, sigma: float) -> None:
        """Add uncertainty that no model explains."""
        self.covariance.ravel()[:: SIZE + 1][part] += sigma**2

    def variance(self, part: slice) -> float:
        """The mean over a part's axes."""
        values = self.covariance.diagonal()[part].tolist()
        return float(sum(values) / len(values))
