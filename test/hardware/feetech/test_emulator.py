"""In raw bytes, so that the driver's code has no say."""

import contextlib
import os

import numpy as np
import pytest

from sim2real.errors import Refusal
from sim2real.hardware.feetech import registers as reg
from sim2real.hardware.feetech.bus import LINE
from sim2real.hardware.feetech.packets import Packet
from sim2real.hardware.serial_port import Port
from sim2real.hardware.terminal import Terminal


@pytest.fixture
def rig(bench):
    rig = bench()
    with contextlib.closing(Port(str(rig.port), LINE)) as rig.line:
        yield rig


def say(rig, frame):
    rig.line.send(bytes.fromhex(frame) if isinstance(frame, str) else frame.encode())
    rig.emulator.serve()
    return rig.line.receive().hex(" ").upper()


def test_it_answers_a_ping_and_its_model_but_no_bad_checksum_or_baud_rate(rig):
    assert say(rig, "FF FF 01 02 01 FB") == "FF FF 01 02 00 FC"
    assert say(rig, "FF FF 01 04 02 03 02 F3") == "FF FF 01 04 00 09 03 EE"
    assert say(rig, "FF FF 01 02 01 FA") == ""
    assert rig.emulator.counts["corrupt_commands"] == 1
    rig.line._serial.baudrate = 115200
    assert say(rig, "FF FF 01 02 01 FB") == ""


def test_a_goal_switches_the_torque_on_and_the_joint_goes_there_at_its_speed(rig):
    start = rig.emulator.servos[0][reg.POSITION]
    goal = (start + 512).to_bytes(2, "little")
    say(rig, Packet(1, 3, b"\x2a" + goal + bytes.fromhex("00 00 00 02")))  # 512 counts/s
    assert rig.column(reg.TORQUE_ENABLE) == [1, 0, 0, 0, 0, 0]
    rig.sleep(0.5)
    assert rig.robot.joint_positions[0] == pytest.approx(np.pi / 8, abs=0.04)
    rig.sleep(0.7)
    assert rig.robot.joint_positions[0] == pytest.approx(np.pi / 4, abs=0.01)


@pytest.mark.parametrize("data", ["05 07", "27 0A 01", "37 00", "28 80", "55 FE"])
def test_each_way_to_the_eeprom_is_counted(rig, data):
    say(rig, Packet(1, 3, bytes.fromhex(data)))
    assert rig.emulator.counts["eeprom_writes"] == 1


def test_random_packets_do_not_stop_it(rig):
    random = np.random.default_rng(0)
    for _ in range(500):
        code = int(random.choice([1, 2, 3, 4, 0x82, 0x83]))
        data = random.integers(0, random.choice([8, 72, 256]), random.integers(12)).tolist()
        say(rig, Packet(int(random.choice([1, 2, 254])), code, bytes(data)))
        rig.emulator.step()
    assert np.isfinite(rig.robot.joint_positions).all()


def test_its_port_replaces_nothing_of_the_users(tmp_path):
    (path := tmp_path / "notes").write_text("mine")
    with pytest.raises(Refusal, match="Name a new path"):
        Terminal(path, LINE.baud)
    assert path.read_text() == "mine"
    Terminal(tmp_path / "port", LINE.baud).unplug()
    assert os.listdir(tmp_path) == ["notes"]
