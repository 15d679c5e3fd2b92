"""A sighting: all that a teacher is told of the object, and that a student must see of it.

It is (..., 6). Its position is in the frame of the profile's camera, which a real one is a little
off: a student makes up for that by where the jaws appear.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from sim2real.robot.description import Shape
from sim2real.robot.state import Array
from sim2real.tasks.tabletop.grasp import symmetry

POSITION = slice(0, 3)  # m
TURN = slice(3, 5)  # sine and cosine of its yaw from the jaws, times its symmetry; zero if round
IN_VIEW = slice(5, 6)  # from 0 to 1
SIZE = 6
NEAREST = 0.01  # m in front of the camera


def in_frame(pose: Array, points: Array) -> Array:
    """(..., 3) points of the base frame, in the frame with this (..., 4, 4) pose."""
    return np.einsum("...ij,...i->...j", pose[..., :3, :3], points - pose[..., :3, 3])


def from_frame(pose: Array, points: Array) -> Array:
    return np.einsum("...ij,...j->...i", pose[..., :3, :3], points) + pose[..., :3, 3]


def slopes(points: Array) -> Array:
    """(..., 2) x and y over depth, for points in a camera's frame."""
    return points[..., :2] / np.maximum(points[..., 2:], NEAREST)


def spoiled(sightings: Array, errors: Array) -> Array:
    """With (..., 5) errors: of the two slopes, of the depth as a share, and of the turn."""
    result = sightings.copy()
    result[..., :2] += errors[..., :2] * sightings[..., 2:3]
    result[..., POSITION] *= 1 + errors[..., 2:3]
    result[..., TURN] += errors[..., 3:] * np.abs(sightings[..., TURN]).max(axis=-1, keepdims=True)
    return result


def turn(across: Array, orientations: Array, shape: Shape) -> Array:
    """(n, 2), for the (n, 3) directions across the jaws and the objects' (n, 4) orientations.

    For a cube it is the same whichever face it lies on.
    """
    if not (order := symmetry(shape)):
        return np.zeros((len(across), 2))
    edges = Rotation.from_quat(orientations).as_matrix()
    level = (edges[:, 0] + 1j * edges[:, 1]) ** order
    own = level.sum(axis=1) / 2 if order == 4 else level[:, shape.extents[:2].argmin()]
    relative = own * np.exp(-1j * order * np.arctan2(across[:, 1], across[:, 0]))
    return np.column_stack([relative.imag, relative.real])
