"""The sensor model that training and every engine share: offsets, biases and white noise."""

import numpy as np

from sim2real.robot.state import Array
from sim2real.sim.parameters import Parameters


class Sensors:
    """Spoils true values, for one robot or for a batch with a leading (robots,) axis."""

    def __init__(self, parameters: Parameters, random: np.random.Generator):
        self.parameters = parameters
        self._random = random

    def joint_positions(self, true: Array) -> Array:
        own = self.parameters
        return self._noisy(true + own.encoder_offset, own.noise.joint_position)

    def joint_velocities(self, true: Array) -> Array:
        return self._noisy(true, self.parameters.noise.joint_velocity)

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
        turned = self._noisy(true, sigma / 2)
        return turned / np.sqrt(np.sum(turned * turned, axis=-1, keepdims=True))

    def _noisy(self, values: Array, sigma: float) -> Array:
        return values + self._random.normal(0.0, sigma, values.shape) if sigma else values
