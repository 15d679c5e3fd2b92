"""The emulator against the e-manual's own packets, and against the SDK as it comes."""

import numpy as np
from dynamixel_sdk import COMM_SUCCESS, PortHandler, Protocol2PacketHandler

from sim2real.hardware.dynamixel import packets

PING = bytes.fromhex("ff ff fd 00 01 03 00 01 19 4e")
READ = bytes.fromhex("ff ff fd 00 01 07 00 02 84 00 04 00 1d 15")


def test_packets_are_those_of_the_manual_however_the_stream_is_cut():
    answer = packets.status(1, 0, bytes([0xA6, 0, 0, 0]))
    assert answer == bytes.fromhex("ff ff fd 00 01 08 00 55 00 a6 00 00 00 8c c0")
    parser, stream = packets.Parser(), b"\xff\0" + PING + READ[:-1] + b"\0" + READ
    found = [packet for byte in stream for packet in parser.feed(bytes([byte]))]
    assert (found, parser.corrupt) == ([(1, 1, b""), (1, 2, b"\x84\0\4\0")], 1)


def test_data_that_looks_like_a_header_is_stuffed():
    assert packets.status(1, 0, b"\xff\xff\xfd\0")[5:-2].hex() == "09005500fffffdfd00"


def test_the_plain_sdk_is_answered_as_the_manual_says(rig):
    hand = rig(pose=np.zeros(16))

    class Served(PortHandler):
        def readPort(self, length):
            hand.emulator.serve()
            return super().readPort(length)

        def isPacketTimeout(self):
            return self.getTimeSinceStart() > 5000

    port, sdk = Served(hand.port), Protocol2PacketHandler()
    assert port.setBaudRate(4_000_000)
    assert sdk.ping(port, 15) == (1240, COMM_SUCCESS, 0)
    assert sdk.read4ByteTxRx(port, 3, 132) == (2048, COMM_SUCCESS, 0)
    assert sdk.write2ByteTxRx(port, 3, 102, 2353) == (COMM_SUCCESS, 4)  # beyond Current Limit
    assert sdk.write1ByteTxRx(port, 3, 64, 1) == (COMM_SUCCESS, 0)
    assert sdk.write1ByteTxRx(port, 3, 11, 5) == (COMM_SUCCESS, 7)  # the EEPROM, with torque on
    assert sdk.reboot(port, 3) == (COMM_SUCCESS, 0)
    assert sdk.read1ByteTxRx(port, 3, 64) == (0, COMM_SUCCESS, 0)
    port.closePort()
