"""The messages of each state, straight to and from their serialized bytes.

rclpy takes several times as long to build or read a message object. The format is plain CDR
(OMG's DDS-XTypes, version 1): four bytes that name the encoding, and then the fields in order, each
aligned to its own size. The middleware translates any encoding but little-endian.

rosbags takes three to four times as long. `bags.cdr` is made for batches: one message costs it
37 µs to read where this takes 4, and its definitions would add 0.1 s to each node's start.
"""

import contextlib
import functools
import struct
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import numpy.typing as npt
from geometry_msgs.msg import WrenchStamped
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Image as ImageMessage
from sensor_msgs.msg import Imu as ImuMessage
from sensor_msgs.msg import JointState

from sim2real.robot.state import NANOSECONDS, Array, Imu
from sim2real.robot.transforms import Transform

T = TypeVar("T")
UNREADABLE = (struct.error, ValueError, RuntimeError, MemoryError)
"""What a reader raises for bytes that are no such message."""

_LITTLE_ENDIAN = b"\0\1\0\0"
_STAMP, _COUNT = struct.Struct("<iI"), struct.Struct("<I")
_LONGEST_HEAD = 4096  # bytes of an Image before its pixels
_FLOAT = np.dtype("<f8")
_NO_VALUES = np.zeros(0)
_NO_COVARIANCE = bytes(36 * 8)
_POSE = struct.Struct("<7d")
_IMU = struct.Struct("<5d64x3d72x3d72x")  # with the first entry of the orientation's covariance


class Joints(NamedTuple):
    """A JointState. Its columns may have any length, and must not be written to."""

    stamp: int
    frame: str
    name: list[str]
    position: Array
    velocity: Array
    effort: Array


class ImuSample(NamedTuple):
    stamp: int
    imu: Imu
    has_gyro: bool  # A covariance that starts with −1 says that there is no such sensor.
    has_accelerometer: bool


class WrenchSample(NamedTuple):
    stamp: int
    frame: str
    wrench: Array


class Motion(NamedTuple):
    """What a policy needs of an Odometry."""

    stamp: int
    orientation: Array
    linear_velocity: Array
    angular_velocity: Array
    position: Array


class Frame(NamedTuple):
    """An Image, whose pixels are not yet decoded or copied."""

    stamp: int
    encoding: str
    width: int
    height: int
    step: int
    data: memoryview


def reading(read: Callable[[bytes], T], callback: Callable[[T], None]) -> Callable[[bytes], None]:
    """A raw subscription's callback. Like the middleware, it drops what is no such message."""

    def hear(data: bytes) -> None:
        try:
            message = read(data)
        except UNREADABLE:
            return
        callback(message)

    return hear


class JointWriter:
    def __init__(self, names: Iterable[str]):
        texts = [_text(name) for name in names]
        self._names = _COUNT.pack(len(texts)) + b"".join(texts)

    def __call__(self, stamp: int, frame: str, *columns: Array | None) -> bytes:
        """The columns are position, velocity and effort."""
        data = _start(stamp) + _text(frame) + self._names
        for values in columns:
            if values is None or not len(values):
                data += _COUNT.pack(0)
            else:
                data = _aligned(data + _COUNT.pack(len(values))) + _bytes(values)
        return data


class JointReader:
    """Remembers the last message's frame and names, as they seldom change."""

    def __init__(self) -> None:
        self._known = _COUNT.pack(0) * 2
        self._frame = ""
        self._names: list[str] = []

    def __call__(self, data: bytes) -> Joints:
        stamp, body = _open(data, JointState)
        if not body.startswith(self._known, _STAMP.size):
            self._learn(body)
        at, columns = _STAMP.size + len(self._known), []
        for _ in range(3):
            (count,) = _COUNT.unpack_from(body, at)
            at += 4
            if count:
                at += -at % 8
            columns.append(np.frombuffer(body, _FLOAT, count, at) if count else _NO_VALUES)
            at += 8 * count
        return Joints(stamp, self._frame, self._names, *columns)

    def _learn(self, body: bytes) -> None:
        frame, at = _read_text(body, _STAMP.size)
        (count,), at, names = _COUNT.unpack_from(body, at), at + 4, []
        for _ in range(count):
            name, at = _read_text(body, at)
            names.append(name)
        self._known, self._frame, self._names = body[_STAMP.size : at], frame, names


def write_clock(stamp: int) -> bytes:
    return _start(stamp)


def write_imu(imu: Imu, stamp: int, frame: str = "imu") -> bytes:
    own = imu.orientation
    orientation = (0.0, 0.0, 0.0, 1.0, -1.0) if own is None else (*own.tolist(), 0.0)
    return _aligned(_start(stamp) + _text(frame)) + _IMU.pack(
        *orientation, *imu.angular_velocity.tolist(), *imu.linear_acceleration.tolist()
    )


def read_imu(data: bytes) -> ImuSample:
    stamp, body = _open(data, ImuMessage)
    values = _read_floats(body, _read_text(body, _STAMP.size)[1], 37)
    imu = Imu(None if values.item(4) == -1 else values[:4], values[13:16], values[25:28])
    return ImuSample(stamp, imu, values.item(16) != -1, values.item(28) != -1)


def write_wrench(wrench: Array, stamp: int, frame: str) -> bytes:
    return _aligned(_start(stamp) + _text(frame)) + _bytes(wrench)


def read_wrench(data: bytes) -> WrenchSample:
    stamp, body = _open(data, WrenchStamped)
    frame, at = _read_text(body, _STAMP.size)
    return WrenchSample(stamp, frame, _read_floats(body, at, 6))


