"""What a robot's joints can do, or may."""

from dataclasses import dataclass

import numpy as np

from sim2real.robot.state import Array, Mask

LONGEST_LEVER = 0.2  # m/rad


@dataclass(frozen=True)
class JointRatings:
    """Each (joints,), in the profile's order. A slide has m and N, and a wheel no stops."""

    lower: Array  # rad
    upper: Array  # rad
    torque: Array  # N·m
    speed: Array  # rad/s

    def lever(self, slides: Mask) -> Array:
        """(joints,) what a margin or a threshold of one radian comes to.

        A slide counts as a rack whose pinion turns by 2 rad from stop to stop, as most joints do.
        """
        return np.where(slides, np.minimum((self.upper - self.lower) / 2, LONGEST_LEVER), 1.0)
