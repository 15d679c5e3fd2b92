"""What counts as turning an object and as dropping it, in training and in scoring alike."""

import numpy as np

from sim2real.robot.state import Array


def turned(before: Array, after: Array) -> Array:
    """(...,) rad about the vertical, anticlockwise from above, between (..., 4) near orientations.

    It is the z of the rotation vector in the world's frame, so a cube may lie on any face.
    """
    (a, b, c, d), (x, y, z, w) = np.moveaxis(before, -1, 0), np.moveaxis(after, -1, 0)
    cosine = w * d + x * a + y * b + z * c
    half = np.arccos(np.minimum(np.abs(cosine), 1))
    return np.asarray(2 * np.sign(cosine) * (z * d - w * c + y * a - x * b) / np.sinc(half / np.pi))


def dropped(position: Array, palm: Array) -> np.ndarray:
    """(...,) whether the (..., 3) centre has sunk below the palm's surface."""
    return np.asarray(position[..., 2] < palm[2])
