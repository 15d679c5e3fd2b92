"""A depth camera's frames, as REP 118 and REP 117 define them."""

import math
from typing import Any, NamedTuple

import numpy as np

from sim2real.errors import Refusal
from sim2real.robot.state import Array

LONGEST_SIDE = 4096  # pixels
COLUMNS, ROWS = 64, 48  # the most that `decode` leaves
SAMPLES = 5  # pixels along each side of a block, at most, that count for it
TOO_NEAR = 0.1  # m, for what a camera says is too near to measure
_ENCODINGS = {"16UC1": ("u2", 0.001), "mono16": ("u2", 0.001), "32FC1": ("f4", 1.0)}


class Lens(NamedTuple):
    """A pinhole, in pixels. The first one's centre is (0, 0)."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    def rays(self) -> Array:
        """(pixels, 3) in the optical frame, each to a depth of 1 m."""
        v, u = np.indices((self.height, self.width)).reshape(2, -1)
        return np.column_stack([(u - self.cx) / self.fx, (v - self.cy) / self.fy, np.ones(len(u))])

    def pixels(self, points: Array) -> tuple[Array, Array]:
        """The rows and columns of (n, 3) points in the optical frame. NaN is behind the lens."""
        depth = np.where(points[:, 2] > 0, points[:, 2], np.nan)
        return points[:, 1] / depth * self.fy + self.cy, points[:, 0] / depth * self.fx + self.cx


class Depth(NamedTuple):
    metres: Array  # (height, width) along the optical axis; NaN is no reading, and infinity is far
    lens: Lens


def decode(image: Any, lens: Lens) -> Depth:
    """A sensor_msgs/Image with its CameraInfo's lens, in blocks of pixels.

    A block has the depth that a quarter of its pixels reach, so a thin post counts and a speck
    does not.
    """
    if image.encoding not in _ENCODINGS:
        raise Refusal(
            f"The depth camera's encoding is {image.encoding!r:.40}. Give its topic of 16UC1 in mm "
            "or 32FC1 in m."
        )
    size = image.width, image.height
    if not (min(size) >= 8 and max(size) <= LONGEST_SIDE):
        raise Refusal(f"Set the depth camera to between 8 and {LONGEST_SIDE} pixels a side.")
    if size != lens[:2] or not (np.isfinite(lens).all() and min(lens.fx, lens.fy) > 0):
        raise Refusal(
            "The depth camera's CameraInfo is uncalibrated, or is not for frames of "
            f"{image.width} × {image.height}. Publish the depth stream's own beside it."
        )
    code, unit = _ENCODINGS[image.encoding]
    kind = np.dtype("<>"[bool(image.is_bigendian)] + code)
    if image.step < image.width * kind.itemsize or len(image.data) != image.step * image.height:
        raise Refusal("A depth frame's data does not fit its size. Check the camera's driver.")
    raw = np.ndarray(size[::-1], kind, image.data, strides=(image.step, kind.itemsize))
    wide, high = math.ceil(image.width / COLUMNS), math.ceil(image.height / ROWS)
    columns, rows = image.width // wide, image.height // high
    across, down = (
        np.unique(np.linspace(0, n - 1, SAMPLES).round()).astype(int) for n in (wide, high)
    )
    blocks = raw[: rows * high, : columns * wide].reshape(rows, high, columns, wide)
    samples = blocks[:, down][..., across].transpose(0, 2, 1, 3).reshape(rows, columns, -1)
    with np.errstate(invalid="ignore"):
        metres = samples.astype(np.float64) * unit
    metres[metres == -np.inf] = TOO_NEAR
    metres[metres <= 0] = np.nan
    centre = (lens.cx + 0.5) / wide - 0.5, (lens.cy + 0.5) / high - 0.5
    thinned = Lens(columns, rows, lens.fx / wide, lens.fy / high, *centre)
    return Depth(np.sort(metres)[..., metres.shape[-1] // 4], thinned)
