import math
import socket

import numpy as np
import pytest

from sim2real.cli.main import main
from sim2real.errors import Refusal
from sim2real.hardware.go2.codec import Go2Codec
from sim2real.hardware.go2.wire import LOW_CMD, LOW_STATE
from sim2real.hardware.unitree import channels
from sim2real.hardware.unitree.emulator import require_loopback
from sim2real.hardware.unitree.faults import Injection
from sim2real.hardware.unitree.interfaces import robot_domain
from sim2real.hardware.unitree.link import Link
from sim2real.hardware.unitree.switcher import Switcher


def packet(rig, pose):
    rig.hold(pose)
    return Go2Codec(rig.profile).encode(rig.command)


def test_it_holds_the_last_command_and_ignores_a_corrupt_one(bench, go2):
    rig, poses = bench(hanging=True, released=True), go2.keys.poses
    writer = rig.link().writer(channels.commands(Go2Codec))
    writer.send(packet(rig, poses.stand))
    rig.run(0.002)
    writer.send(packet(rig, poses.rest)[:-1] + b"?")
    rig.run(0.002)
    writer.send(packet(rig, poses.rest * math.nan))
    rig.run(1.0)
    assert rig.emulator.robot.joint_positions == pytest.approx(poses.stand, abs=0.04)
    assert rig.emulator.counts["corrupt_commands"] == 2


def test_its_built_in_controller_fights_commands(bench, go2):
    rig, poses = bench(hanging=True), go2.keys.poses
    rig.link().writer(channels.commands(Go2Codec)).send(packet(rig, poses.rest))
    rig.run(1.5)
    calf = rig.emulator.robot.joint_positions[2]
    assert poses.rest[2] + 0.3 < calf < poses.stand[2] - 0.3


def test_a_stopped_motor_and_unitrees_empty_targets_give_no_torque(bench):
    rig, record = bench(hanging=True, released=True), LOW_CMD.record()
    motors = record["motor_cmd"]
    motors["kp"], motors["kd"], motors["tau"][:6] = 50, 5, 3
    motors["mode"][6:], motors["q"][6:], motors["dq"][6:] = 1, 2.146e9, 16000
    rig.link().writer(channels.commands(Go2Codec)).send(LOW_CMD.encode(record))
    rig.run(0.02)
    assert rig.emulator.counts["commands"] == 1
    assert not rig.emulator.robot.torque.any()


def test_a_fault_begins_and_ends_at_its_time_after_the_first_command(bench, go2):
    rig = bench(released=True, injections=[Injection.parse("motor_hot@0.1+0.05")])
    states, hot = rig.link().reader(channels.states(Go2Codec)), []
    rig.run(0.3)
    rig.link().writer(channels.commands(Go2Codec)).send(packet(rig, go2.keys.poses.rest))
    for _ in range(100):
        rig.run(0.002)
        hot.append(LOW_STATE.decode(states.take()[0])["motor_state"]["temperature"].max() >= 85)
    assert np.flatnonzero(hot)[[0, -1]] == pytest.approx([50, 74], abs=1.5)


def test_a_shove_knocks_it_over_to_its_left_as_roll_and_quaternion_agree(bench):
    rig = bench()
    states = rig.link().reader(channels.states(Go2Codec))
    rig.run(1.2)
    rig.emulator.inject("shove")
    rig.run(0.2)
    imu = LOW_STATE.decode(states.take()[0])["imu_state"]
    roll = float(imu["rpy"][0])
    assert roll < -0.9
    assert imu["quaternion"][:2] == pytest.approx([math.cos(roll / 2), math.sin(roll / 2)], abs=0.1)


def test_a_client_in_the_newer_dialect_is_served_too(bench, go2):
    rig = bench()
    rig.links.append(link := Link("lo", robot_domain("go2"), newer=True))
    states, commands = (
        link.reader(channels.states(Go2Codec)),
        link.writer(channels.commands(Go2Codec)),
    )
    rig.run(0.2)
    commands.send(packet(rig, go2.keys.poses.rest))
    assert Switcher(link, rig.run).mode() == "normal"
    assert LOW_STATE.decode(states.take()[0])["tick"] > 200
    assert rig.emulator.counts["commands"] == 1


def test_it_refuses_every_interface_but_loopback():
    require_loopback("lo")
    for name in {name for _, name in socket.if_nameindex()} - {"lo"} | {"eth99"}:
        with pytest.raises(Refusal):
            require_loopback(name)  # This looks at flags, and opens no DDS.


@pytest.mark.parametrize(
    ("words", "fix"),
    [
        (["go3"], "Did you mean 'go2'"),
        (["go2", "--inject", "tlit"], "Did you mean 'tilt'"),
        (["go2", "--inject", "tilt@soon"], "tilt@5"),
        (["go2", "--inject", "tilt@-1"], "tilt@5"),
        (["go2", "--seconds", "nan"], "above zero"),
        (["go2", "--field-robot", "-1"], "from 0"),
        (["go2", "--interface", "eth99"], "no network interface"),
    ],
)
def test_the_command_refuses_bad_input(words, fix, capsys):
    assert main(["emulate", *words]) == 2
    assert fix in capsys.readouterr().err
