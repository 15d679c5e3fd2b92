"""The vectors are the examples of Feetech's Communication Protocol Manual."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from sim2real.hardware.feetech import registers as reg
from sim2real.hardware.feetech.bus import Bus
from sim2real.hardware.feetech.packets import Packet, Parser
from sim2real.hardware.serial_port import Timing

ROW = "00 08 00 00 E8 03"  # position 2048, time 0, speed 1000
MANUAL = [
    ("FF FF 01 02 01 FB", 1, 0x01, ""),
    ("FF FF 01 02 00 FC", 1, 0, ""),
    ("FF FF 01 04 02 38 02 BE", 1, 0x02, "38 02"),
    ("FF FF 01 04 00 18 05 DD", 1, 0, "18 05"),
    ("FF FF FE 04 03 05 01 F4", 254, 0x03, "05 01"),
    (
        f"FF FF FE 20 83 2A 06 01 {ROW} 02 {ROW} 03 {ROW} 04 {ROW} 58",
        *(254, 0x83, f"2A 06 01 {ROW} 02 {ROW} 03 {ROW} 04 {ROW}"),
    ),
]
SYNC_READ = bytes.fromhex("FF FF FE 06 82 38 08 01 02 36")
ANSWERS = bytes.fromhex(
    "FF FF 01 0A 00 00 08 00 00 00 00 79 1E 55  FF FF 02 0A 00 FF 07 00 00 00 00 77 23 53"
)


@pytest.mark.parametrize(("frame", "servo", "code", "data"), MANUAL)
def test_the_manuals_packets_are_written_and_read(frame, servo, code, data):
    packet = Packet(servo, code, bytes.fromhex(data))
    assert packet.encode() == bytes.fromhex(frame)
    assert Parser().feed(bytes.fromhex(frame)) == [packet]


@pytest.mark.parametrize("echo", [b"", SYNC_READ])
def test_a_sync_read_is_the_manuals_with_or_without_an_adapters_echo(echo):
    sent, coming = [], [echo + ANSWERS, b"a late answer"]
    port = SimpleNamespace(send=sent.append, receive=coming.pop)
    bus = Bus(port, Timing(listen=lambda *_: None))
    replies = bus.read([1, 2], reg.POSITION, reg.TEMPERATURE, 1.0)
    assert sent == [SYNC_READ]
    fields = reg.POSITION, reg.VOLTAGE, reg.TEMPERATURE
    values = [[replies[servo].value(field) for field in fields] for servo in (1, 2)]
    assert values == [[2048, 121, 30], [2047, 119, 35]]


@pytest.mark.parametrize(
    ("register", "value", "data"),
    [(reg.LOAD, -200, "C8 04"), (reg.HOMING_OFFSET, -1365, "55 0D"), (reg.SPEED, -50, "32 80")],
)
def test_a_negative_number_is_a_magnitude_and_a_sign_bit(register, value, data):
    assert register.encode(value) == bytes.fromhex(data)
    assert register.decode(bytes.fromhex(data), register.address) == value


def test_packets_are_found_behind_garbage_however_the_stream_is_cut():
    random = np.random.default_rng(0)
    junk = b"\xff", b"\xff\xff\xff", b"\xff\xff\x01\xf0", b"\x00\x13", ANSWERS[:9], b""
    for _ in range(200):
        packets = [Packet(n, 0, random.bytes(8)) for n in range(1, 7)]
        stream = b"".join(junk[random.integers(6)] + packet.encode() for packet in packets)
        parser, cuts = Parser(8), [0, *sorted(random.integers(len(stream), size=9)), None]
        found = [p for a, b in pairwise(cuts) for p in parser.feed(stream[a:b])]
        # One damaged frame in 256 passes the checksum, and takes the next packet with it.
        assert found == packets or sum(p not in packets for p in found) == 1


def test_no_single_flipped_bit_gives_a_packet():
    for bit in range(14 * 8):
        frame = bytearray(ANSWERS[:14])
        frame[bit // 8] ^= 1 << bit % 8
        assert Parser(8).feed(bytes(frame)) == []
