"""The few rotations of the control loop, where a call to scipy would cost more than the rest."""

import math

import numpy as np

from sim2real.robot.state import Array


def matrix(quaternion: Array) -> Array:
    """The (3, 3) rotation of one quaternion, which need not have unit length."""
    x, y, z, w = quaternion.tolist()
    s = 2.0 / (x * x + y * y + z * z + w * w)
    return np.array(
        [
            [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)],
            [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)],
            [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)],
        ]
    )


def multiply(a: Array, b: Array) -> Array:
    """The quaternion whose matrix is `matrix(a) @ matrix(b)`."""
    ax, ay, az, aw = a.tolist()
    bx, by, bz, bw = b.tolist()
    return np.array(
        [
            aw * bx + ax * bw + ay * bz - az * by,
            aw * by - ax * bz + ay * bw + az * bx,
            aw * bz + ax * by - ay * bx + az * bw,
            aw * bw - ax * bx - ay * by - az * bz,
        ]
    )


def from_rotation_vector(vector: Array) -> Array:
    """The quaternion that turns about `vector` by its length."""
    x, y, z = vector.tolist()
    angle = math.sqrt(x * x + y * y + z * z)
    s = math.sin(angle / 2) / angle if angle > 1e-12 else 0.5
    return np.array([s * x, s * y, s * z, math.cos(angle / 2)])


def from_rpy(roll: float, pitch: float, yaw: float) -> Array:
    """The quaternion of a URDF's roll, pitch and yaw, which turn about fixed x, y and z."""
    x, y, z = (from_rotation_vector(turn) for turn in np.diag([roll, pitch, yaw]))
    return multiply(z, multiply(y, x))


def skew(vector: Array) -> Array:
    """The (3, 3) matrix for which `skew(a) @ b` is a × b."""
    x, y, z = vector.tolist()
    return np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])


def projected_gravity(orientation: Array) -> Array:
    """Straight down as a unit vector in the body frame: (..., 4) quaternions give (..., 3)."""
    x, y, z, w = (orientation[..., i] for i in range(4))
    s = 2.0 / (x * x + y * y + z * z + w * w)
    return np.stack([s * (y * w - x * z), -s * (y * z + x * w), s * (x * x + y * y) - 1], axis=-1)


def tilt(orientation: Array) -> float:
    """The angle in radians between the body's z axis and the vertical."""
    x, y, z, w = orientation.tolist()
    return 2 * math.atan2(math.hypot(x, y), math.hypot(z, w))
