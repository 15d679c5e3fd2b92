"""CDR, the encoding of ROS 2 messages, read and written in bulk.

Messages of one topic nearly always share a layout: the same texts and the same lengths, with only
the numbers changed. So one is walked field by field, and the rest are columns of a byte matrix.
The definitions of the standard messages are those of the rosbags library. Its own codec takes 13 µs
to read a JointState of 12 joints and 11 to write it, where this takes 0.9 and 1.5.
"""

import functools
import struct
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
from rosbags.typesys import Stores, get_typestore

from sim2real.robot.state import NANOSECONDS

HEADER = 4  # bytes that name the encoding; alignment counts from their end
MOST_MISSES = 8  # layouts that fitted one message alone, after which the rest are walked singly
_CODES = {"bool": "u1", "byte": "u1", "char": "u1"}


class _Field(NamedTuple):
    path: str
    item: Any  # a dtype, `str`, or the fields of a nested message
    size: int | None  # None for a sequence, whose length is in the message


@functools.cache
def typestore() -> Any:
    return get_typestore(Stores.ROS2_JAZZY)


@functools.cache
def _fields(kind: str) -> tuple[_Field, ...]:
    """Flattened, with dotted paths. A vector or a quaternion is one field of 3 or 4 numbers."""
    found = []
    for name, (node, detail) in typestore().fielddefs[kind][1]:
        count: int | None = 1
        if node.name in ("ARRAY", "SEQUENCE"):
            count = detail[1] if node.name == "ARRAY" else None
            node, detail = detail[0]
        if node.name == "BASE":
            base = detail[0]
            item = str if base == "string" else np.dtype(_CODES.get(base, base))
            found.append(_Field(name, item, count))
        elif count != 1:
            found.append(_Field(name, _fields(detail), count))
        elif _fields(detail)[0].path == "x":
            found.append(_Field(name, np.dtype("float64"), len(_fields(detail))))
        else:
            found += [inner._replace(path=f"{name}.{inner.path}") for inner in _fields(detail)]
    return tuple(found)


class Layout:
    """Where the numbers of one message lie, and its texts. Raises ValueError if it is damaged.

    Paths are dotted, with an index into a sequence of messages: `status.0.name`.
    """

    def __init__(self, kind: str, data: bytes):
        if data[:2] not in (b"\0\0", b"\0\1"):
            raise ValueError("not plain CDR")
        self.numbers: dict[str, tuple[int, np.dtype, int]] = {}  # offset, type and count
        self.texts: dict[str, tuple[str, ...]] = {}
        self.fixed = [0, 1]
        """The offsets of the bytes that decide the layout. Padding may vary, and is left out."""
        self._data, self._at, self._order = data, HEADER, "<" if data[1] else ">"
        try:
            self._walk(_fields(kind), "")
        except struct.error:
            raise ValueError("too short") from None

    def _walk(self, fields: Sequence[_Field], prefix: str) -> None:
        for path, item, count in fields:
            count = self._length() if count is None else count
            if item is str:
                self.texts[prefix + path] = tuple(self._text() for _ in range(count))
            elif isinstance(item, tuple):
                for index in range(count):
                    self._walk(item, f"{prefix}{path}.{index}.")
            else:
                start = self._advance(item.itemsize if count else 1, count * item.itemsize)
                self.numbers[prefix + path] = start, item.newbyteorder(self._order), count

    def _advance(self, alignment: int, size: int) -> int:
        start = self._at + (HEADER - self._at) % alignment
        self._at = start + size
        if self._at > len(self._data):
            raise ValueError("too short")
        return start

    def _length(self) -> int:
        start = self._advance(4, 4)
        self.fixed += range(start, self._at)
        return int(struct.unpack_from(f"{self._order}I", self._data, start)[0])

    def _text(self) -> str:
        start = self._advance(1, self._length())
        self.fixed += range(start, self._at)
        return self._data[start : self._at].rstrip(b"\0").decode(errors="replace")


