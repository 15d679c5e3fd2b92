import math

import numpy as np
import pytest

from sim2real.errors import Refusal
from sim2real.hardware.dynamixel import registers as reg
from sim2real.hardware.dynamixel.faults import VICTIM

MODE, TORQUE, D, P, WATCHDOG = (11, 1), (64, 1), (80, 2), (84, 2), (98, 1)
CAP, GOAL, POSITION = (102, 2), (116, 4), (132, 4)
OPEN = np.array([0, 0.1, 0.2, 0.3] * 4)


def test_until_it_is_armed_it_reads_and_writes_nothing(rig):
    hand = rig(pose=np.zeros(16))
    hand.driver.connect()
    assert hand.column(*POSITION) == [2048] * 16
    assert not hand.run(0.05, target=1.0)
    assert hand.reading.joint_positions == pytest.approx(hand.robot.joint_positions, abs=0.01)
    assert not hand.reading.joint_efforts.any()
    assert hand.reading.motor_temperatures.tolist() == [35] * 16
    hand.driver.close()
    assert hand.emulator.counts["commands"] == 0


def test_arming_sets_the_registers_that_the_profile_stands_for_and_moves_nothing(rig):
    hand = rig().armed()
    # 0.93 N·m at 1.8 A, and 651.9 counts a radian: 2.1 N·m/rad are 6.235 mA a count, or 798 / 128.
    assert hand.column(*P) == [608, 798, 798, 798] * 3 + [798] * 4
    assert hand.column(*D) == [190] * 16
    assert hand.column(*CAP) == [541] * 16
    assert (hand.column(*MODE), hand.column(*TORQUE)) == ([5] * 16, [1] * 16)
    assert hand.column(*WATCHDOG) == [25] * 16
    assert not hand.run(0.3)
    assert hand.robot.joint_positions == pytest.approx(hand.profile.keys.poses.rest, abs=0.05)


def test_the_eeprom_is_written_once_and_the_torque_goes_off_at_the_end(rig):
    hand = rig().armed()
    hand.driver.close()
    assert hand.column(*TORQUE) == [0] * 16 and hand.driver.parting == "The hand's torque is off."
    hand.armed()
    assert hand.emulator.counts["eeprom_writes"] == 16


def test_the_fingers_follow_and_are_read_in_si_units(rig):
    hand = rig().armed()
    hand.run(0.06, OPEN)
    assert hand.reading.joint_velocities[1] == pytest.approx(
        hand.robot.joint_velocities[1], rel=0.1
    )
    assert hand.reading.joint_efforts[2] == pytest.approx(-0.28, abs=0.002)
    assert not hand.run(0.8, OPEN)
    assert hand.robot.joint_positions == pytest.approx(OPEN, abs=0.07)
    assert hand.column(*GOAL)[:4] == [2048, 2113, 2178, 2244]


@pytest.mark.parametrize(("power", "limit", "cap"), [(1, 9, 541), (0.5, 9, 270), (1, 0.1, 193)])
def test_a_wild_command_is_kept_near_and_within_the_current(rig, power, limit, cap):
    hand = rig(power=power).armed()
    hand.run(0.03, 50.0, limit)
    assert hand.column(*CAP) == [cap] * 16
    assert np.subtract(hand.column(*GOAL), hand.column(*POSITION)).max() <= 229  # 0.35 rad
    assert np.abs(hand.robot.torque).max() <= cap * 0.93 / 1800 + 1e-9


def test_a_lite_hand_and_a_servos_own_limit_lower_the_cap(rig):
    hand = rig()
    hand.emulator.servos[0][reg.MODEL], hand.emulator.servos[1][reg.CURRENT_LIMIT] = 1200, 300
    assert hand.armed().column(*CAP)[:3] == [350, 300, 541]
    assert "XL330-M288, is kept to 0.12 N·m" in hand.driver.doubts[0].message


def test_the_servos_stop_when_the_driver_falls_silent_and_only_arming_frees_them(rig):
    hand = rig().armed()
    hand.wait(0.45)
    assert not hand.run(0.12, OPEN)
    hand.wait(0.55)
    assert hand.column(*WATCHDOG) == [-1] * 16
    before = hand.robot.joint_positions
    assert list(hand.run(0.2, 1.0)) == ["bus_watchdog"]
    assert hand.robot.joint_positions == pytest.approx(before, abs=0.05)
    hand.run(0.55)
    hand.driver.engage()
    assert not hand.run(0.2, 1.0) and hand.robot.joint_positions[3] > before[3] + 0.2


@pytest.mark.parametrize(
    ("fault", "hazard", "cause"),
    [
        ("silent_servo", "servo_silent", "middle_mcp (id 5)"),
        ("noise", "bus_corrupt", "corrupt"),
        ("unplugged", "port_lost", "USB cable"),
        ("brownout", "servo_limp", "middle_mcp (id 5) has lost its torque"),
        ("overload", "servo_overload", "middle_mcp (id 5) reports an overload"),
        ("motor_overheated", "servo_overheated", "is at 65 °C"),
    ],
)
def test_a_fault_is_named_and_ends_the_commands(rig, fault, hazard, cause):
    hand = rig().armed()
    hand.emulator.inject(fault)
    found = hand.run(0.48, hand.profile.keys.poses.rest)
    assert list(found) == [hazard] and cause in found[hazard]
    hand.run(0.05, OPEN)
    assert min(hand.column(*GOAL)[1:4]) > 2340  # near the rest pose's 0.5 rad
    assert any(hand.column(*TORQUE)) == (fault != "motor_overheated")
    with pytest.raises(Refusal, match="Not arming"):
        hand.driver.engage()


@pytest.mark.parametrize(
    "faults", [{"silent_servo": 9}, {"noise": 9}, {"overload": 9, "deaf": 0.1}], ids="+".join
)
def test_after_a_fault_no_finger_presses_on(rig, faults):
    hand = rig().armed()
    stops = hand.profile.motors.upper
    hand.robot.engine.step = lambda *_: None  # Something blocks every finger.
    hand.run(0.05, stops)
    assert np.subtract(hand.column(*GOAL), hand.column(*POSITION)).min() > 150
    for fault, seconds in faults.items():
        hand.emulator.inject(fault, seconds)
    assert hand.run(0.6, stops)
    leads = np.subtract(hand.column(*GOAL), hand.column(*POSITION))
    assert not np.delete(leads, VICTIM).any()


def test_a_servo_that_would_restart_with_torque_and_no_cap_is_refused(rig):
    hand = rig()
    hand.emulator.servos[3].memory[60] = 1
    with pytest.raises(Refusal, match=r"index_dip \(id 3\) .* Startup Configuration"):
        hand.driver.connect()


def test_a_short_silence_is_ridden_out_and_a_lost_cap_is_sent_again(rig):
    hand = rig().armed()
    hand.emulator.inject("silent_servo", 0.2)
    hand.emulator.inject("deaf", 0.3)
    assert not hand.run(0.5, OPEN, 0.1)
    assert hand.column(*CAP) == [193] * 16


def test_servos_that_take_no_settings_get_no_torque(rig):
    hand = rig("deaf")
    with pytest.raises(Refusal, match="does not take its settings"):
        hand.armed()
    assert not any(hand.column(*TORQUE))


def test_a_finger_that_reads_what_it_cannot_is_not_armed(rig):
    hand = rig("backwards_finger")
    with pytest.raises(Refusal, match=rf"middle_mcp \(id 5\) reads -{math.degrees(0.5):.0f}°"):
        hand.armed()
    assert hand.emulator.counts["commands"] == 0
