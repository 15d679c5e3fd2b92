"""The servos that a LEAP hand is built with, and SI units as their registers have them."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sim2real.hardware.dynamixel import registers as reg
from sim2real.robot.state import Array

LOOP = 0.001  # s. ROBOTIS does not publish the period of the servo's loop, so this is assumed.
MOST_GAIN = 16383


class Motor(NamedTuple):
    """In current-based position mode, a servo asks for P / 128 mA for each count of error, and for
    D / 16 mA for each count by which that changes in one turn of its loop.

    An XC330 measures the current of its supply, and not that in its motor. So `torque` is an
    estimate, and a blocked finger may press harder than it says.
    """

    name: str
    torque: float  # N·m for each mA: ROBOTIS's stall torque over its stall current, at 5 V
    most_current: int  # mA that the hand's makers allow

    @property
    def strength(self) -> float:
        """N·m, at that current."""
        return self.torque * self.most_current

    def current(self, torque: float) -> int:
        return min(math.floor(torque / self.torque), self.most_current)

    def p_gain(self, kp: float) -> int:
        return round(128 * kp * reg.COUNT / self.torque)

    def d_gain(self, kd: float) -> int:
        return round(16 * kd * reg.COUNT / LOOP / self.torque)


XC330 = 1240
MOTORS = {
    XC330: Motor("XC330-M288", 0.93 / 1800, 550),
    1200: Motor("XL330-M288", 0.52 / 1470, 350),  # of the Lite
}
"""By model number."""


def angles(tables: Iterable[reg.Table], register: reg.Register = reg.POSITION) -> Array:
    return (np.array([table[register] for table in tables]) - reg.FLAT) * reg.COUNT


def counts(positions: Array) -> list[int]:
    return [reg.FLAT + round(angle / reg.COUNT) for angle in positions.tolist()]
