import math

import numpy as np
import pytest

from sim2real.errors import Refusal
from sim2real.hardware.feetech import registers as reg
from sim2real.hardware.feetech.driver import LEAD
from sim2real.hardware.feetech.faults import Injection
from sim2real.safety.monitor import Mode

OUT = np.array([0.0, -0.3, -0.2, 0.9, -1.5, 0.5])  # a pose from which a limp arm falls
FURTHER = OUT + np.array([0.9, 0, 0, 0, 0.5, 0])


@pytest.fixture
def moving(bench):
    rig = bench(pose=OUT).connect().arm()
    rig.target = FURTHER
    rig.run(0.3)
    assert rig.monitor.mode is Mode.ARMED and rig.robot.joint_velocities[0] > 0.2
    yield rig
    assert rig.emulator.counts["eeprom_writes"] == 0


def assert_held(rig, near, within=0.15):
    rig.run(0.6)
    pose = rig.robot.joint_positions
    rig.run(0.5)
    assert rig.robot.joint_positions == pytest.approx(pose, abs=0.004)
    assert pose == pytest.approx(near, abs=within)
    assert rig.column(reg.TORQUE_ENABLE) == [1] * 6


def test_before_arming_nothing_is_written_and_the_limp_arm_falls(bench):
    rig = bench(pose=OUT).connect()
    rig.driver.poll()
    rig.driver.write(rig.command(FURTHER))
    rig.run(1)
    rig.driver.close()
    assert rig.column(reg.TORQUE_ENABLE) == [0] * 6
    assert rig.emulator.counts["commands"] == 0
    assert not rig.reading.joint_efforts.any()
    assert np.abs(rig.robot.joint_positions - OUT).max() > 0.3


@pytest.mark.parametrize("seed", range(3))
def test_readings_are_the_true_angles_however_the_arm_was_assembled(bench, so101, seed):
    pose = np.random.default_rng(seed).uniform(so101.motors.lower, so101.motors.upper)
    rig = bench(pose=pose, seed=seed).connect()
    rig.driver.poll()
    assert rig.driver.read().joint_positions == pytest.approx(pose, abs=2 * math.pi / 4096)
    assert rig.driver.read() is None


def test_arming_moves_nothing_and_sets_the_torque_limit_in_ram(bench, so101):
    rig = bench().connect()
    rig.run(1)
    assert rig.robot.joint_positions == pytest.approx(so101.keys.poses.rest, abs=0.1)
    before = rig.robot.joint_positions
    assert_held(rig.arm(), before, 0.01)
    assert rig.column(reg.TORQUE_LIMIT) == [680] * 5 + [272]  # 2 and 0.8 of 2.94 N·m


def test_standard_servos_get_limits_and_efforts_by_their_voltage(bench):
    rig = bench(pose=OUT, power=0.5, injections=[Injection.parse("five_volts")]).connect().arm()
    # 16.5 kg·cm at 6 V is 1.35 N·m at 5 V. The limits are 1, 1.5 to carry the arm, and 0.4.
    assert rig.column(reg.TORQUE_LIMIT) == pytest.approx([741, 1000, *[741] * 3, 296], abs=2)
    rig.target = FURTHER
    rig.run(2)
    assert rig.robot.joint_positions == pytest.approx(FURTHER, abs=0.1)
    assert rig.reading.joint_efforts == pytest.approx(rig.robot.torque, abs=0.03)
    rig.emulator.inject("five_volts", 0)
    rig.run(0.05)
    assert rig.column(reg.TORQUE_LIMIT)[0] == 340


def test_servos_too_weak_to_carry_the_arm_are_not_armed(bench):
    rig = bench().connect()
    rig.emulator._voltage = 39
    with pytest.raises(Refusal, match=r"At 3\.9 V the servos give 1\.06 N·m, too little"):
        rig.arm()


@pytest.mark.parametrize(
    ("fault", "seconds"),
    [("overload", math.inf), ("silent_servo", math.inf), ("unplugged", 0.1), ("noise", math.inf)],
)
def test_a_hazard_of_the_driver_ends_a_push_on_the_table(bench, fault, seconds):
    rig = bench(pose=OUT).connect().arm()
    for _ in range(130):
        rig.driver.poll()
        rig.driver.write(rig.command([0, 1.2, 0.3, 0.3, -1.5, 0.5]))
        rig.sleep(0.01)
    pose = rig.robot.joint_positions
    assert rig.robot.torque[1] > 1.9
    rig.emulator.inject(fault, seconds)
    for _ in range(15 if seconds == math.inf else 70):
        rig.driver.poll()
        rig.sleep(0.01)
    unheard = [2] if fault in ("silent_servo", "noise") else []
    assert np.abs(np.delete(rig.robot.torque, unheard)).max() < 0.5
    assert fault != "noise" or rig.column(reg.TORQUE_LIMIT)[2] < 370  # 1.75 × 0.45 + 0.3 N·m
    assert rig.robot.joint_positions[:2] == pytest.approx(pose[:2], abs=0.1)
    assert rig.column(reg.TORQUE_ENABLE) == [1] * 6


