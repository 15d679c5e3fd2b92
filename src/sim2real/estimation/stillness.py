"""Finding the spells in which the robot does not move, since only those show the gyro's bias."""

import numpy as np

from sim2real.robot.state import Array

SPELL = 0.25  # s
JOINT_CHANGE = 0.003  # rad between the means of two spells
GYRO_CHANGE = 0.035  # rad/s
FORCE_CHANGE = 0.15  # m/s²


class Stillness:
    """Compares the means of consecutive spells, in which white noise has mostly cancelled."""

    def __init__(self, joints: int):
        self._limits = np.repeat([GYRO_CHANGE, FORCE_CHANGE, JOINT_CHANGE], [3, 3, joints])
        self._samples: list[tuple[Array, Array, Array]] = []
        self._seconds = 0.0
        self._last = np.full(6 + joints, np.nan)
        self.still = False

    def update(
        self, gyro: Array, force: Array, joints: Array, standing: bool, dt: float
    ) -> Array | None:
        """The mean gyro of a still spell that has just ended, if one has."""
        self._samples.append((gyro, force, joints))
        self._seconds += dt
        if self._seconds < SPELL:
            return None
        with np.errstate(all="ignore"):  # a broken encoder is simply not still
            parts = zip(*self._samples, strict=True)
            mean = np.concatenate([np.mean(part, axis=0) for part in parts])
            steady = np.abs(mean - self._last) < self._limits
        # Limp legs keep creeping beside a robot that lies, and do not move it.
        self.still = bool(steady.all() if standing else steady[:6].all())
        self._samples, self._seconds, self._last = [], 0.0, mean
        return mean[:3] if self.still else None
