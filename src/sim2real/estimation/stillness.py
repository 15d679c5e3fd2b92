"""Finding the spells in which the robot does not move, since only those show the gyro's bias."""

import math
from operator import add

from sim2real.robot.floats import Floats

SPELL = 0.25  # s
JOINT_CHANGE = 0.003  # rad between the means of two spells
GYRO_CHANGE = 0.035  # rad/s
FORCE_CHANGE = 0.15  # m/s²


class Stillness:
    """Compares the means of consecutive spells, in which white noise has mostly cancelled."""

    def __init__(self, levers: Floats):
        """Takes the profile's `lever`."""
        joints = [JOINT_CHANGE * lever for lever in levers]
        self._limits = [GYRO_CHANGE] * 3 + [FORCE_CHANGE] * 3 + joints
        self._sums = [0.0] * len(self._limits)
        self._samples, self._seconds = 0, 0.0
        self._last = [math.nan] * len(self._limits)
        self.still = False

    def update(
        self, gyro: Floats, force: Floats, joints: Floats, standing: bool, dt: float
    ) -> Floats | None:
        """The mean gyro of a still spell that has just ended, if one has."""
        self._sums = list(map(add, self._sums, (*gyro, *force, *joints)))
        self._samples += 1
        self._seconds += dt
        if self._seconds < SPELL:
            return None
        mean = [total / self._samples for total in self._sums]
        steady = [  # A broken encoder is simply not still.
            abs(now - last) < limit
            for now, last, limit in zip(mean, self._last, self._limits, strict=True)
        ]
        # Limp legs keep creeping beside a robot that lies, and do not move it.
        self.still = all(steady if standing else steady[:6])
        self._sums, self._samples, self._seconds, self._last = [0.0] * len(mean), 0, 0.0, mean
        return mean[:3] if self.still else None
