"""Unitree's messages as bytes: their CRC, and their encoding on the wire.

Each has two layouts: the padded C struct, which the CRC covers and which a record here is, and
CDR, which is what travels.
"""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

CDR_HEADER = b"\x00\x01\x00\x00"  # plain CDR, little-endian


def struct_of(name: str, *fields: tuple[Any, ...]) -> np.dtype:
    return np.dtype(list(fields), align=True, metadata={"name": name})


_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def crc(words: bytes) -> int:
    """CRC-32/MPEG-2 of little-endian words, each taken top bit first.

    zlib has the same polynomial but works bottom bit first, so its input and output are mirrored.
    """
    mirrored = np.frombuffer(words, np.uint32).byteswap().tobytes().translate(_MIRRORED)
    remainder = zlib.crc32(mirrored) ^ 0xFFFFFFFF
    return int.from_bytes(remainder.to_bytes(4, "little").translate(_MIRRORED), "big")


class Corrupt(ValueError):
    """Bytes that are not the message they claim to be."""


class Message:
    """One type of message. A record is a structured array of shape (), indexed by field name."""

    def __init__(self, package: str, name: str, *fields: tuple[Any, ...]):
        """If the last field is `crc`, it covers the others."""
        self.package, self.name, self.dtype = package, name, struct_of(name, *fields)
        self._checked = fields[-1][0] == "crc"
        in_struct: list[int] = []
        on_wire: list[int] = []
        end = 0
        for offset, size in _numbers(self.dtype, 0):
            end += -end % size + size  # CDR aligns each number, and never a struct as a whole.
            in_struct += range(offset, offset + size)
            on_wire += range(end - size, end)
        self._in_struct = np.array(in_struct)
        self._on_wire = np.array(on_wire) + len(CDR_HEADER)
        self._blank = np.frombuffer(CDR_HEADER + bytes(end), np.uint8)

    def record(self) -> np.ndarray:
        """All zeros."""
        return np.zeros((), self.dtype)

    def encode(self, record: np.ndarray) -> bytes:
        """The CDR of a record, whose `crc` is set first."""
        struct = record.reshape(1).view(np.uint8)
        if self._checked:
            record["crc"] = crc(struct[:-4].tobytes())
        packet = self._blank.copy()
        packet[self._on_wire] = struct[self._in_struct]
        return packet.tobytes()

    def decode(self, packet: bytes) -> np.ndarray:
        if packet[:2] != CDR_HEADER[:2]:
            raise Corrupt(f"its encoding is {packet[:2].hex()}, not little-endian CDR")
        if len(packet) != len(self._blank):
            raise Corrupt(f"it has {len(packet)} bytes, where a {self.name} has {len(self._blank)}")
        struct = np.zeros(self.dtype.itemsize, np.uint8)
        struct[self._in_struct] = np.frombuffer(packet, np.uint8)[self._on_wire]
        record = struct.view(self.dtype).reshape(())
        if self._checked and crc(struct[:-4].tobytes()) != int(record["crc"]):
            raise Corrupt("its CRC is wrong")
        return record

    def decode_rows(self, packets: np.ndarray) -> np.ndarray:
        """(n,) records from (n, bytes) of recorded packets, whose CRCs are not checked."""
        size = len(self._blank)
        if not size <= packets.shape[1] < size + 4:  # Some writers pad to a whole word.
            raise Corrupt(f"they have {packets.shape[1]} bytes, where a {self.name} has {size}")
        if (packets[:, :2] != self._blank[:2]).any():
            raise Corrupt("their encoding is not little-endian CDR")
        origins = np.zeros(self.dtype.itemsize, int)  # Padding comes from the header's zero byte.
        origins[self._in_struct] = self._on_wire
        return packets.take(origins, axis=1).view(self.dtype)[:, 0]


def _numbers(dtype: np.dtype, offset: int) -> Iterator[tuple[int, int]]:
    """The offset and size of each number in a struct, in order."""
    if dtype.subdtype:
        item, (count,) = dtype.subdtype
        for index in range(count):
            yield from _numbers(item, offset + index * item.itemsize)
    elif dtype.fields:
        for member, start, *_ in dtype.fields.values():
            yield from _numbers(member, offset + start)
    else:
        yield offset, dtype.itemsize
