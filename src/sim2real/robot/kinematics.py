"""Where the feet are, and how they move with the joints."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sim2real.robot.description import Description
from sim2real.robot.state import Array

_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).reshape(9, 3)
"""Takes the flattened outer product of two vectors to their cross product."""

LONGEST_SERIES = 4  # joints in a leg, beyond which a series costs more than the chain of poses


@dataclass(frozen=True, slots=True)
class FootMotion:
    """In the base frame. Column k of a Jacobian belongs to joint `Legs.joints[foot, k]`."""

    positions: Array  # (feet, 3) m
    linear: Array  # (feet, 3, depth) m/rad
    angular: Array  # (feet, 3, depth)


class Linkage:
    """Serial chains of one length, as (..., depth, 4, 4) joint poses and (..., depth, 3) axes."""

    def __init__(self, poses: Array, axes: Array):
        # Rodrigues' formula: a joint's pose is fixed + sin(q) sine + (1 − cos(q)) versine.
        cross = np.zeros_like(poses)
        cross[..., :3, :3] = np.cross(np.eye(3), axes[..., None, :])
        self._fixed, self._sine, self._versine = poses, poses @ cross, poses @ cross @ cross
        self.axes = axes[..., None]

    def poses(self, angles: Array) -> Array:
        """(..., depth, 4, 4) of each link in the base frame, at (..., depth) angles."""
        angles = angles[..., None, None]
        poses = self._fixed + np.sin(angles) * self._sine + (1 - np.cos(angles)) * self._versine
        for k in range(1, poses.shape[-3]):
            poses[..., k, :, :] = poses[..., k - 1, :, :] @ poses[..., k, :, :]
        return poses


class Legs:
    """Forward kinematics of all legs at once. A short leg is padded with joints that do nothing."""

    def __init__(self, description: Description, joints: Sequence[str], feet: Sequence[str]):
        chains = [description.chain(foot) for foot in feet]
        shape = (len(feet), max(map(len, chains), default=0))
        self.joints = np.zeros(shape, dtype=np.intp)
        poses, axes = np.tile(np.eye(4), (*shape, 1, 1)), np.zeros((*shape, 3))
        for foot, chain in enumerate(chains):
            for k, joint in enumerate(chain):
                self.joints[foot, k] = joints.index(joint.name)
                poses[foot, k], axes[foot, k] = joint.pose, joint.axis
        self._linkage = Linkage(poses, axes)
        self._tips = np.array([description.frames[foot].pose[:, 3:] for foot in feet])

    def motion(self, joint_positions: Array) -> FootMotion:
        return self.at(joint_positions.take(self.joints))

    def at(self, angles: Array) -> FootMotion:
        """The motion at each leg's own (feet, depth) angles."""
        poses = self._linkage.poses(angles)
        positions = (poses[:, -1] @ self._tips)[:, :3, 0]
        axes = (poses[..., :3, :3] @ self._linkage.axes)[..., 0]
        arms = positions[:, None] - poses[..., :3, 3]
        outer = axes[..., None] * arms[..., None, :]
        linear = outer.reshape(-1, 9).dot(_CROSS).reshape(axes.shape)
        return FootMotion(positions, linear.transpose(0, 2, 1), axes.transpose(0, 2, 1))


class LegSeries(Legs):
    """The same kinematics to rounding, in a third of the time, for the control loop.

    Each position, axis and slope is linear in the sine and cosine of each joint. So it is exactly a
    sum of waves cos(k·q − π/4), with each entry of k one of −1, 0 and 1. Those are orthogonal on a
    grid of three angles a joint, where the Hartley transform gives their weights.
    """

    def __init__(self, description: Description, joints: Sequence[str], feet: Sequence[str]):
        super().__init__(description, joints, feet)
        self._depth = depth = self.joints.shape[1]
        if depth > LONGEST_SERIES:
            return
        orders = np.array(list(itertools.product((-1.0, 0.0, 1.0), repeat=depth)))
        grid, samples = orders * 2 * math.pi / 3, []
        for angles in grid:
            motion = super().at(np.broadcast_to(angles, self.joints.shape))
            parts = motion.positions[..., None], motion.linear, motion.angular
            samples.append(np.concatenate(parts, axis=2).reshape(len(feet), -1))
        self._orders = np.ascontiguousarray(orders.T)
        self._phases = np.full((len(feet), len(orders)), math.pi / 4)
        waves = np.cos(orders @ grid.T - math.pi / 4)
        self._weights = waves @ np.stack(samples, axis=1) * 2 / len(grid)

    def at(self, angles: Array) -> FootMotion:
        depth = self._depth
        if depth > LONGEST_SERIES:
            return super().at(angles)
        waves = np.cos(angles.dot(self._orders) - self._phases)
        table = (waves[:, None] @ self._weights).reshape(-1, 3, 1 + 2 * depth)
        return FootMotion(table[:, :, 0], table[:, :, 1 : 1 + depth], table[:, :, 1 + depth :])
