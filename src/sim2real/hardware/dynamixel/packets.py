"""The servos' side of Dynamixel Protocol 2.0, for the emulator. The SDK has only the other side.

A frame is a header, an id, a length, an instruction, its data and a CRC.
"""

import struct

HEADER = b"\xff\xff\xfd\x00"
BROADCAST = 0xFE
PING, READ, WRITE, REBOOT, STATUS, SYNC_READ, SYNC_WRITE = 0x01, 0x02, 0x03, 0x08, 0x55, 0x82, 0x83
INSTRUCTION_ERROR, RANGE_ERROR, ACCESS_ERROR = 2, 4, 7
LONGEST = 1024
_PLAIN, _STUFFED = HEADER[:3], HEADER[:3] + b"\xfd"  # so that no data looks like a header


def _remainder(byte: int) -> int:
    value = byte << 8
    for _ in range(8):
        value = value << 1 ^ 0x18005 * (value >> 15)
    return value


_REMAINDERS = tuple(map(_remainder, range(256)))


def _crc(frame: bytes) -> bytes:
    value = 0
    for byte in frame:
        value = (value & 0xFF) << 8 ^ _REMAINDERS[value >> 8 ^ byte]
    return value.to_bytes(2, "little")


def status(servo: int, error: int, data: bytes = b"") -> bytes:
    body = (bytes([STATUS, error]) + data).replace(_PLAIN, _STUFFED)
    frame = HEADER + struct.pack("<BH", servo, len(body) + 2) + body
    return frame + _crc(frame)


class Parser:
    """The stream may be cut anywhere, and have garbage in it."""

    def __init__(self) -> None:
        self._rest, self.corrupt = b"", 0

    def feed(self, data: bytes) -> list[tuple[int, int, bytes]]:
        """The id, instruction and data of each frame that is now whole."""
        self._rest += data
        found = []
        while len(rest := self._rest.partition(HEADER)[2]) >= 3:
            servo, length = struct.unpack_from("<BH", rest)
            if len(rest) < 3 + length and length <= LONGEST:
                break
            if length >= 3 and _crc(HEADER + rest[: 1 + length]) == rest[1 + length : 3 + length]:
                found.append((servo, rest[3], rest[4 : 1 + length].replace(_STUFFED, _PLAIN)))
                self._rest = rest[3 + length :]
            else:
                self._rest, self.corrupt = rest, self.corrupt + 1
        self._rest = self._rest[-2 * LONGEST :]
        return found