@pytest.mark.parametrize("fault", ["silent_servo", "noise", None], ids=str)
def test_a_gap_on_the_bus_or_a_pause_of_the_driver_is_ridden_out(moving, fault):
    if fault:
        moving.emulator.inject(fault, 0.2)
    else:
        moving.sleep(0.2)
    moving.run(1.8)
    assert moving.monitor.mode is Mode.ARMED and not moving.gate.hazards(moving.emulator.now)
    assert moving.robot.joint_positions == pytest.approx(FURTHER, abs=0.05)
    assert moving.column(reg.TORQUE_LIMIT) == [680] * 5 + [272]


def test_it_follows_and_reports_speed_and_effort(moving):
    robot = moving.robot
    moving.driver.poll()
    assert moving.driver.read().joint_velocities == pytest.approx(robot.joint_velocities, abs=0.05)
    moving.run(1.5)
    assert robot.joint_positions == pytest.approx(FURTHER, abs=0.05)
    assert robot.torque[1] < -0.3
    assert moving.reading.joint_efforts == pytest.approx(robot.torque, abs=0.03)


def test_a_wild_command_gets_a_near_goal_which_the_arm_holds_if_the_driver_dies(bench):
    rig = bench(pose=OUT).connect().arm()
    rig.driver.poll()
    before = rig.robot.joint_positions
    rig.driver.write(rig.command([1e9, -9, -9, 9, 9, 9], limit=1e9))
    assert rig.column(reg.TORQUE_LIMIT) == [680] * 5 + [272]
    rig.sleep(1.5)
    moved = np.abs(rig.robot.joint_positions - before)
    assert (moved > 0.1).all() and (moved < LEAD + 0.01).all()


def test_a_servos_own_lower_torque_limit_stands_and_zero_means_zero(bench):
    rig = bench()
    rig.emulator.servos[0][reg.MAX_TORQUE] = 300
    rig.connect().arm()
    assert rig.column(reg.TORQUE_LIMIT)[:2] == [300, 680]
    rig.driver.write(rig.command(OUT, limit=0.0))
    assert rig.column(reg.TORQUE_LIMIT) == [0] * 6


@pytest.mark.parametrize(
    ("fault", "seconds", "corrupt"),
    [("corrupt_packet", 1, 1), ("garbage", 1, 0), ("silent_servo", 0.01, 0), ("deaf", 0.06, 0)],
)
def test_a_passing_flaw_is_ridden_out(moving, fault, seconds, corrupt):
    moving.emulator.inject(fault, seconds)
    moving.run(1.5)
    assert moving.monitor.mode is Mode.ARMED
    assert moving.driver.counts["corrupt_packets"] == corrupt
    assert moving.robot.joint_positions == pytest.approx(FURTHER, abs=0.05)


@pytest.mark.parametrize(
    ("fault", "hazard", "cause"),
    [
        ("noise", "bus_corrupt", "corrupt"),
        ("silent_servo", "servo_silent", "no answer from elbow_flex (id 3). "),
        ("unplugged", "port_lost", "port has gone"),
        ("low_voltage", "servo_voltage", "power supply"),
        ("overload", "servo_overload", "elbow_flex reports an overload"),
        ("motor_overheated", "motor_overheated", "elbow_flex is at 65 °C"),
    ],
)
def test_a_fault_is_named_and_the_arm_holds_until_it_is_armed_again(moving, fault, hazard, cause):
    before = moving.robot.joint_positions
    moving.emulator.inject(fault)
    assert_held(moving, before)
    assert moving.monitor.mode is Mode.FAULT
    assert moving.monitor.fault.name == hazard and cause in moving.monitor.fault.cause
    with pytest.raises(Refusal, match=hazard):
        moving.monitor.reset(moving.emulator.now)
    moving.emulator.inject(fault, 0)
    moving.run(0.7)
    assert moving.robot.joint_positions == pytest.approx(before, abs=0.15)
    moving.monitor.reset(moving.emulator.now)
    moving.arm().run(0.7)
    assert moving.robot.joint_positions[0] > before[0] + 0.3


