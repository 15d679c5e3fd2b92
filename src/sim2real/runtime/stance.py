"""Standing on stairs and slopes, where the usual pose would tip a robot over."""

import math

import numpy as np

from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, RobotState

LEVEL = 0.15  # of the base's height above its lowest foot, by which another may be higher
SLOPING = math.radians(8)


class Footing:
    """The ground under a robot that has halted, by the lowest that each foot has been."""

    def __init__(self, profile: Profile):
        self._profile, self._heights = profile, np.full(len(profile.feet), np.inf)

    def add(self, state: RobotState) -> None:
        if self._profile.feet:
            feet = self._profile.legs.motion(state.joint_positions).positions
            heights = feet @ rotations.matrix(state.orientation)[2]
            self._heights = np.fmin(self._heights, heights)

    @property
    def level(self) -> bool:
        """The highest of more than two feet does not count: some policies hold one up."""
        heights = np.sort(self._heights)[: max(len(self._heights) - 1, 2)]
        return not (len(heights) and heights[-1] - heights[0] > LEVEL * abs(heights[0]))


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