def write_odometry(
    stamp: int,
    frames: tuple[str, str],
    pose: tuple[Array, Array],
    twist: tuple[Array, Array],
    covariances: tuple[Array, Array] | None = None,
) -> bytes:
    """`frames` is the world's and the base's; `twist` is linear and angular, in the base frame."""
    first, second = map(_bytes, covariances) if covariances else (_NO_COVARIANCE,) * 2
    head = _aligned(_start(stamp) + _text(frames[0]) + _text(frames[1]))
    return b"".join((head, *map(_bytes, pose), first, *map(_bytes, twist), second))


def read_odometry(data: bytes) -> Motion:
    stamp, body = _open(data, Odometry)
    values = _read_floats(body, _read_text(body, _read_text(body, _STAMP.size)[1])[1], 85)
    return Motion(stamp, values[3:7], values[43:46], values[46:49], values[:3])


def read_pose(data: bytes) -> Transform:
    """Of an Odometry."""
    return _read_transform(_open(data, Odometry)[1], 0)[0]


def write_transforms(transforms: Sequence[Transform]) -> bytes:
    """A TFMessage."""
    data = _LITTLE_ENDIAN + _COUNT.pack(len(transforms))
    for parent, child, pose, stamp in transforms:
        head = _STAMP.pack(*divmod(stamp, NANOSECONDS)) + _text(parent) + _text(child)
        data = _aligned(data + head) + _POSE.pack(*pose)
    return data


def read_transforms(data: bytes) -> list[Transform]:
    """Of a little-endian TFMessage, as far as it is whole."""
    transforms, body, at = [], data[len(_LITTLE_ENDIAN) :], _COUNT.size
    with contextlib.suppress(*UNREADABLE):
        for _ in range(_COUNT.unpack_from(body)[0] * data.startswith(_LITTLE_ENDIAN[:2])):
            transform, at = _read_transform(body, at)
            transforms.append(transform)
    return transforms


def write_image(stamp: int, frame: str, pixels: npt.NDArray[np.uint8]) -> bytes:
    """`pixels` is (height, width, 3) RGB, or (height, width, 1) grey."""
    height, width, channels = pixels.shape
    encoding = (b"rgb8" if channels == 3 else b"mono8") + b"\0"
    head = _start(stamp) + _text(frame) + struct.pack("<3I", height, width, len(encoding))
    head += encoding + b"\0"  # It is not big-endian.
    sizes = struct.pack("<2I", width * channels, pixels.size)
    return head + bytes(-len(head) % 4) + sizes + pixels.tobytes()


def read_image(data: bytes) -> Frame:
    if not data.startswith(_LITTLE_ENDIAN[:2]):
        data = serialize_message(deserialize_message(data, ImageMessage))
    stamp, head = _open(data[:_LONGEST_HEAD], ImageMessage)
    at = _read_text(head, _STAMP.size)[1]
    height, width, length = struct.unpack_from("<3I", head, at)
    encoding = _read_text(head, at + 8)[0]
    at += 12 + length + 1
    at += -at % 4
    step, size = struct.unpack_from("<2I", head, at)
    start = len(_LITTLE_ENDIAN) + at + 8
    return Frame(stamp, encoding, width, height, step, memoryview(data)[start : start + size])


def _start(stamp: int) -> bytes:
    return _LITTLE_ENDIAN + _STAMP.pack(*divmod(stamp, NANOSECONDS))


@functools.lru_cache(maxsize=256)
def _text(text: str) -> bytes:
    """With the padding before the count or the float that always follows."""
    data = text.encode() + b"\0"
    return _COUNT.pack(len(data)) + data + bytes(-len(data) % 4)


def _aligned(data: bytes) -> bytes:
    return data + bytes(-(len(data) - len(_LITTLE_ENDIAN)) % 8)


def _bytes(values: Array) -> bytes:
    return np.asarray(values, _FLOAT).tobytes()


def _open(data: bytes, kind: Any) -> tuple[int, bytes]:
    """The stamp, and the fields, from whose start alignment counts."""
    if not data.startswith(_LITTLE_ENDIAN[:2]):
        data = serialize_message(deserialize_message(data, kind))
    body = data[len(_LITTLE_ENDIAN) :]
    seconds, nanoseconds = _STAMP.unpack_from(body)
    return seconds * NANOSECONDS + nanoseconds, body


def _read_text(body: bytes, at: int) -> tuple[str, int]:
    """A string, and where the next count may start."""
    end = at + 4 + _COUNT.unpack_from(body, at)[0]
    after = end + -end % 4
    if after > len(body):
        raise ValueError("a string is longer than its message")
    return body[at + 4 : end].partition(b"\0")[0].decode(errors="replace"), after


def _read_transform(body: bytes, at: int) -> tuple[Transform, int]:
    """A TransformStamped, with which an Odometry begins too, and its end."""
    seconds, nanoseconds = _STAMP.unpack_from(body, at)
    parent, at = _read_text(body, at + _STAMP.size)
    child, at = _read_text(body, at)
    at += -at % 8
    frames = parent.removeprefix("/"), child.removeprefix("/")  # as tf2 does
    stamp = seconds * NANOSECONDS + nanoseconds
    return Transform(*frames, _POSE.unpack_from(body, at), stamp), at + _POSE.size


def _read_floats(body: bytes, at: int, count: int) -> Array:
    return np.frombuffer(body, _FLOAT, count, at + -at % 8).copy()
