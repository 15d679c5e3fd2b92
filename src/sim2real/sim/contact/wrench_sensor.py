"""A force sensor's errors, for one robot or for a batch with a leading (robots,) axis."""

import math

import numpy as np

from sim2real.robot.state import Array
from sim2real.sim.parameters import Parameters

LEVER = 0.03  # m: a moment's errors are those of the force, at this arm
JITTER = 0.001  # N, which even the nominal sensor has, or it would pass for frozen


class WrenchSensor:
    def __init__(self, parameters: Parameters, random: np.random.Generator):
        self._noise, self._random = parameters.noise, random
        self._scale = parameters.noise_factor[..., None] * np.repeat([1, LEVER], 3)
        self.bias = self._errors(self._noise.force_bias)

    def read(self, true: Array, seconds: float, samples: int = 1) -> Array:
        """The mean of so many samples, that long after the last reading."""
        self.bias = self.bias + self._errors(self._noise.force_drift * math.sqrt(seconds))
        sigma = max(self._noise.force, JITTER)
        return true + self.bias + self._errors(sigma / math.sqrt(samples))

    def _errors(self, sigma: float) -> Array:
        return sigma * self._scale * self._random.standard_normal(self._scale.shape)
