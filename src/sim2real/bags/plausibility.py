"""Signs that a log is not what it claims: another sample rate, other units, another order."""

import numpy as np

from sim2real.bags.segment import Columns
from sim2real.robot.profile import Profile

WINDOW = 0.06  # s: long enough to average out a velocity's noise and lag, short against a stride
TOLERANCE = 1.2  # the factor by which positions and velocities may disagree
LEAST_CORRELATION = 0.7
LEAST_TRAVEL = 0.01  # rad in a window, as a root mean square
BEYOND_LIMIT = 0.2  # rad


class Plausibility:
    def __init__(self, profile: Profile):
        self._profile = profile
        self._moments = np.zeros((2, 2))  # of the travel by positions, and that by velocities
        self._windows = self._samples = 0
        self._outside = np.zeros(len(profile.joints), int)

    def add(self, samples: Columns, period: float, max_gap: float) -> None:
        positions, motors = samples["positions"], self._profile.motors
        lever, judged = self._profile.lever, ~self._profile.wheels  # A wheel's angle may wrap.
        self._samples += len(positions)
        beyond = np.maximum(motors.lower - positions, positions - motors.upper)
        self._outside += (beyond > BEYOND_LIMIT * lever).sum(axis=0)
        if "velocities" not in samples or not period:
            return
        size = max(1, round(WINDOW / period))
        end = (len(positions) - 1) // size * size + 1
        intervals, velocities = np.diff(samples["times"][:end]), samples["velocities"][:end]
        intervals[intervals > max_gap] = np.nan
        with np.errstate(invalid="ignore", over="ignore"):
            swept = (velocities[1:] + velocities[:-1]) / 2 * intervals[:, None]
            swept = swept.reshape(-1, size, positions.shape[1]).sum(axis=1)
            travel = np.array([np.diff(positions[:end:size], axis=0), swept]) / lever
        travel = travel[..., judged].reshape(2, -1)
        travel = travel[:, (np.abs(travel) < 1e3).all(axis=0)]
        self._moments += travel @ travel.T
        self._windows += travel.shape[1]

    def warnings(self, period: float) -> list[str]:
        found = []
        (moved, both), (_, swept) = self._moments
        if moved > self._windows * LEAST_TRAVEL**2:
            if both <= LEAST_CORRELATION * np.sqrt(moved * swept):
                found.append(
                    "The velocities do not describe how the positions change. Check that they "
                    "are filled in, and their joint order and signs."
                )
            # Noise pulls the two regressions apart, and the true ratio lies between them.
            elif both / swept > TOLERANCE or moved / both < 1 / TOLERANCE:
                ratio = np.sqrt(moved / swept)
                found.append(
                    f"Positions and velocities disagree about the sample rate: the times say "
                    f"{1 / period:.3g} Hz, but the joints move as if it were "
                    f"{1 / period / ratio:.3g} Hz. Check the times, and the velocities' unit."
                )
        joints = np.array(self._profile.joints)[self._outside > self._samples / 4]
        if len(joints):
            found.append(
                f"Positions are far outside the joint limits of {', '.join(joints)}. "
                "Check that they are in radians or metres, the joint order, and --robot."
            )
        return found
