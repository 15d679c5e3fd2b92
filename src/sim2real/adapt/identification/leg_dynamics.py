"""The legs' inverse dynamics by Newton and Euler, for every sample of a log at once.

Vectors are in the base frame with their three components first, which numpy is quickest with.
Gravity enters as the accelerometer feels it: as an upward acceleration of the base.
"""

from dataclasses import dataclass

import numpy as np

from sim2real.robot.description import Joint
from sim2real.robot.profile import Profile
from sim2real.robot.rotations import skew
from sim2real.robot.state import Array


@dataclass(frozen=True)
class Motion:
    """Of a frame's origin; each (3, n)."""

    acceleration: Array
    angular_velocity: Array
    angular_acceleration: Array

    def at(self, arm: Array) -> Array:
        """The acceleration of a point that is fixed in the frame."""
        spin = self.angular_velocity
        return (
            self.acceleration
            + cross(self.angular_acceleration, arm)
            + cross(spin, cross(spin, arm))
        )

    def wrench(self, mass: float, centre: Array, tensor: Array, turn: Array | None = None) -> Array:
        """(6, n) force, and moment about the centre, that move a body so. `turn` is (3, 3, n)."""
        rates = self.angular_acceleration, self.angular_velocity
        if turn is None:
            change, momentum = (tensor @ rate for rate in rates)
        else:
            change, momentum = (
                _turned(turn, tensor @ _turned(turn.swapaxes(0, 1), r)) for r in rates
            )
        return np.concatenate([mass * self.at(centre), change + cross(rates[1], momentum)])


@dataclass(frozen=True)
class Leg:
    """What moving one leg takes if its foot touches nothing."""

    torques: Array  # (joints, n) N·m, without the joints' own losses
    wrench: Array  # (6, n) force, and moment about the base's origin
    sole: Array  # (3, n) m, the foot's lowest point
    jacobian: Array  # (joints, 3, n) m/rad, of that point


def cross(a: Array, b: Array) -> Array:
    return np.array(
        [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
    )


def about_origin(wrench: Array, point: Array) -> Array:
    return np.concatenate([wrench[:3], wrench[3:] + cross(point, wrench[:3])])


def next_link(
    origin: Array, turn: Array, motion: Motion, joint: Joint, state: Array
) -> tuple[Array, Array, Motion]:
    """The same of the link beyond a joint with this (3, n) position, velocity and acceleration."""
    (q, dq, ddq), arm = state, joint.pose[:3, 3] @ turn
    turn, about = joint.pose[:3, :3].T @ turn, skew(joint.axis)
    turn = turn + np.sin(q) * (about.T @ turn) + (1 - np.cos(q)) * (about @ about @ turn)
    axis, spin = joint.axis @ turn, motion.angular_velocity
    turning = motion.angular_acceleration + axis * ddq + cross(spin, axis) * dq
    return origin + arm, turn, Motion(motion.at(arm), spin + axis * dq, turning)


def leg_dynamics(profile: Profile, foot: str, base: Motion, up: Array, joints: Array) -> Leg:
    """`joints` is (3, joints, n): this leg's positions, velocities and accelerations."""
    description = profile.description
    inertias = {body.joint.name: body.inertia for body in description.bodies if body.joint}
    turn: Array = np.eye(3)[..., None]
    origin, motion, links = np.zeros((3, 1)), base, []
    for joint, state in zip(description.chain(foot), joints.swapaxes(0, 1), strict=True):
        origin, turn, motion = next_link(origin, turn, motion, joint, state)
        axis = joint.axis @ turn
        own = inertias[joint.name]
        centre = own.centre @ turn
        wrench = about_origin(motion.wrench(own.mass, centre, own.tensor, turn), origin + centre)
        links.append((origin, axis, wrench))
    tip = description.frames[foot].pose[:3, 3] @ turn
    sole = origin + tip - profile.keys.feet.radius * up
    total: Array = np.zeros((6, 1))
    torques, jacobian = [], []
    for origin, axis, wrench in reversed(links):
        total = total + wrench
        torques.append(np.sum(axis * (total[3:] - cross(origin, total[:3])), axis=0))
        jacobian.append(cross(axis, sole - origin))
    return Leg(np.array(torques[::-1]), total, sole, np.array(jacobian[::-1]))


def _turned(turn: Array, vectors: Array) -> Array:
    return np.einsum("ijn,jn->in", turn, vectors)
