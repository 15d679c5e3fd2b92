"""Standing on stairs and slopes, where the usual pose would tip a robot over."""

import math

import numpy as np

from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, RobotState

LEVEL = 0.15  # of the base's height above its lowest foot, by which another may be higher
RELIEF = 0.25  # the same for the bulk of a scan's points, which are noisier
SLOPING = math.radians(8)


class Footing:
    """The ground about a halted robot, by the lowest that each foot has been, and by any scan.

    Four feet on one tread are level, but the standing pose would push two of them over its edge.
    """

    def __init__(self, profile: Profile):
        self._profile, self._heights = profile, np.full(len(profile.feet), np.inf)
        self._scan: Array | None = None

    def add(self, state: RobotState) -> None:
        self._scan = state.height_scan
        if self._profile.feet:
            feet = self._profile.legs.motion(state.joint_positions).positions
            heights = feet @ rotations.matrix(state.orientation)[2]
            self._heights = np.fmin(self._heights, heights)

    @property
    def level(self) -> bool:
        if not self._profile.feet:
            return True
        height = abs(self._heights.min())
        known = () if self._scan is None else self._scan[np.isfinite(self._scan)]
        relief = np.ptp(np.percentile(known, (10, 90))) if len(known) else 0
        return not (np.ptp(self._heights) > LEVEL * height or relief > RELIEF * height)


def plumb(profile: Profile, pose: Array, orientation: Array) -> Array:
    """That pose for a base that lies on a slope: its legs stand along gravity, and not askew."""
    if not (profile.feet and SLOPING < rotations.tilt(orientation) < math.pi / 2):
        return pose
    legs, pose = profile.legs, pose.copy()
    feet = legs.motion(pose).positions
    wanted = feet + feet[:, 2:] * (rotations.matrix(orientation)[2] - (0, 0, 1))
    for _ in range(4):  # Newton's method
        motion = legs.motion(pose)
        turns = np.linalg.pinv(motion.linear, 0.05) @ (wanted - motion.positions)[..., None]
        np.add.at(pose, legs.joints, turns[..., 0])
    return np.clip(pose, profile.allowed.lower, profile.allowed.upper)
