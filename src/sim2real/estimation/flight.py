"""The estimate of a robot that flies, whose `odom` is the frame of its motion capture."""

import numpy as np

from sim2real.estimation.estimator import Estimate, Estimator
from sim2real.robot.flight.fusion import Fusion
from sim2real.robot.profile import Profile
from sim2real.robot.state import Reading

_SPREADS = np.repeat([0.003, 0.01, 0.02, 0.02], 3)  # m, rad, m/s and rad/s, with fresh poses
_DRIFTS = np.repeat([0.15, 0.02, 0.3, 0], 3)  # by which each grows in a second without one


class FlightEstimator:
    def __init__(self, profile: Profile):
        self._fusion = Fusion(profile)

    def update(self, reading: Reading) -> Estimate | None:
        (fusion := self._fusion).update(reading)
        if not (motion := fusion.motion):
            return None
        spreads = _SPREADS + _DRIFTS * fusion.blind
        own = motion.position, fusion.orientation, motion.to_base(motion.velocity), motion.rates
        return Estimate(reading.stamp, *own, np.zeros(0, bool), lambda: np.diag(spreads**2))


def estimator_for(profile: Profile) -> Estimator | FlightEstimator:
    return FlightEstimator(profile) if profile.rotors else Estimator(profile)
