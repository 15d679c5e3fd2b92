"""The emulator, to a client that is written out by hand and breaks the rules."""

import socket
import struct

import pytest

from sim2real.errors import Refusal
from sim2real.hardware.franka import wire
from sim2real.hardware.franka.fci import Mode
from sim2real.hardware.franka.server import Server


class Client:
    def __init__(self, rig):
        self.rig, address = rig, rig.server.address
        self.udp = rig.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self.udp.bind(("127.0.0.1", 0))
        self.udp.settimeout(60)
        self.tcp = rig.enter_context(socket.create_connection((address, 1337), 60))
        assert self.ask(0, struct.pack("<HH", 10, self.udp.getsockname()[1])) == b"\0\x0a\0"

    def ask(self, kind, body=b""):
        self.tcp.send(struct.pack("<III", kind, 7, 12 + len(body)) + body)
        self.step()
        return self.tcp.recv(100)[12:]

    def step(self):
        self.rig.emulator.step()
        self.state, self.robot = self.udp.recvfrom(2000)

    def send(self, torque):
        self.udp.sendto(self.state[:8] + bytes(306) + struct.pack("<d49x", torque), self.robot)
        self.step()


@pytest.fixture
def client(unconnected):
    return Client(unconnected)


def test_the_packets_have_libfrankas_sizes():
    assert (wire.STATE.itemsize, wire.COMMAND.itemsize) == (1377, 371)


@pytest.mark.parametrize("leap", [1.01, -1.01, float("nan")])
def test_a_leap_of_torque_trips_the_reflex(client, leap):
    emulator = client.rig.emulator
    assert client.ask(1, struct.pack("<II105x", 2, 4)) == b"\1"
    client.send(0.99)
    assert emulator.mode is Mode.MOVE and emulator.torque[0] == 0.99
    client.send(0.99 + leap)
    assert client.tcp.recv(100)[12:] == b"\x08"
    assert emulator.reflex.name == "CONTROLLER_TORQUE_DISCONTINUITY"
    assert client.ask(1, struct.pack("<II105x", 2, 4)) == b"\5"
    assert client.ask(10) == b"\0" and emulator.mode is Mode.IDLE


def test_what_it_does_not_emulate_is_refused(client):
    assert client.ask(1, struct.pack("<II105x", 0, 0)) == b"\7"  # joint positions
    assert client.ask(9, bytes(104)) == client.ask(3, b"short") == b"\1"
    assert client.rig.emulator.mode is Mode.IDLE


def test_a_second_client_is_turned_away(client):
    with socket.create_connection((client.rig.server.address, 1337), 60) as second:
        client.step()
        with pytest.raises(ConnectionResetError):
            second.recv(1)
    assert client.ask(10) == b"\0"


def test_a_second_emulator_is_told_of_another_address(unconnected):
    with pytest.raises(Refusal, match="give another --address"):
        Server(unconnected.server.address)
