"""A physical G1, which must hang before its own controller lets go."""

import numpy as np

from sim2real.errors import Refusal
from sim2real.hardware.unitree.driver import Unitree
from sim2real.robot.soles import HOISTED, Soles

SAMPLES, SPACING = 25, 0.02  # s
LIMP = 0.01  # of each motor's peak torque


class G1(Unitree):
    def _prepare_release(self) -> None:
        """Straight legs hide a load, so they count as hanging only if they are limp too."""
        profile, soles, bearings, efforts = self._profile, Soles(self._profile), [], []
        for _ in range(SAMPLES):
            self._sleep(SPACING)
            if (reading := self._reading) and reading.joint_efforts is not None:
                bearings.append(soles.bearing(reading.joint_positions, reading.joint_efforts))
                efforts.append(reading.joint_efforts / profile.motors.torque)
        if efforts and self._clock() - self._state_time < profile.keys.hazards.state_timeout:
            limp = np.abs(np.mean(efforts, axis=0)[profile.legs.joints]).max() < LIMP
            if limp or np.mean([each.most for each in bearings]) < HOISTED:
                return
        raise Refusal(
            "The G1 may be standing under its built-in controller, and would drop if that were "
            "released. Hoist it until its feet are off the floor, and set it to damping."
        )
