"""The sensor model that training and every engine share: offsets, noise, delay, dropouts."""

import math
from typing import Any

import numpy as np

from sim2real.robot.state import Array
from sim2real.sim.parameters import Parameters

OUTAGE = 0.02  # s, the length of one dropout


class Sensors:
    """Spoils true values, for one robot or for a batch with a leading (robots,) axis."""

    def __init__(
        self, parameters: Parameters, random: np.random.Generator, lever: Array | float = 1.0
    ):
        """`lever` is the profile's."""
        self.parameters, self._lever = parameters, lever
        self._random = random

    def joint_positions(self, true: Array) -> Array:
        own = self.parameters
        angles = self._noisy(true + own.encoder_offset, own.noise.joint_position, self._lever)
        if not np.count_nonzero(own.encoder_step):
            return angles
        step = np.maximum(own.encoder_step[..., None] * self._lever, 1e-12)
        return np.rint(angles / step) * step

    def joint_velocities(self, true: Array) -> Array:
        return self._noisy(true, self.parameters.noise.joint_velocity, self._lever)

    def joint_efforts(self, true: Array) -> Array:
        return self._noisy(true, self.parameters.noise.joint_effort)

    def foot_forces(self, true: Array) -> Array:
        return self._noisy(true, self.parameters.noise.foot_force)

    def gyro(self, true: Array) -> Array:
        return self._noisy(true + self.parameters.gyro_bias, self.parameters.noise.gyro)

    def accelerometer(self, true: Array) -> Array:
        own = self.parameters
        return self._noisy(true + own.accelerometer_bias, own.noise.accelerometer)

    def orientation(self, true: Array) -> Array:
        """Turned by a small random angle about each axis."""
        sigma = self.parameters.noise.attitude
        if not sigma:
            return true
        # A small step in any direction on the unit sphere is a rotation by twice its length.
        return unit(self._noisy(true, sigma / 2))

    def _noisy(self, values: Array, sigma: float, lever: Array | float = 1.0) -> Array:
        if not sigma:
            return values
        factor = self.parameters.noise_factor
        scale = sigma * factor[:, None] if factor.ndim else sigma * float(factor)
        return values + scale * lever * self._random.standard_normal(values.shape)


class SensorLag:
    """Delay and dropouts for samples that come each `period`, of one robot or of a batch.

    A delay between two samples is interpolated. In a dropout the last sample is repeated.
    """

    def __init__(
        self, parameters: Parameters, period: float, longest: float, random: np.random.Generator
    ):
        """No robot's `sensor_delay` may be more than `longest`."""
        self._parameters, self._period, self._random = parameters, period, random
        self._kept = math.ceil(longest / period) + 1
        self._per_outage, self._samples = max(1, round(OUTAGE / period)), 0
        self._fresh = np.ones(parameters.dropout.shape, bool)
        self._out = ~self._fresh
        self._past = self._last = np.zeros(0)

    def reset(self, robots: Any) -> None:
        """The next sample of these robots is their first."""
        self._fresh[robots] = True

    def __call__(self, *parts: Array) -> list[Array]:
        """What arrives now, given what the sensors have just measured."""
        own, sample = self._parameters, np.concatenate(parts, axis=-1)
        if not self._past.size:
            self._past = np.zeros((*sample.shape[:-1], self._kept, sample.shape[-1]))
            self._last = sample
        self._past[..., 1:, :] = self._past[..., :-1, :]
        self._past[..., 0, :] = sample
        self._past[self._fresh] = sample[self._fresh][..., None, :]
        age = own.sensor_delay[..., None, None] / self._period
        late = (np.maximum(1 - np.abs(age - np.arange(self._kept)), 0) @ self._past)[..., 0, :]
        if self._samples % self._per_outage == 0:
            self._out = np.asarray(self._random.random(own.dropout.shape) < own.dropout)
        self._samples += 1
        self._last = np.where((self._out & ~self._fresh)[..., None], self._last, late)
        self._fresh[...] = False
        return np.split(self._last, np.cumsum([part.shape[-1] for part in parts[:-1]]), axis=-1)


def unit(quaternion: Array) -> Array:
    return quaternion / np.sqrt(np.add.reduce(quaternion * quaternion, -1, keepdims=True))
