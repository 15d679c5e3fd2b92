import threading

import pytest
from cyclonedds.idl import make_idl_struct, types

from sim2real.hardware.findings import Level, judge_timing
from sim2real.hardware.go2.codec import Go2Codec
from sim2real.hardware.unitree import channels, checks
from sim2real.hardware.unitree.channels import Channel
from sim2real.hardware.unitree.faults import Injection
from sim2real.hardware.unitree.interfaces import robot_domain
from sim2real.hardware.unitree.link import Link


def findings(profile):
    found = checks.examine(Go2Codec(profile), "lo", 0.3)
    return [(f.level, f.message) for f in found if f.level is not Level.OK and f.check != "rate"]


@pytest.fixture
def examined(bench, go2):
    def examine(*faults, **options):
        emulator = bench(injections=map(Injection.parse, faults), **options).emulator
        done = threading.Event()
        thread = threading.Thread(target=emulator.run, args=[lambda: not done.is_set()])
        thread.start()
        try:
            return findings(go2)
        finally:
            done.set()
            thread.join()
            assert emulator.counts["commands"] == 0
            assert bool(emulator.built_in.mode) != options.get("released", False)

    return examine


def test_a_released_healthy_robot_has_nothing_wrong(examined):
    assert examined(released=True) == []


def test_the_built_in_controller_is_named_and_left_on(examined):
    [(level, message)] = examined()
    assert level is Level.WARNING
    assert "'normal' is still on" in message


@pytest.mark.parametrize(
    ("fault", "level", "words"),
    [
        ("bad_crc", Level.PROBLEM, "CRC is wrong"),
        ("tilt", Level.PROBLEM, "leans 90°"),
        ("second_commander", Level.PROBLEM, "sends commands on rt/lowcmd"),
        ("remote_lost", Level.PROBLEM, "remote is not heard"),
    ],
)
def test_each_fault_is_named(examined, fault, level, words):
    [found] = examined(fault, released=True)
    assert found[0] is level
    assert words in found[1]


def test_no_robot_is_told_from_another_model(go2, monkeypatch):
    monkeypatch.setattr(checks, "DISCOVERY", 0.1)
    assert "sim2real emulate go2" in findings(go2)[0][1]
    link = Link("lo", robot_domain("go2"))
    kind = make_idl_struct("LowState", "unitree_hg.msg.dds_.LowState_", {"tick": types.uint32})
    _humanoid = link.writer(Channel(channels.states(Go2Codec).topic, kind, kind))
    assert "carries unitree_hg::msg::dds_::LowState_" in findings(go2)[0][1]
    link.close()


@pytest.mark.parametrize(
    ("arrivals", "level", "words"),
    [
        ([i / 200 for i in range(200)], Level.OK, "200 Hz, with gaps of up to 5 ms"),
        ([i / 100 for i in range(100)], Level.PROBLEM, "100 Hz, where 200 are needed"),
        ([i / 200 for i in range(190)], Level.WARNING, "55 ms"),
        ([i / 400 for i in range(361)], Level.PROBLEM, "100 ms"),
    ],
)
def test_a_low_rate_and_a_long_gap_are_named(arrivals, level, words):
    [finding] = judge_timing("imu", arrivals, 1.0, 200, 0.08)
    assert finding.level is level
    assert words in finding.message
