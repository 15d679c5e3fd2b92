"""How the base leaned, and which feet were down."""

import numpy as np

from sim2real.bags.segment import Columns
from sim2real.estimation.contact import Contacts
from sim2real.evaluate.bag_report.traces import Traces
from sim2real.evaluate.report.gait import roll_and_pitch, stances
from sim2real.robot import rotations
from sim2real.robot.kinematics import LegSeries
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, Reading

CONTACT_PERIOD = 0.02  # s
MOST_STANCES = 15_000  # of a foot: two hours of trotting


class Gait:
    def __init__(self, profile: Profile):
        self._profile = profile
        self.attitude = Traces(2)  # roll and pitch, rad
        self.stances = [np.zeros((0, 2)) for _ in profile.feet]  # (n, 2) s, for each foot
        self.felt = False  # whether the log has torques or foot forces to tell contact from
        if profile.feet:
            self._legs = LegSeries(profile.description, profile.joints, profile.feet)
            self._contacts = Contacts(profile)

    def add(self, samples: Columns, max_gap: float) -> None:
        if not self._profile.has_imu:
            return
        gravity = np.full((len(samples["times"]), 3), np.nan)
        if "odometry" in samples:
            gravity = rotations.projected_gravity(samples["odometry"][:, 3:7])
        if "imu_orientations" in samples:
            mount = rotations.matrix(self._profile.imu_orientation)
            sensed = rotations.projected_gravity(samples["imu_orientations"]) @ mount.T
            gravity = np.where(np.isfinite(sensed), sensed, gravity)
        self.attitude.add(samples["times"], roll_and_pitch(gravity))
        if self._profile.feet:
            self._feel(samples, np.where(np.isfinite(gravity), -gravity, (0, 0, 1)), max_gap)

    def _feel(self, samples: Columns, up: Array, max_gap: float) -> None:
        """As the estimator does, since a foot's sensor has an offset and a scale of its own."""
        # Some drivers fill in zeros.
        loads = {name: samples.get(name) for name in ("efforts", "foot_forces")}
        efforts, forces = (
            v if v is not None and np.nan_to_num(v).any() else None for v in loads.values()
        )
        if efforts is None and forces is None:
            return
        self.felt = True
        _, rows = np.unique((samples["times"] + 1e-6) // CONTACT_PERIOD, return_index=True)
        times, down = samples["times"][rows], np.zeros((len(rows), len(self.stances)), bool)
        angles = np.nan_to_num(samples["positions"], posinf=0, neginf=0)
        for index, row in enumerate(rows):
            own = (None if values is None else values[row] for values in (efforts, forces))
            reading = Reading(0, angles[row], angles[row], None, *own)
            feet = self._legs.motion(angles[row])
            self._contacts.update(reading, feet, up[row].tolist(), CONTACT_PERIOD)
            down[index] = self._contacts.seconds
        down[np.diff(times, append=times[-1]) > max_gap + CONTACT_PERIOD] = False
        for foot, before in enumerate(self.stances):
            new = stances(times, down[:, foot])
            if len(before) and down[0, foot] and times[0] - before[-1, 1] < 1.5 * CONTACT_PERIOD:
                new[0, 0], before = before[-1, 0], before[:-1]  # It goes on from the last block.
            self.stances[foot] = _fewer(np.concatenate([before, new]))


def _fewer(spans: Array) -> Array:
    """Without the shortest swings, if there are too many."""
    if len(spans) <= MOST_STANCES:
        return spans
    kept = np.sort(np.argsort(spans[1:, 0] - spans[:-1, 1])[1 - MOST_STANCES :])
    return np.column_stack([spans[np.append(0, kept + 1), 0], spans[np.append(kept, -1), 1]])
