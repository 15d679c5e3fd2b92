"""A physical G1, which must hang before its own controller lets go."""

import numpy as np

from sim2real.errors import Refusal
from sim2real.hardware.unitree.driver import Unitree
from sim2real.robot.soles import HOISTED, Soles

SAMPLES, SPACING = 25, 0.02  # s


class G1(Unitree):
    def _prepare_release(self) -> None:
        """Only a load that shows counts: limp legs hang straight, and hide any."""
        soles, shares = Soles(self._profile), []
        for _ in range(SAMPLES):
            self._sleep(SPACING)
            if (reading := self._reading) and reading.joint_efforts is not None:
                shares.append(soles.bearing(reading.joint_positions, reading.joint_efforts).least)
        fresh = self._clock() - self._state_time < self._profile.keys.hazards.state_timeout
        if not (fresh and np.mean(shares) < HOISTED):
            raise Refusal(
                "The G1 may be standing under its built-in controller, and would drop if that "
                "were released. Hoist it until its feet are off the floor."
            )
