"""In the standing pose the tip is 0.45 m ahead, and the hand's axes are the base's x, −y and −z."""

import itertools
import math

import numpy as np
import psutil
import pytest
from pytest import approx

from sim2real.errors import Refusal
from sim2real.hardware.franka.driver import Franka
from sim2real.hardware.franka.fci import Mode
from sim2real.robot.profile import Profile
from sim2real.safety.limits import Limits
from sockets import exposed, sockets_of

TURN = np.eye(7)[0]  # of the first joint


def test_it_only_listens_until_it_is_engaged_and_then_follows_and_lets_go(rig):
    emulator, stand = rig.emulator, rig.profile.keys.poses.stand
    rig.aim(stand + 0.3 * TURN)
    rig.arm.outside = np.array([3, 4, 5, 0, 0, 0.5])
    rig.run(0.05)
    rig.catch_up()
    assert (emulator.mode, emulator.counts["commands"]) == (Mode.IDLE, 0)
    assert rig.reading.joint_positions == approx(stand, abs=0.01)
    assert rig.reading.wrench == approx([3, -4, -5, 0, 0, -0.5], abs=0.08)
    # On the wire it is what the robot exerts, 49 mm behind the tip.
    assert rig.backend.sample.K_F_ext_hat_K[:3] == approx([-3, 4, 5], abs=0.08)
    assert rig.backend.sample.K_F_ext_hat_K[3:] == approx([-0.196, -0.147, 0.5], abs=0.01)

    rig.arm.outside = np.zeros(6)
    rig.engage()
    corners = itertools.product(*rig.profile.keys.hand.workspace)
    moment = 1.5 * (8 + 20 * max(math.hypot(*corner) for corner in corners))
    joints, hand = emulator.thresholds
    assert hand == approx([30] * 3 + [moment] * 3)
    assert joints == approx([moment] * 4 + [12] * 3)

    rig.aim(stand + 0.04 * TURN)
    rig.run(0.9)
    assert rig.tip == approx([0.45, 0.45 * 0.04, 0.09], abs=0.002)

    rig.aim(stand + 0.3 * TURN, kp=0)
    before = rig.tip
    rig.run(0.1)
    assert rig.tip == approx(before, abs=0.0005)

    rig.command = None
    rig.beside(rig.backend.close)
    assert (emulator.mode, emulator.counts["reflexes"]) == (Mode.IDLE, 0)
    assert rig.backend.process.returncode == 0


def test_a_reflex_stands_until_the_next_arming_which_moves_nothing(rig):
    emulator = rig.emulator
    rig.engage()
    emulator.inject("push", 0.02)
    rig.run(0.03)
    assert emulator.mode is Mode.MOVE  # That one is the monitor's to answer.
    emulator.inject("collision", 0.005)
    rig.until(lambda: "reflex" in rig.hazards)
    assert "(cartesian_reflex)" in rig.hazards["reflex"]
    rig.aim(rig.arm.joint_positions + 0.3 * TURN)
    rig.run(0.3)
    assert emulator.mode is Mode.REFLEX and not rig.backend.engaged
    rig.until(lambda: not rig.backend.hazards())  # or the monitor could never be reset

    before = rig.tip
    rig.engage()
    rig.run(0.1)
    assert emulator.mode is Mode.MOVE and rig.tip == approx(before, abs=0.001)


def test_late_commands_warn_and_twenty_in_a_row_stop_it(rig):
    emulator = rig.emulator
    rig.engage()
    emulator.inject("lossy")
    rig.aim(rig.arm.joint_positions + 0.3 * TURN)  # A leap, which must still ramp.
    rig.until(lambda: "packets_late" in rig.hazards)
    assert "about 30% of the commands" in rig.hazards["packets_late"]
    emulator.inject("lossy", 0)
    rig.run(0.01)

    emulator.inject("commands_lost", 0.0185)
    rig.run(0.03)
    assert (emulator.mode, emulator.counts["most_late_in_a_row"]) == (Mode.MOVE, 19)
    emulator.inject("commands_lost", 0.0195)
    rig.until(lambda: "packets_lost" in rig.hazards)
    assert emulator.mode is Mode.REFLEX

    rig.engage()
    emulator.inject("states_lost", 0.03)
    rig.until(lambda: emulator.counts["reflexes"] == 2 and not rig.backend.engaged)
    assert "20 commands in a row" in rig.hazards["packets_lost"]


