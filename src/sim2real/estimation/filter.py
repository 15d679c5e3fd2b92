"""An error-state Kalman filter on the IMU's own motion. It knows nothing of legs or messages.

The error is position, velocity and attitude in the world's axes, then gyro and accelerometer bias
in the base's. The true attitude is Exp(θ) R and the true velocity Exp(θ) (v + δv): turning both
together keeps legs, which measure velocity in the base frame, from seeming to reveal the heading.

Only the covariance is an array. At this size a call costs more than its arithmetic, and `dot`,
`take`, `put` and sums of whole arrays cost half of what `@` and sums of slices do.
"""

import math
from typing import NamedTuple

import numpy as np

from sim2real.estimation.entries import Entries
from sim2real.robot import floats
from sim2real.robot.floats import Floats
from sim2real.robot.profile_schema import EstimatorKeys
from sim2real.robot.state import GRAVITY

try:  # The checks of `np.linalg.inv` take three times as long as the inverse of a 7 × 7 matrix.
    from numpy.linalg._umath_linalg import inv
except ImportError:
    from numpy.linalg import inv  # type: ignore[assignment]

POSITION, VELOCITY, ATTITUDE, GYRO_BIAS, FORCE_BIAS = (slice(i, i + 3) for i in range(0, 15, 3))
SIZE = 15
HEIGHT = slice(2, 3)
UNMEASURED = 1e9  # the variance that leaves an axis alone


BIAS_WANDER = 0.01  # of a bias's initial uncertainty, each √s
SHOCK = 0.02  # share of an acceleration that sampling misses, as impacts are shorter than a period
BLIND_ACCELERATION = 1.0  # m/s each √s, without an accelerometer

_ENTRY = np.arange(SIZE * SIZE).reshape(SIZE, SIZE)
_MIRRORED = np.minimum(_ENTRY, _ENTRY.T)  # the upper triangle, on both sides
_NO_BLOCK = (0.0,) * 9


class Measurement(NamedTuple):
    """Independent measurements of some axes of the error."""

    residual: list[float]
    variance: list[float]