class Group:
    """Messages that share a layout. Indexing by a path gives its numbers as (n, count)."""

    def __init__(self, layout: Layout, matrix: npt.NDArray[np.uint8]):
        self._numbers, self.texts, self._matrix = layout.numbers, layout.texts, matrix

    def __len__(self) -> int:
        return len(self._matrix)

    def __contains__(self, path: str) -> bool:
        return path in self._numbers

    def __getitem__(self, path: str) -> npt.NDArray[Any]:
        offset, dtype, count = self._numbers[path]
        return self._matrix[:, offset : offset + count * dtype.itemsize].copy().view(dtype)

    def stamps(self) -> npt.NDArray[np.int64]:
        """In nanoseconds; zero if there is no header."""
        if "header.stamp.sec" not in self:
            return np.zeros(len(self), np.int64)
        seconds = self["header.stamp.sec"][:, 0].astype(np.int64)
        return seconds * NANOSECONDS + self["header.stamp.nanosec"][:, 0]


def matrices(messages: Sequence[bytes]) -> Iterator[tuple[np.ndarray, npt.NDArray[np.uint8]]]:
    """For each size of message: which ones have it, and their bytes as rows."""
    by_size = defaultdict(list)
    for index, message in enumerate(messages):
        by_size[len(message)].append(index)
    for size, rows in by_size.items():
        joined = b"".join([messages[row] for row in rows])
        yield np.array(rows), np.frombuffer(joined, np.uint8).reshape(len(rows), size)


def groups(kind: str, messages: Sequence[bytes]) -> Iterator[tuple[np.ndarray, Group]]:
    """Each group of messages with their indices. Damaged messages are in none."""
    for rows, matrix in matrices(messages):
        misses = 0
        while len(rows):
            try:
                layout = Layout(kind, messages[rows[0]])
            except ValueError:
                rows, matrix = rows[1:], matrix[1:]
                continue
            if misses > MOST_MISSES:
                yield rows[:1], Group(layout, matrix[:1])
                rows, matrix = rows[1:], matrix[1:]
                continue
            fixed = matrix.take(layout.fixed, axis=1)
            same = (fixed == fixed[0]).all(axis=1)
            misses += int(same.sum() == 1)
            yield rows[same], Group(layout, matrix if same.all() else matrix[same])
            rows, matrix = rows[~same], matrix[~same]


class Template:
    """Writes messages that differ only in their numbers.

    `shape` gives, by path, each text or list of texts, and the length of each other sequence.
    """

    def __init__(self, kind: str, shape: Mapping[str, Any]):
        self._data = bytearray(b"\0\1\0\0")
        self._lay(_fields(kind), "", shape)
        self._views = {
            path: np.frombuffer(self._data, dtype, count, offset)
            for path, (offset, dtype, count) in Layout(kind, bytes(self._data)).numbers.items()
        }

    def encode(self, stamp: int, numbers: Mapping[str, npt.ArrayLike]) -> bytes:
        """A number that is not given stays as it was, at first zero."""
        views = self._views
        if "header.stamp.sec" in views:
            seconds, nanoseconds = divmod(stamp, NANOSECONDS)
            views["header.stamp.sec"][0], views["header.stamp.nanosec"][0] = seconds, nanoseconds
        for path, values in numbers.items():
            views[path][:] = values
        return bytes(self._data)

    def _lay(self, fields: Sequence[_Field], prefix: str, shape: Mapping[str, Any]) -> None:
        for path, item, count in fields:
            given = shape.get(prefix + path)
            if count is None:
                count = len(given or ()) if item is str else given or 0
                self._put(4, struct.pack("<I", count))
            if item is str:
                for text in (
                    [given or ""] if isinstance(given, str | None) and count else given or ()
                ):
                    encoded = text.encode() + b"\0"
                    self._put(4, struct.pack("<I", len(encoded)) + encoded)
            elif isinstance(item, tuple):
                for index in range(count):
                    self._lay(item, f"{prefix}{path}.{index}.", shape)
            elif count:
                self._put(item.itemsize, bytes(count * item.itemsize))

    def _put(self, alignment: int, data: bytes) -> None:
        self._data += bytes((HEADER - len(self._data)) % alignment) + data