def test_servos_that_take_no_goal_are_found_not_to_follow(moving):
    before = moving.robot.joint_positions
    moving.emulator.inject("deaf")
    assert_held(moving, before)
    assert moving.monitor.fault.name == "not_following"


def test_a_servo_that_browns_out_is_caught_where_it_has_fallen_to(moving):
    before = moving.robot.joint_positions
    moving.emulator.inject("brownout")
    moving.run(0.15)
    fallen = moving.robot.joint_positions
    assert fallen[2] > before[2] + 0.04
    moving.run(0.1)
    assert "elbow_flex has lost its torque" in moving.driver.hazards()["servo_limp"]
    assert_held(moving, fallen, 0.06)
    assert moving.robot.joint_positions[2] >= fallen[2]
    assert moving.monitor.mode is Mode.FAULT
    assert moving.column(reg.TORQUE_LIMIT)[2] == 680
    before, moving.target = moving.robot.joint_positions, None
    moving.monitor.reset(moving.emulator.now)
    moving.arm().run(0.2)
    assert moving.robot.joint_positions == pytest.approx(before, abs=0.003)


def test_a_servo_that_restarts_outside_its_range_is_not_sent_into_it(moving):
    moving.emulator.inject("brownout")
    moving.run(0.02)
    moving.emulator.servos[2]._mounting += 1400
    moving.run(0.5)
    assert "elbow_flex has lost its torque" in moving.driver.hazards()["servo_limp"]
    assert moving.column(reg.TORQUE_ENABLE) == [1, 1, 0, 1, 1, 1]


@pytest.mark.parametrize("count", [4095, 100])
def test_a_wrist_is_not_armed_where_its_count_wraps(bench, count):
    rig = bench()
    wrist = rig.emulator.servos[4]
    wrist._mounting += count - wrist[reg.POSITION]
    rig.sleep(0.01)
    with pytest.raises(Refusal, match="wrist_roll is half a turn from its zero"):
        rig.connect().arm()
    assert rig.emulator.counts["commands"] == 0


def test_a_wrist_that_was_dragged_to_where_its_count_wraps_is_not_armed_again(bench):
    rig = bench().connect().arm()
    rig.monitor.stop()
    wrist = rig.emulator.servos[4]
    while wrist[reg.POSITION] > 80:
        wrist._mounting -= 40
        rig.run(0.01)
    assert not rig.driver.holding
    with pytest.raises(Refusal, match="wrist_roll is half a turn from its zero"):
        rig.driver.engage()


@pytest.mark.parametrize(
    ("limit", "lead", "kept"),
    [(100, 60, (100, 60)), (400, 60, (272, 60)), (272, 135, (272, 130)), (0, 60, (272, 0))],
    ids=["gentle", "too strong", "eased off", "without torque"],
)
def test_arming_keeps_the_grip_that_a_servo_has(bench, limit, lead, kept):
    rig = bench(pose=OUT).connect().arm()
    rig.driver.close()
    rig.connect()
    jaw = rig.emulator.servos[5]
    jaw[reg.TORQUE_LIMIT], jaw[reg.GOAL] = limit, jaw[reg.POSITION] - lead
    rig.driver.engage()
    assert (jaw[reg.TORQUE_LIMIT], jaw[reg.POSITION] - jaw[reg.GOAL]) == pytest.approx(kept, abs=3)


def test_a_position_that_leaps_for_good_is_not_blamed_on_the_cables(moving):
    moving.emulator.servos[4]._mounting += 2000
    moving.run(0.1)
    assert moving.monitor.fault.name == "position_leap"
    assert "wrist_roll" in moving.monitor.fault.cause


def test_a_servo_that_protects_itself_is_not_switched_on_again(moving):
    moving.emulator.inject("thermal_cutoff", 0.2)  # It cools by a degree, and its error clears.
    moving.run(0.05)
    commands = moving.emulator.counts["commands"]
    moving.run(0.3)
    assert moving.monitor.fault.name == "servo_overheated"
    assert moving.column(reg.TORQUE_ENABLE) == [1, 1, 0, 1, 1, 1]
    assert moving.emulator.counts["commands"] == commands


def test_a_servo_whose_error_clears_as_it_cuts_its_torque_stays_off(moving):
    moving.emulator.inject("overload")
    moving.run(0.06)
    moving.emulator.inject("overload", 0)
    moving.emulator.servos[2][reg.TORQUE_ENABLE] = 0
    moving.sleep(0.005)
    moving.run(0.05)
    assert moving.column(reg.TORQUE_ENABLE) == [1, 1, 0, 1, 1, 1]
    assert "servo_limp" not in moving.driver.hazards()