def test_a_mode_or_a_blind_wrench_bars_arming_while_it_lasts(rig):
    rig.engage()
    for fault, hazard, fix in [
        ("user_stop", "user_stop", "Release it"),
        ("guiding", "wrong_mode", "Let go"),
        ("locked", "wrong_mode", "unlock the joints"),
        ("singular", "singular_pose", "bent pose"),
    ]:
        rig.emulator.inject(fault)
        rig.catch_up()
        assert fix in rig.backend.hazards()[hazard]
        with pytest.raises(Refusal, match=fix):
            rig.backend.engage()
        rig.emulator.inject(fault, 0)
        rig.catch_up()
        assert rig.emulator.mode is Mode.IDLE  # It does not take control back.
    rig.engage()
    assert rig.emulator.mode is Mode.MOVE


def test_without_its_driver_the_loop_stops_pulling_and_then_ends_control(rig):
    emulator = rig.emulator
    rig.engage()
    rig.aim(rig.arm.joint_positions + 0.5 * TURN)
    rig.run(0.05)
    rig.command = None
    rig.run(0.09)
    assert "driver_stalled" not in rig.hazards and rig.arm.joint_velocities[0] > 0.05
    assert rig.until(lambda: "driver_stalled" in rig.hazards) < 0.03

    rig.aim(rig.arm.joint_positions + 0.5 * TURN)  # A driver that wakes is not obeyed.
    before = rig.tip
    assert 0.25 < rig.until(lambda: emulator.mode is Mode.IDLE) < 1.01
    assert rig.tip == approx(before, abs=0.004)
    assert emulator.counts["reflexes"] == 0


def test_it_presses_with_the_springs_pull_and_closes_without_it(over_a_plate):
    rig = over_a_plate
    rig.engage()
    q = rig.arm.joint_positions
    rig.aim(q + np.linalg.pinv(rig.profile.hand.motion(q)[1]) @ [0, 0, -0.03, 0, 0, 0])
    rig.run(0.5)
    assert rig.reading.wrench[2] == approx(-10, abs=2)  # but for the joints' friction
    rig.command = None
    rig.beside(rig.backend.close)
    rig.run(0.1)
    assert rig.emulator.mode is Mode.IDLE and np.linalg.norm(rig.arm.wrench[:3]) < 3


def test_the_robot_stops_if_the_loop_is_killed(rig):
    rig.engage()
    rig.backend.process.kill()
    rig.until(lambda: "link_lost" in rig.hazards and rig.emulator.mode is Mode.REFLEX)
    with pytest.raises(Refusal, match="start the run anew"):
        rig.backend.engage()


def test_libfrankas_socket_is_tied_to_the_robot(rig):
    held = rig.beside(sockets_of, [psutil.Process(rig.backend.process.pid)])
    assert sorted(each.protocol for each in held.values()) == ["tcp", "udp"]
    assert not exposed(held)


def test_a_dropped_connection_is_named(rig):
    rig.engage()
    rig.emulator.inject("link_lost")
    rig.until(lambda: "link_lost" in rig.hazards)
    assert "Check the cable" in rig.hazards["link_lost"]
    assert rig.backend.process.wait(60) == 1  # and not by a signal


def test_another_arms_profile_is_never_armed(unconnected, arm):
    assert arm.urdf_text.count('xyz="0 -0.316 0"') == 1
    longer = arm.urdf_text.replace('xyz="0 -0.316 0"', 'xyz="0 -0.336 0"')
    rig = unconnected.connect(Profile.parse(arm.yaml_text, longer, "longer"))
    with pytest.raises(Refusal, match=r"flange 20 mm and 0\.0°"):
        rig.backend.engage()


def test_an_original_panda_is_told_what_it_needs(unconnected):
    unconnected.emulator.inject("old_system")
    with pytest.raises(Refusal, match=r"server version: 5.*5\.9\.0.*original Panda.*ros2_control"):
        unconnected.connect()


def test_silence_at_an_address_is_refused(arm, address):
    with pytest.raises(Refusal, match=f"No Franka answers at {address}.*activate FCI"):
        Franka(arm, Limits.of(arm), address)
