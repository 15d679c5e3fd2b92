"""Where the feet are, and how they move with the joints."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sim2real.robot.description import Description
from sim2real.robot.rotations import skew
from sim2real.robot.state import Array

_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).reshape(9, 3)
"""Takes the flattened outer product of two vectors to their cross product."""


@dataclass(frozen=True, slots=True)
class FootMotion:
    """In the base frame. Column k of a Jacobian belongs to joint `Legs.joints[foot, k]`."""

    positions: Array  # (feet, 3) m
    linear: Array  # (feet, 3, depth) m/rad
    angular: Array  # (feet, 3, depth)


class Legs:
    """Forward kinematics of all legs at once. A short leg is padded with joints that do nothing."""

    def __init__(self, description: Description, joints: Sequence[str], feet: Sequence[str]):
        chains = [description.chain(foot) for foot in feet]
        shape = (len(feet), max(map(len, chains), default=0))
        self.joints = np.zeros(shape, dtype=np.intp)
        self._axes = np.zeros((*shape, 3, 1))
        # Rodrigues' formula: a joint's pose is fixed + sin(q) sine + (1 − cos(q)) versine.
        self._fixed = np.tile(np.eye(4), (*shape, 1, 1))
        self._sine = np.zeros((*shape, 4, 4))
        self._versine = np.zeros((*shape, 4, 4))
        for foot, chain in enumerate(chains):
            for k, joint in enumerate(chain):
                cross = np.pad(skew(joint.axis), (0, 1))
                self.joints[foot, k] = joints.index(joint.name)
                self._axes[foot, k, :, 0] = joint.axis
                self._fixed[foot, k] = joint.pose
                self._sine[foot, k] = joint.pose @ cross
                self._versine[foot, k] = joint.pose @ cross @ cross
        self._tips = np.array([description.frames[foot].pose[:, 3:] for foot in feet])

    def motion(self, joint_positions: Array) -> FootMotion:
        angles = joint_positions[self.joints][..., None, None]
        poses = self._fixed + np.sin(angles) * self._sine + (1 - np.cos(angles)) * self._versine
        for k in range(1, poses.shape[1]):
            poses[:, k] = poses[:, k - 1] @ poses[:, k]
        positions = (poses[:, -1] @ self._tips)[:, :3, 0]
        axes = (poses[..., :3, :3] @ self._axes)[..., 0]
        arms = positions[:, None] - poses[..., :3, 3]
        outer = axes[..., None] * arms[..., None, :]
        linear = outer.reshape(-1, 9).dot(_CROSS).reshape(axes.shape)
        return FootMotion(positions, linear.transpose(0, 2, 1), axes.transpose(0, 2, 1))