def test_an_overloaded_servo_that_then_browns_out_is_caught(moving):
    moving.emulator.inject("overload", 0.06)
    moving.run(0.05)
    moving.emulator.inject("brownout")
    moving.run(0.25)
    assert moving.column(reg.TORQUE_ENABLE) == [1] * 6


def test_one_wild_sample_of_a_limp_servo_does_not_become_its_goal(moving):
    moving.emulator.inject("silent_servo", 0.1)  # A long gap excuses any leap.
    moving.run(0.08)
    moving.sleep(0.03)
    elbow = moving.emulator.servos[2]
    elbow.power_up()
    true = elbow[reg.POSITION]
    elbow[reg.POSITION] -= 600
    moving.run(0.15)
    assert elbow[reg.TORQUE_ENABLE]
    assert true <= elbow[reg.GOAL] == pytest.approx(elbow[reg.POSITION], abs=40)


def test_one_wild_sample_that_passes_the_checksum_does_nothing(moving):
    servo = moving.emulator.servos[1]
    for register, value in ((reg.TEMPERATURE, 150), (reg.STATUS, 4), (reg.POSITION, 3000)):
        servo[register] = value
        moving.run(0.05)
    assert moving.monitor.mode is Mode.ARMED
    assert moving.driver.counts["corrupt_packets"] == 1


def test_the_torque_never_goes_on_with_a_goal_that_did_not_arrive(bench):
    rig = bench(injections=[Injection.parse("deaf")]).connect()
    written = []
    rig.emulator._write = lambda servo, address, data: written.append(address)
    with pytest.raises(Refusal, match="does not take its goal"):
        rig.arm()
    assert set(written) == {reg.ACCELERATION.address}


@pytest.mark.parametrize(
    ("register", "value", "cause"),
    [
        (reg.MODEL, 2825, "wrist_flex is model 2825"),
        (reg.MODE, 1, "wrist_flex is in operating mode 1"),
        (reg.ID, 9, r"from wrist_flex \(id 4\)\. "),
        (reg.RANGE_MAX, 3000, "wrist_flex's range_max is .* in the file and 3000 in the servo"),
    ],
)
def test_another_servo_is_refused_at_the_start(bench, register, value, cause):
    rig = bench()
    rig.emulator.servos[3][register] = value
    with pytest.raises(Refusal, match=cause):
        rig.connect()
    assert rig.emulator.counts["commands"] == 0


def test_another_arms_calibration_is_refused_at_the_start_and_at_arming(bench):
    rig = bench()
    rig.file.write_text(bench(seed=1).emulator.calibration)
    with pytest.raises(Refusal, match=r"not the calibration of the arm.*homing_offset.*leader"):
        rig.connect()
    rig.file.write_text(rig.emulator.calibration)
    rig.connect().emulator.inject("wrong_calibration")
    with pytest.raises(Refusal, match="not the calibration of the arm"):
        rig.arm()
    assert rig.emulator.counts["commands"] == 0


def test_another_arm_on_a_port_that_came_back_is_not_believed(moving):
    moving.emulator.inject("unplugged", 0.2)
    moving.emulator.inject("wrong_calibration")
    moving.run(0.1)
    states = moving.driver.counts["states"]
    moving.run(1)
    assert "not the calibration" in moving.driver.hazards()["port_lost"]
    assert moving.driver.counts["states"] == states


def test_a_joint_outside_its_range_bars_arming(bench):
    rig = bench()
    rig.emulator.servos[1]._mounting -= 200  # The horn has slipped.
    rig.sleep(0.01)
    with pytest.raises(Refusal, match=r"shoulder_lift is 1\d° outside its calibrated range"):
        rig.connect().arm()
    assert rig.emulator.counts["commands"] == 0


def test_a_servo_that_counts_whole_turns_is_named(bench):
    rig = bench().connect()
    rig.emulator.servos[4][reg.POSITION] += 4096
    with pytest.raises(Refusal, match=r"wrist_roll is .* counts whole turns"):
        rig.driver.engage()


def test_at_exit_the_arm_holds_unless_it_is_at_rest(moving, bench):
    before = moving.robot.joint_positions
    moving.driver.close()
    moving.sleep(1)
    assert moving.robot.joint_positions == pytest.approx(before, abs=0.15)
    assert "hold their last goal" in moving.driver.parting
    goals = moving.column(reg.GOAL)
    moving.target = None
    moving.connect().arm().run(0.2)
    assert moving.column(reg.GOAL) == goals

    resting = bench().connect().arm()
    resting.driver.close()
    assert resting.column(reg.TORQUE_ENABLE) == [0] * 6
    assert resting.driver.parting == "The arm's torque is off."
