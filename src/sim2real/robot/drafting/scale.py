"""The units in which legged robots of all sizes have similar figures (dynamic similarity)."""

import math
from dataclasses import dataclass

from sim2real.robot.description import Joint
from sim2real.robot.ratings import LONGEST_LEVER
from sim2real.robot.state import GRAVITY


@dataclass(frozen=True)
class Scale:
    mass: float  # kg
    length: float  # m, of a leg or an arm
    legs: int  # 0 on a fixed base

    @property
    def load(self) -> float:
        """N: the weight of a quadruped whose legs each carry as much as this robot's."""
        return self.mass * GRAVITY * 4 / (self.legs or 4)

    @property
    def torque(self) -> float:
        return self.load * self.length

    @property
    def time(self) -> float:
        return math.sqrt(self.length / GRAVITY)

    @property
    def speed(self) -> float:
        return self.length / self.time

    @property
    def damping(self) -> float:
        return self.torque * self.time

    @property
    def inertia(self) -> float:
        return self.torque * self.time**2


def lever(joint: Joint) -> float:
    """What one radian comes to, as in `JointRatings.lever`."""
    return min((joint.upper - joint.lower) / 2, LONGEST_LEVER) if joint.slides else 1.0
