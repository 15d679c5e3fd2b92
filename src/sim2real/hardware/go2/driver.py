"""A physical Go2, which is laid down before its own controller lets go."""

import numpy as np

from sim2real.errors import Refusal
from sim2real.hardware.unitree.driver import Unitree

LYING = 0.5  # rad from the rest pose, for a calf


class Go2(Unitree):
    def _prepare_release(self) -> None:
        try:
            self._switcher.lie_down()
        except Refusal:
            calves = ["calf" in name for name in self._profile.joints]
            if np.abs(self._positions - self._profile.keys.poses.rest)[calves].max() > LYING:
                raise
        self._sleep(0.5)
        if not self._settle(self._sleep, 6.0):
            raise Refusal("The robot does not come to rest. Lay it down with the remote first.")
