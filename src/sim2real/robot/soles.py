"""What the ground does to feet that have soles, from the torques of their legs."""

from typing import NamedTuple

import numpy as np

from sim2real.robot.kinematics import FootMotion
from sim2real.robot.profile import Profile
from sim2real.robot.state import GRAVITY, Array

SOLE = 0.1  # of the standing height: how far from a foot's centre the ground may press
LEVER = 0.008  # of the standing height: a shorter lever tells nothing of a force
HOISTED = 0.35  # share of the weight on the feet, below which a rope carries the robot


class Bearing(NamedTuple):
    """The share of the robot's weight that is on its feet. A straight leg hides what it carries."""

    least: float
    most: float


class Soles:
    """A sole can be pressed anywhere, so the ankle's torque tells a moment and not a force."""

    def __init__(self, profile: Profile):
        self._profile, height = profile, abs(profile.base_height(profile.keys.poses.stand))
        self._length, self._damping = SOLE * height, (LEVER * height) ** 2 * np.eye(6)
        self._weight = profile.description.mass * GRAVITY

    def wrenches(self, feet: FootMotion, torques: Array) -> Array:
        """(feet, 6) N and N·m in the base frame, which balance (feet, depth) torques."""
        slopes = self._slopes(feet)
        square = slopes @ slopes.transpose(0, 2, 1) + self._damping
        found: Array = -np.linalg.solve(square, slopes @ torques[..., None])[..., 0].astype(float)
        found[:, 3:] *= self._length
        return found

    def bearing(self, positions: Array, torques: Array) -> Bearing:
        """From (joints,) values, at rest or as means over a moment."""
        profile = self._profile
        feet, own = profile.legs.motion(positions), profile.outline.load(positions)
        slopes = self._slopes(feet)
        square = slopes @ slopes.transpose(0, 2, 1)
        hidden = 1 - np.linalg.solve(square + self._damping, square)[:, 2, 2]
        upward = self.wrenches(feet, (torques - own)[profile.legs.joints])[:, 2].sum()
        return Bearing(upward / self._weight, upward / self._weight + hidden.max())

    def _slopes(self, feet: FootMotion) -> Array:
        return np.concatenate([feet.linear, self._length * feet.angular], axis=1)
