"""What the motors' own reports of their torque say about delay and strength."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from sim2real.adapt.identification.trace import LONGEST_DELAY, TIMESTEP, Trace
from sim2real.adapt.identification.unknowns import Unknowns
from sim2real.robot.state import Array, Mask

TOLERANCE = 0.03  # of a torque that is worked out from a current
_FAITHFUL = 0.97  # correlation of a report with the command, below which it is ignored


@dataclass(frozen=True)
class Reported:
    """Only a starting point: a motor that has lost its magnets still reports all of its current."""

    delay: float
    strength: Array  # (joints,) reported torque ÷ commanded torque; NaN where they are unrelated

    def believed(self, unknowns: Unknowns) -> Unknowns:
        """With this as the prior of the strengths. The motion can still overrule it."""
        own, told = unknowns.entries["strength"], np.isfinite(self.strength)
        centre = np.clip(self.strength, own.lowest, own.highest)
        told &= TOLERANCE * centre < own.scale
        strength = own._replace(
            centre=np.where(told, centre, own.centre),
            scale=np.where(told, TOLERANCE * centre, own.scale),
        )
        return Unknowns(unknowns.entries | {"strength": strength})

    def contradicted(self, intervals: Array) -> Mask:
        """(joints,) whether the report is far outside the fitted strength's interval."""
        low, high = intervals.T
        return (self.strength < low * (1 - 3 * TOLERANCE)) | (
            self.strength > high * (1 + 3 * TOLERANCE)
        )


def reported(trace: Trace, usable: Mask) -> Reported | None:
    if trace.efforts is None:
        return None

    def band(values: Array, low: float, high: float) -> Array:
        sharp, blunt = (gaussian_filter1d(values, s / trace.period, axis=0) for s in (low, high))
        return (sharp - blunt)[usable]

    def agreement(ours: Array, theirs: Array) -> Array:
        squares = np.sum(ours**2, axis=0) * np.sum(theirs**2, axis=0)
        return np.sum(ours * theirs, axis=0) / np.sqrt(squares + 1e-30)

    def match(delay: float) -> float:
        return float(agreement(band(trace.torques(delay), 0.004, 0.03), quick).mean())

    quick = band(trace.efforts, 0.004, 0.03)
    rough = max(np.arange(0.005, LONGEST_DELAY, 0.01), key=match)
    delay = max(rough + TIMESTEP * np.arange(-2, 3), key=match)
    ours, theirs = band(trace.torques(delay), 0.03, 1), band(trace.efforts, 0.03, 1)
    faithful = agreement(ours, theirs) > _FAITHFUL
    if not faithful.any():
        return None
    # Both are noisy, so neither is regressed on the other.
    ratio = np.sqrt(np.sum(theirs**2, axis=0) / (np.sum(ours**2, axis=0) + 1e-30))
    return Reported(max(delay - TIMESTEP, 0.0), np.where(faithful, ratio, np.nan))
