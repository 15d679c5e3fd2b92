"""Where the feet are, and how they move with the joints."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sim2real.robot.description import Description, Joint
from sim2real.robot.state import Array, Mask

_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).reshape(9, 3)
"""Takes the flattened outer product of two vectors to their cross product."""

LONGEST_SERIES = 4  # joints in a leg, beyond which a series costs more than the chain of poses


@dataclass(frozen=True, slots=True)
class FootMotion:
    """In the base frame. Column k of a Jacobian belongs to joint `Legs.joints[foot, k]`."""

    positions: Array  # (feet, 3) m
    linear: Array  # (feet, 3, depth) m/rad
    angular: Array  # (feet, 3, depth)

    def without_wheels(self, torques: Array, wheels: Mask) -> Array:
        """The part of (feet, depth) torques that forces at the feet's centres explain.

        A wheel's motor pushes off its leg, and so its torque loads each joint that is parallel.
        """
        moments = self.angular @ np.where(wheels, torques, 0)[..., None]
        return torques - (self.angular * moments).sum(axis=1)


class Linkage:
    """Serial chains, (..., depth) joints in all. Those that are None do nothing."""

    def __init__(self, joints: Sequence[Joint | None], shape: tuple[int, ...]):
        poses = np.reshape([j.pose if j else np.eye(4) for j in joints], (*shape, 4, 4))
        axes = np.reshape([j.axis if j else np.zeros(3) for j in joints], (*shape, 3))
        self.slides = np.array([bool(j and j.slides) for j in joints], bool).reshape(*shape, 1)
        # Rodrigues' formula: a joint's pose is fixed + sin(q) sine + (1 − cos(q)) versine.
        cross, shift = np.zeros((2, *poses.shape))
        cross[..., :3, :3] = np.cross(np.eye(3), (axes * ~self.slides)[..., None, :])
        shift[..., :3, 3] = axes * self.slides
        self._shift = poses @ shift if self.slides.any() else None
        self._fixed, self._sine, self._versine = poses, poses @ cross, poses @ cross @ cross
        self._axes = axes[..., None]

    def poses(self, angles: Array) -> Array:
        """(..., depth, 4, 4) of each link in the base frame, at (..., depth) angles."""
        angles = angles[..., None, None]
        poses = self._fixed + np.sin(angles) * self._sine + (1 - np.cos(angles)) * self._versine
        if self._shift is not None:
            poses += angles * self._shift
        for k in range(1, poses.shape[-3]):
            poses[..., k, :, :] = poses[..., k - 1, :, :] @ poses[..., k, :, :]
        return poses

    def slopes(self, poses: Array, point: Array) -> tuple[Array, Array]:
        """(..., depth, 3) how the joints move a (..., 3) point of the last link, and turn it."""
        axes = (poses[..., :3, :3] @ self._axes)[..., 0]
        arms = point[..., None, :] - poses[..., :3, 3]
        outer = axes[..., None] * arms[..., None, :]
        linear = outer.reshape(-1, 9).dot(_CROSS).reshape(axes.shape)
        if self._shift is None:
            return linear, axes
        return np.where(self.slides, axes, linear), axes * ~self.slides


class Legs:
    """Forward kinematics of all legs at once. A short leg is padded with joints that do nothing."""

    def __init__(self, description: Description, joints: Sequence[str], feet: Sequence[str]):
        chains = [description.chain(foot) for foot in feet]
        shape = (len(feet), max(map(len, chains), default=0))
        self.joints = np.zeros(shape, dtype=np.intp)
        padded: list[Joint | None] = []
        for foot, chain in enumerate(chains):
            self.joints[foot, : len(chain)] = [joints.index(joint.name) for joint in chain]
            padded += [*chain, *[None] * (shape[1] - len(chain))]
        self._linkage = Linkage(padded, shape)
        self._tips = np.array([description.frames[foot].pose[:, 3:] for foot in feet])

    def motion(self, joint_positions: Array) -> FootMotion:
        return self.at(joint_positions.take(self.joints))

    def at(self, angles: Array) -> FootMotion:
        """The motion at each leg's own (feet, depth) angles."""
        poses = self._linkage.poses(angles)
        positions = (poses[:, -1] @ self._tips)[:, :3, 0]
        linear, angular = self._linkage.slopes(poses, positions)
        return FootMotion(positions, linear.transpose(0, 2, 1), angular.transpose(0, 2, 1))


class LegSeries(Legs):
    """The same kinematics to rounding, in a third of the time, for the control loop.

    Each position, axis and slope is linear in the sine and cosine of each joint. So it is exactly a
    sum of waves cos(k·q − π/4), with each entry of k one of −1, 0 and 1. Those are orthogonal on a
    grid of three angles a joint, where the Hartley transform gives their weights.
    A slide makes no wave.
    """

    def __init__(self, description: Description, joints: Sequence[str], feet: Sequence[str]):
        super().__init__(description, joints, feet)
        self._depth = depth = self.joints.shape[1]
        self._chained = depth > LONGEST_SERIES or self._linkage.slides.any()
        if self._chained:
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
        if self._chained:
            return super().at(angles)
        waves = np.cos(angles.dot(self._orders) - self._phases)
        table = (waves[:, None] @ self._weights).reshape(-1, 3, 1 + 2 * depth)
        return FootMotion(table[:, :, 0], table[:, :, 1 : 1 + depth], table[:, :, 1 + depth :])
