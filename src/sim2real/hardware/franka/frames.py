"""Between Franka's frames and the profile's hand. They meet at the flange."""

from collections.abc import Sequence

import numpy as np

from sim2real.hardware.franka import fci
from sim2real.robot.contact.spring import offset, sizes
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array

TOLERANCE = (0.005, 0.02)  # m and rad, for the calibration that each arm gets at the factory


def matrix(columns: Sequence[float]) -> Array:
    """(4, 4), from libfranka's 16 numbers."""
    return np.reshape(columns, (4, 4)).T


def carrier(pose: Array) -> Array:
    """(6, 6): takes a wrench at a frame and along its axes to the frame in which it has `pose`."""
    turn, (x, y, z) = pose[:3, :3], pose[:3, 3].tolist()
    carry = np.zeros((6, 6))
    carry[:3, :3] = carry[3:, 3:] = turn
    carry[3:, :3] = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]) @ turn
    return carry


class Flange:
    def __init__(self, profile: Profile):
        assert profile.hand
        self._hand, pose = profile.hand, profile.keys.poses.stand
        self._in_link = np.eye(4)
        self._in_link[2, 3] = fci.FLANGE
        self.in_hand: Array = np.linalg.inv(self._hand.pose(pose)) @ self.pose(pose)
        """(4, 4), its pose in the frame of the profile's hand."""

    def pose(self, q: Array) -> Array:
        """(4, 4) in the base frame, by the profile."""
        return np.asarray(self._hand.link_poses(q)[-1] @ self._in_link)

    def felt(self, exerted: Sequence[float], frame: Array) -> Array:
        """A `Reading.wrench`, from `K_F_ext_hat_K` and the pose of that K frame on the flange.

        libfranka counts as positive what the robot exerts, and a reading what is exerted on it.
        """
        return np.asarray(-carrier(self.in_hand @ frame) @ exerted)

    def mismatch(self, q: Array, reported: Array) -> Array:
        """(2,) m and rad by which the robot has its flange elsewhere than the profile does."""
        return sizes(offset(reported, self.pose(q)))
