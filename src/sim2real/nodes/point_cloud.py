"""The x, y and z of a PointCloud2."""

import array

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField

from sim2real.errors import Refusal
from sim2real.nodes import messages
from sim2real.robot.state import Array

MOST_POINTS = 1_000_000
_FLOATS = {PointField.FLOAT32: "f4", PointField.FLOAT64: "f8"}


def encode(points: Array, stamp: int, frame: str) -> PointCloud2:
    cloud = messages.stamped(PointCloud2, stamp)
    cloud.header.frame_id, cloud.height, cloud.width = frame, 1, len(points)
    cloud.fields = [
        PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
        for index, name in enumerate("xyz")
    ]
    cloud.point_step, cloud.row_step, cloud.is_dense = 12, 12 * len(points), True
    cloud.data = array.array("B", points.astype("<f4").tobytes())
    return cloud


def decode(cloud: PointCloud2) -> Array:
    """(n, 3), without the points at the very origin, with which some drivers pad a cloud."""
    if (count := cloud.height * cloud.width) > MOST_POINTS:
        raise Refusal(f"A height map has over {MOST_POINTS:,} points. Publish a smaller one.")
    if not count:
        return np.zeros((0, 3))
    fields, columns = {field.name: field for field in cloud.fields}, []
    strides = max(cloud.row_step, cloud.width * cloud.point_step), cloud.point_step
    for name in "xyz":
        if name not in fields or fields[name].datatype not in _FLOATS:
            raise Refusal(f"A height map has no field '{name}' of floats. Publish x, y and z in m.")
        kind = "<>"[cloud.is_bigendian] + _FLOATS[fields[name].datatype]
        try:
            shape, start = (cloud.height, cloud.width), fields[name].offset
            columns.append(np.ndarray(shape, kind, cloud.data, start, strides).ravel())
        except (ValueError, TypeError):
            raise Refusal(
                "A height map has less data than its size says. Mend its publisher."
            ) from None
    with np.errstate(invalid="ignore"):
        points = np.column_stack(columns).astype(np.float64)
    return points[points.any(axis=1)]