class Filter:
    """Position and velocity are the IMU's, in the world. Orientation is the base's."""

    def __init__(self, keys: EstimatorKeys, period: float):
        self._keys, self._period = keys, period
        self.position: Floats = (0.0, 0.0, 0.0)
        self.velocity: Floats = (0.0, 0.0, 0.0)
        self.gyro_bias = self.force_bias = (0.0, 0.0, 0.0)
        self.orient((0.0, 0.0, 0.0, 1.0))
        biases = [keys.gyro_bias, keys.accelerometer_bias]
        self.covariance = np.diag(np.repeat([0.0, 0.0, 0.0, *biases], 3) ** 2)
        self._noise = Entries.diagonal(SIZE)
        self._rates = keys.gyro**2 * period, *((BIAS_WANDER * bias) ** 2 for bias in biases)
        self._transition = Entries(
            np.eye(SIZE),
            _ENTRY[POSITION, VELOCITY].diagonal(),
            _ENTRY[POSITION, ATTITUDE][~np.eye(3, dtype=bool)],
            _ENTRY[VELOCITY, ATTITUDE][(0, 1), (1, 0)],
            _ENTRY[VELOCITY, GYRO_BIAS],
            _ENTRY[ATTITUDE, GYRO_BIAS],
            _ENTRY[VELOCITY, FORCE_BIAS],
        )
        self._doubts = [Entries.diagonal(size) for size in range(SIZE + 1)]

    def orient(self, orientation: Floats) -> None:
        (x, y, z, w), length = orientation, math.hypot(*orientation)
        self.orientation: Floats = x / length, y / length, z / length, w / length
        self.turn = floats.matrix(orientation)

    def predict(self, gyro: Floats, force: Floats | None, dt: float) -> None:
        """Advance by the interval's mean gyro and specific force, both in the base frame."""
        (x, y, z), (bx, by, bz) = gyro, self.gyro_bias
        step = floats.from_rotation_vector((x - bx) * dt, (y - by) * dt, (z - bz) * dt)
        self.orient(floats.multiply(self.orientation, step))
        a, b, c, d, e, f, g, h, i = self.turn
        t, (vx, vy, vz) = -dt, self.velocity
        back = t * a, t * b, t * c, t * d, t * e, t * f, t * g, t * h, t * i
        u, v, w = dt * vx, dt * vy, dt * vz
        if force is None:
            tipping, noise = 0.0, BLIND_ACCELERATION**2
        else:
            (x, y, z), (bx, by, bz) = force, self.force_bias
            x, y, z = floats.turned(self.turn, x - bx, y - by, z - bz)
            z -= GRAVITY
            self.velocity = vx, vy, vz = vx + dt * x, vy + dt * y, vz + dt * z
            tipping, shock = dt * GRAVITY, SHOCK * math.hypot(x, y, z)
            # A sample says less about an interval in which others were lost.
            lost = BLIND_ACCELERATION**2 * max(0.0, 1.0 - 1.5 * self._period / dt)
            noise = (self._keys.accelerometer**2 + shock * shock) * dt + lost
        x, y, z = self.position
        self.position = x + dt * vx, y + dt * vy, z + dt * vz
        transition = self._transition.set(
            dt, dt, dt,
            w, -v, -w, u, v, -u,  # −[velocity]× dt
            tipping, -tipping,
            w * d - v * g, w * e - v * h, w * f - v * i,  # −[velocity]× R dt
            u * g - w * a, u * h - w * b, u * i - w * c,
            v * a - u * d, v * b - u * e, v * c - u * f,
            *back,
            *(_NO_BLOCK if force is None else back),
        )  # fmt: skip
        a, b, c = self._rates
        v, a, b, c = dt * noise, dt * a, dt * b, dt * c
        added = self._noise.set(0.0, 0.0, 0.0, v, v, v, a, a, a, b, b, b, c, c, c)
        self.covariance = transition.dot(self.covariance).dot(transition.T) + added

    def correct(self, part: slice, residual: list[float], variance: list[float]) -> None:
        """Take independent measurements of each axis of a part of the error."""
        shared = self.covariance[part]
        spread = shared[:, part].copy() + self._doubts[len(variance)].set(*variance)
        gain = inv(spread).dot(shared)
        self.covariance = (self.covariance - shared.T.dot(gain)).take(_MIRRORED)
        error = np.array(residual).dot(gain).tolist()
        px, py, pz, vx, vy, vz, ax, ay, az, gx, gy, gz, fx, fy, fz = error
        x, y, z = self.position
        self.position = x + px, y + py, z + pz
        x, y, z = self.velocity
        self.velocity = x + vx, y + vy, z + vz
        x, y, z = self.gyro_bias
        self.gyro_bias = x + gx, y + gy, z + gz
        x, y, z = self.force_bias
        self.force_bias = x + fx, y + fy, z + fz
        self.rotate(floats.from_rotation_vector(ax, ay, az))

    def rotate(self, quaternion: Floats) -> None:
        """Turn attitude and velocity together, about the world's axes."""
        own = floats.turned_back(self.turn, *self.velocity)
        self.orient(floats.multiply(quaternion, self.orientation))
        self.velocity = floats.turned(self.turn, *own)

    def doubt(self, part: slice, sigma: float) -> None:
        """Add uncertainty that no model explains."""
        self.covariance = self.covariance.copy()  # An earlier estimate still refers to it.
        self.covariance.ravel()[:: SIZE + 1][part] += sigma**2

    def variance(self, part: slice) -> float:
        """The mean over a part's three axes."""
        entry, first = self.covariance.item, part.start * (SIZE + 1)
        return float(entry(first) + entry(first + SIZE + 1) + entry(first + 2 * SIZE + 2)) / 3
