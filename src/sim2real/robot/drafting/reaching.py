"""Inverse kinematics of one leg, whose foot moves straight up and down."""

import itertools

import numpy as np

from sim2real.robot.description import Description, Joint
from sim2real.robot.drafting.legs import Leg
from sim2real.robot.drafting.scale import lever
from sim2real.robot.kinematics import Legs
from sim2real.robot.state import Array

Pose = dict[str, float]  # rad or m, by joint

STAND_MARGIN = 0.1  # rad from a stop
_REACHED = 1e-4  # m


class LegSolver:
    def __init__(self, description: Description, leg: Leg, foot: str):
        chain, joints = [joint.name for joint in description.chain(foot)], description.joints
        self.names, self.joints = leg.joints, [joints[name] for name in leg.joints]
        self._description, self._foot, self.has_ankle = description, foot, leg.has_ankle
        self._kinematics = Legs(description, chain, [foot])
        self._own = np.eye(len(chain))[:, [chain.index(name) for name in leg.joints]]
        self._levers = np.array([lever(joint) for joint in self.joints])
        zero = np.zeros(len(self.names))
        axes, points = self._motion(zero)[2].T, self._points(zero)
        self._level = self._turn(zero)
        self.heeded = np.ones(6 if leg.has_ankle else 3)
        """How much the foot's x, y and z count, and its roll, pitch and yaw."""
        sprawls = abs(axes[0, 2]) > 0.9 and not self.has_ankle
        self._pitching = np.abs(axes[:, 2]) < 0.5 if sprawls else np.abs(axes[:, 1]) > 0.7
        hip = int(self._pitching.argmax())
        if sprawls:  # like an insect: the foot is below the knee
            self._above = np.array([*points[-2, :2], points[hip, 2]])
            segments = np.linalg.norm(np.diff(points[hip:], axis=0), axis=1)
            self.length, self.drop = float(segments.sum()), float(segments[-1])
        else:
            self._above = np.array([points[hip, 0], points[-1, 1], points[hip, 2]])
            self.length = float(np.linalg.norm(np.diff(points[hip:, ::2], axis=0), axis=1).sum())
            self.drop = self.length

    def angles(self, pose: Pose) -> Array:
        return np.array([pose[name] for name in self.names])

    def adopt(self, pose: Pose) -> float:
        """Keep the foot over the spot that it has in a pose. Gives its depth there."""
        foot = self._points(self.angles(pose))[-1]
        self._above[:2] = foot[:2]
        return float(self._above[2] - foot[2])

    def shift(self, forward: float) -> None:
        self._above[0] += forward

    def stand(self, depth: float) -> Array | None:
        """Of the ways to reach that far down, the least turned, with the knee bent as is usual."""
        signs = itertools.product((-0.8, 0.8), repeat=2)
        starts = [
            np.resize(pair, len(self.names)) * self._pitching * self._levers for pair in signs
        ]
        found = [q for q in (self.reach(depth, s, STAND_MARGIN) for s in starts) if q is not None]

        def awkwardness(angles: Array) -> float:
            knee_forward = self._points(angles)[:-1, 0].max() > self._above[0] + 0.1 * self.length
            if not self.has_ankle:
                knee_forward = self._points(angles)[-2, 0] > self._above[0] + _REACHED
            return float(np.linalg.norm(angles)) + 0.5 * (knee_forward != self.has_ankle)

        return min(found, key=awkwardness, default=None)

    def reach(self, depth: float, angles: Array, margin: float) -> Array | None:
        """Damped least squares from `angles`, within the limits. A flat foot stays level."""
        target = self._above - (0, 0, depth)
        low, high = np.transpose([room(joint, margin) for joint in self.joints])
        for _ in range(60):
            angles = np.clip(angles, low, high)
            position, jacobian, angular = self._motion(angles)
            error = target - position
            if self.has_ankle:
                turn = self._turn(angles) @ self._level.T
                tilt = (turn - turn.T)[(2, 0, 1), (1, 2, 0)] / 2
                error, jacobian = (
                    np.append(error, -self.length * tilt),
                    np.vstack([jacobian, self.length * angular]),
                )
            error, jacobian = self.heeded * error, self.heeded[:, None] * jacobian
            if np.linalg.norm(error) < _REACHED:
                return angles
            damping = (0.02 * self.length) ** 2 * np.eye(len(angles))
            step = np.linalg.solve(jacobian.T @ jacobian + damping, jacobian.T @ error)
            angles = angles + step / max(1.0, 2 * np.abs(step).max())
        return None

    def _motion(self, angles: Array) -> tuple[Array, Array, Array]:
        """The foot's position and its two Jacobians, with a spine and a wheel at zero."""
        motion = self._kinematics.motion(self._own @ angles)
        return motion.positions[0], motion.linear[0] @ self._own, motion.angular[0] @ self._own

    def _turn(self, angles: Array) -> Array:
        """(3, 3) of the last body."""
        poses = self._description.poses(dict(zip(self.names, angles, strict=True)))
        return poses[self._description.frames[self._foot].body][:3, :3]

    def _points(self, angles: Array) -> Array:
        """(joints + 1, 3): each joint, then the foot, in the base frame."""
        poses = self._description.poses(dict(zip(self.names, angles, strict=True)))
        bodies = zip(self._description.bodies, poses, strict=True)
        points = [
            pose[:3, 3] for body, pose in bodies if body.joint and body.joint.name in self.names
        ]
        frame = self._description.frames[self._foot]
        return np.array([*points, (poses[frame.body] @ frame.pose)[:3, 3]])


def room(joint: Joint, margin: float) -> tuple[float, float]:
    margin = min(margin * lever(joint), (joint.upper - joint.lower) / 2)
    return joint.lower + margin, joint.upper - margin
