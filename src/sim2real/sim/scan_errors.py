"""How a map of the ground is wrong, in training and in the engines (after Miki et al., 2022)."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from sim2real.robot.state import Array
from sim2real.robot.units import METRES, RADIANS, within
from sim2real.schema import Section

MAP_PERIOD = 0.1  # s between a mapper's updates
DRIFT_SECONDS = 3.0  # in which a drift forgets its past
OUTLIER = 0.1  # m, at most

Length = Annotated[float, within(0, 0.5, METRES)]
Rare = Annotated[float, Field(ge=0, le=0.5)]


class ScanErrors(Section):
    """The worst mapper. Each robot's has its own random share of each error."""

    noise: Length = 0.02  # the standard deviation of each height
    drift: Length = 0.03  # that of the whole map's slow shift along the ground
    height_drift: Length = 0.02  # and upwards
    tilt: Annotated[float, within(0, 0.2, RADIANS)] = 0.02  # that of its slow tilt
    holes: Rare = 0.2  # the share of the points that have no height
    patch: Length = 0.2  # the radius of one larger hole
    outliers: Rare = 0.01  # the share that is off by up to OUTLIER


class MapErrors:
    """Those of a batch of robots, at (points, 2) places about each base."""

    def __init__(self, worst: ScanErrors, places: Array, robots: int, random: np.random.Generator):
        self._places, self._random = places, random
        slow = [worst.drift, worst.drift, worst.tilt, worst.tilt, worst.height_drift]
        self._worst = np.array([*slow, worst.noise, worst.holes, worst.patch, worst.outliers])
        self._plane = np.vstack([places.T, np.ones(len(places))])
        self._sizes = np.zeros((robots, len(self._worst)))
        self._drifts = random.standard_normal((robots, len(slow)))
        self.shift = np.zeros((robots, 2))
        """m from where a height is said to be to where it was measured, along the world's axes."""
        self.heights = np.zeros((robots, len(places)))
        """m to add to each height, or NaN for a hole. Some point always has a height."""
        self.draw(np.arange(robots))

    def draw(self, robots: np.ndarray) -> None:
        """Give these robots other mappers, from the next update on."""
        self._sizes[robots] = self._worst * self._random.random((len(robots), len(self._worst)))

    def update(self, robots: Any = slice(None)) -> None:
        """Call it each MAP_PERIOD."""
        random, sizes, kept = (
            self._random,
            self._sizes[robots],
            math.exp(-MAP_PERIOD / DRIFT_SECONDS),
        )
        drifts = kept * self._drifts[robots]
        drifts += math.sqrt(1 - kept**2) * random.standard_normal(drifts.shape)
        self._drifts[robots] = drifts
        slow, (noise, holes, patch, outliers) = drifts * sizes[:, :5], sizes.T[5:, :, None]
        shape = len(sizes), len(self._places)
        heights = slow[:, 2:] @ self._plane + noise * random.standard_normal(shape, np.float32)
        luck = random.random(shape, np.float32)
        wild = luck > 1 - outliers
        heights[wild] += random.uniform(-OUTLIER, OUTLIER, np.count_nonzero(wild))
        x, y = self._places.T
        centres = random.integers(len(x), size=(len(sizes), 1))
        unseen = (luck < holes) | ((x - x[centres]) ** 2 + (y - y[centres]) ** 2 < patch**2)
        heights[unseen & ~unseen.all(axis=1, keepdims=True)] = np.nan
        self.shift[robots], self.heights[robots] = slow[:, :2], heights
