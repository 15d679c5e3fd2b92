"""The few rotations of the control loop, where a call to scipy would cost more than the rest."""

import math

import numpy as np
from numpy.typing import ArrayLike

from sim2real.robot import floats
from sim2real.robot.state import Array


def matrix(quaternion: Array) -> Array:
    """The (3, 3) rotation of one quaternion, which need not have unit length."""
    return np.array(floats.matrix(quaternion.tolist())).reshape(3, 3)


def quaternion(turn: Array) -> Array:
    """Of a (3, 3) rotation: the eigenvector of Bar-Itzhack (2000), which has no special cases."""
    twice = np.array([turn[2, 1] - turn[1, 2], turn[0, 2] - turn[2, 0], turn[1, 0] - turn[0, 1]])
    upper = turn + turn.T - turn.trace() * np.eye(3)
    return np.linalg.eigh(np.block([[upper, twice[:, None]], [twice, turn.trace()]]))[1][:, -1]


def pose(position: ArrayLike, orientation: Array) -> Array:
    """The (4, 4) pose at a (3,) position."""
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = matrix(orientation), position
    return result


def multiply(a: Array, b: Array) -> Array:
    """The quaternion whose matrix is `matrix(a) @ matrix(b)`."""
    return np.array(floats.multiply(a.tolist(), b.tolist()))


def from_rotation_vector(vector: Array) -> Array:
    """The quaternion that turns about `vector` by its length."""
    return np.array(floats.from_rotation_vector(*vector.tolist()))


def from_rpy(roll: float, pitch: float, yaw: float) -> Array:
    """The quaternion of a URDF's roll, pitch and yaw, which turn about fixed x, y and z."""
    x, y, z = (from_rotation_vector(turn) for turn in np.diag([roll, pitch, yaw]))
    return multiply(z, multiply(y, x))


def skew(vector: Array) -> Array:
    """The (3, 3) matrix for which `skew(a) @ b` is a × b."""
    x, y, z = vector.tolist()
    return np.array((0.0, -z, y, z, 0.0, -x, -y, x, 0.0)).reshape(3, 3)


def projected_gravity(orientation: Array) -> Array:
    """Straight down as a unit vector in the body frame: (..., 4) quaternions give (..., 3)."""
    if orientation.size == 4 and any(one := orientation.ravel().tolist()):
        up = floats.matrix(one)[6:]
        return np.array((-up[0], -up[1], -up[2]), ndmin=orientation.ndim)
    x, y, z, w = (orientation[..., i] for i in range(4))
    s = 2.0 / (x * x + y * y + z * z + w * w)
    return np.stack([s * (y * w - x * z), -s * (y * z + x * w), s * (x * x + y * y) - 1], axis=-1)


def heading(turn: Array) -> float:
    """The angle about the vertical of the x axis of a (3, 3) rotation or a (4, 4) pose."""
    return math.atan2(turn[1, 0], turn[0, 0])


def tilt(orientation: Array) -> float:
    """The angle in radians between the body's z axis and the vertical."""
    x, y, z, w = orientation.tolist()
    return 2 * math.atan2(math.hypot(x, y), math.hypot(z, w))
