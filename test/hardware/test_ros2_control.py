"""The ros2_control backend without ROS, on simulated time."""

import contextlib
from dataclasses import replace

import numpy as np
import pytest

from sim2real.errors import Refusal
from sim2real.hardware.ros2_control.driver import ControllerFacts, Ros2Control
from sim2real.hardware.ros2_control.sources import Sources
from sim2real.hardware.ros2_control.wiring import Wiring
from sim2real.nodes.settings import load_settings
from sim2real.robot.state import Imu, JointCommand
from sim2real.safety import validity
from sim2real.safety.limits import Limits
from small_robots import WHEEL, rover

DEFAULTS = load_settings()["hardware_driver"]
EFFORT = {"command_interface": "effort", "controller_timeout": 0.1}
SERVO = {"servo_kp": [200.0], "servo_kd": [2.0]}
FRONT, REAR, ALL = range(6), range(6, 12), range(12)
STILL = np.zeros(12)


class Rig:
    """A robot whose messages are made by hand, and a controller that keeps what it is sent."""

    def __init__(self, profile, **settings):
        self.names, self.pose = profile.joints, profile.keys.poses.stand
        self.facts, self.sent, self.stamp = ControllerFacts(profile.joints), [], 10**9
        self.random, self.troubles = np.random.default_rng(0), {}
        wiring = Wiring.read((DEFAULTS | {"servo_kp": [40.0]} | settings).__getitem__, profile)
        self.backend = Ros2Control(profile, Limits.of(profile), wiring, self, lambda: self.now)
        self.now = 0.0

    def send(self, values):
        self.sent.append(values)

    def ask(self):
        return self.facts

    def hazards(self):
        return self.troubles

    def tick(self, seconds=0.005):
        self.now, self.stamp = self.now + seconds, self.stamp + round(seconds * 1e9)

    def imu(self, stamp=None, force=(0, 0, 9.81), turn=(0, 0, 0, 1)):
        sample = Imu(np.array(turn, float), np.zeros(3), np.array(force, float))
        self.backend.sources.take_imu(sample, stamp or self.stamp, self.now)

    def joints(self, rows=ALL, q=None, dq=STILL, efforts=None, stamp=None):
        q = self.pose + self.random.normal(0, 1e-9, 12) if q is None else q
        columns = [[] if c is None else [c[row] for row in rows] for c in (q, dq, efforts)]
        self.backend.take_joints([self.names[row] for row in rows], columns, stamp or self.stamp)
        return self.backend.read()

    def run(self, seconds, rate=200):
        readings = []
        for _ in range(round(seconds * rate)):
            self.tick(1 / rate)
            self.imu()
            readings.append(self.joints())
        return [reading for reading in readings if reading]

    def arm(self):
        self.run(0.6)
        self.backend.engage()
        return self

    def write(self, position, kp=40.0, kd=1.0, effort=0.0, limit=10.0):
        columns = (position, 0.0, effort, kp, kd, limit)
        self.backend.write(JointCommand(*(column + STILL for column in columns)))
        return np.array(self.sent[-1]) if self.sent else None


@pytest.fixture
def rig(go2):
    return Rig(go2)


def test_joints_are_matched_by_name_across_messages_and_among_strangers(rig):
    for _ in range(50):
        rig.tick()
        q, dq, efforts = rig.pose + rig.random.normal(0, 0.1, (3, 12))
        parts = np.array_split(rig.random.permutation(12), rig.random.integers(1, 5))
        for part in parts:
            assert rig.backend.read() is None
            names = ["wheel", *(rig.names[row] for row in part)]
            columns = [[np.nan, *column[part]] for column in (q, dq, efforts)]
            rig.backend.take_joints(["gripper"], ([], [], []), rig.stamp)
            rig.backend.take_joints(names, columns, rig.stamp)
        reading = rig.backend.read()
        found = [reading.joint_positions, reading.joint_velocities, reading.joint_efforts]
        assert np.array_equal(found, [q, dq, efforts])
        assert reading.stamp == rig.stamp


def test_halves_get_back_in_step_after_a_lost_message(rig):
    rig.joints(REAR)
    for step in range(4):
        rig.tick()
        q = rig.pose + 0.01 * step
        first, second = rig.joints(FRONT, q), rig.joints(REAR, q)
    assert first is None
    assert np.array_equal(second.joint_positions, q)


@pytest.mark.parametrize("absent", [None, STILL * np.nan], ids=["empty", "nan"])
def test_missing_velocities_are_worked_out(rig, absent):
    for step in range(20):
        rig.tick()
        reading = rig.joints(q=rig.pose + 0.005 * step * np.arange(12) / 10, dq=absent)
    assert reading.joint_velocities == pytest.approx(np.arange(12) / 10, abs=1e-4)
    assert "velocity of all joints is NaN or absent" in rig.backend.sources.stand_ins()


@pytest.mark.parametrize("nothing", [0, np.nan])
def test_an_orientation_that_was_never_given_is_absent(rig, nothing):
    rig.imu(turn=[nothing] * 4, force=[nothing] * 3)
    imu = rig.joints().imu
    assert imu.orientation is None and validity.imu_flaw(imu) is None
    assert "no orientation" in rig.backend.sources.stand_ins()


def test_an_orientation_that_turns_nan_is_passed_on_for_the_monitor_to_see(rig):
    rig.run(0.01)
    assert rig.backend.sources.stand_ins() == ""
    rig.tick()
    rig.imu(turn=[np.nan] * 4)
    assert validity.imu_flaw(rig.joints().imu).name == "non_finite_state"


@pytest.mark.parametrize(
    ("lists", "counts", "after"),
    [
        ([("a", ALL), ("a", ALL)], {"a": 2}, 0.6),
        ([("a", ALL), ("a", REAR)], {"a": 2}, 0),
        ([("a", ALL), ("b", [11])], {"a": 1, "b": 1}, 0),
        ([("a", FRONT), ("a", REAR)], {"a": 2}, None),
        ([("a", ALL), ("a", [12])], {"a": 2}, None),
        ([("a", ALL), ("a", REAR)], {"a": 1}, None),
    ],
    ids=["twins", "overlap", "two topics", "halves", "a gripper's", "one node's two lists"],
)
def test_two_publishers_of_one_joint_are_a_hazard(rig, lists, counts, after):
    rig.run(0.6)
    names, found = (*rig.names, "gripper"), []
    for _ in range(5):
        for topic, rows in lists:
            rig.backend.publishers.hear(topic, [names[row] for row in rows], rig.now)
        rig.backend.publishers.count(counts, rig.now)
        found.append("second_publisher" in rig.backend.hazards())
        with contextlib.nullcontext() if after is None else pytest.raises(Refusal, match="stop"):
            rig.backend.engage()
        rig.run(0.2)
    assert found == [after is not None and step / 5 >= after for step in range(5)]


def test_a_velocity_that_turns_nan_is_passed_on_for_the_monitor_to_see(rig):
    rig.run(0.01)
    rig.tick()
    assert np.isnan(rig.joints(dq=STILL * np.nan).joint_velocities).all()


@pytest.mark.parametrize("efforts", [None, STILL, STILL * np.nan], ids=["empty", "zero", "nan"])
def test_unmeasured_efforts_are_left_out(rig, efforts):
    assert rig.joints(efforts=efforts).joint_efforts is None


@pytest.mark.parametrize("rate", [200, 250, 333, 500, 1000])
def test_a_faster_robot_is_thinned_to_the_profile_s_rate(rig, rate):
    assert len(rig.run(1, rate)) == pytest.approx(200, abs=1)
    assert rig.backend.sources.rate() == pytest.approx(200, rel=0.03)


def test_jitter_costs_no_state(rig):
    for _ in range(200):
        rig.tick()
        assert rig.joints(stamp=rig.stamp + int(rig.random.integers(-1e6, 1e6)))


@pytest.mark.parametrize("silent", [True, False], ids=["silent", "one stamp"])
def test_a_live_half_does_not_hide_a_stale_one(rig, silent):
    old = rig.run(0.1)[-1].stamp
    for _ in range(97):  # The Go2's state_timeout and ride_out are 0.48 s together.
        assert "stale_state" not in rig.backend.hazards() or rig.now > 0.579
        rig.tick()
        assert rig.joints(FRONT) is None
        assert silent or rig.joints(REAR, stamp=old) is None
    cause = rig.backend.hazards()["stale_state"]
    assert "RR_calf_joint on robot/joint_states" in cause
    assert "FL_" not in cause


@pytest.mark.parametrize(
    ("parts", "stuck", "speed", "measured"),
    [((FRONT, REAR), REAR, 0.02, True), ((ALL,), [11], 1.0, True), ((ALL,), [11], 3.0, False)],
    ids=["one message", "one joint", "without velocities"],
)
def test_values_that_repeat_under_new_stamps_are_frozen(rig, parts, stuck, speed, measured):
    q = rig.pose.copy()
    for step in range(32):
        rig.tick()
        rig.imu()
        q += [0 if step >= 10 and row in stuck else speed * 0.005 for row in ALL]
        for part in parts:
            rig.joints(part, q, STILL + speed if measured else None)
        assert step > 27 or not rig.backend.hazards()
    cause = rig.backend.hazards()["frozen_state"]
    assert [row for row in ALL if rig.names[row] in cause] == list(stuck)


@pytest.mark.parametrize("dq", [STILL, None])
def test_a_coarse_encoder_at_rest_is_not_frozen(rig, dq):
    for step in range(100):
        rig.tick()
        rig.imu()
        rig.joints(q=rig.pose + 0.0015 * (step // 40), dq=dq)
        assert not rig.backend.hazards()


def test_a_repeat_after_a_pause_is_no_freeze(rig):
    for gap in (0.005, 0.2):
        rig.tick(gap)
        rig.imu()
        rig.joints(q=rig.pose, dq=STILL + 1)
    assert not rig.backend.hazards()


def test_a_slow_imu_is_held_and_a_dead_one_is_not(rig):
    old, held = rig.run(0.1)[-1].stamp, []
    for _ in range(97):
        assert not rig.backend.hazards() or rig.now > 0.579
        rig.tick()
        rig.imu(stamp=old)
        held.append(rig.joints().imu is not None)
    assert all(held[:4])
    assert not any(held[5:])
    assert list(rig.backend.hazards()) == ["stale_imu"]


def test_a_fast_accelerometer_is_averaged(rig):
    for force in (0, 0, 50, 0, 0):
        rig.tick(0.001)
        rig.imu(force=(force, 0, 9.81))
    assert rig.joints().imu.linear_acceleration == pytest.approx([10, 0, 9.81])


@pytest.mark.parametrize(("back", "name"), [(0.01, "out_of_order_state"), (0.9, "clock_jump")])
def test_stamps_that_go_back_are_reported_and_then_outlived(rig, back, name):
    rig.run(0.1)
    rig.stamp -= round(back * 1e9)
    rig.run(0.005)
    assert name in rig.backend.hazards()
    assert len(rig.run(0.6)) >= 118
    assert not rig.backend.hazards()


@pytest.mark.parametrize(
    ("rows", "columns"),
    [([0, 1], ([0.0], [], [])), ([0, 1], ([0.0, 0.0], [0.0], [])), ([0, 0], ([0.0, 0.0], [], []))],
)
def test_a_malformed_message_is_reported(rig, rows, columns):
    assert not rig.backend.take_joints([rig.names[row] for row in rows], columns, rig.stamp)
    assert "malformed_state" in rig.backend.hazards()


def test_nothing_is_sent_before_arming(rig):
    rig.run(0.6)
    rig.write(rig.pose)
    rig.backend.close()
    assert rig.sent == []


def test_a_robot_is_left_as_it_was_found_until_a_command_drives_it(rig):
    assert rig.arm().write(rig.pose, kp=0) is None
    rig.write(rig.pose)
    rig.write(rig.pose, kp=0)
    assert len(rig.sent) == 2
    rig.troubles = {"no_controller": "it is inactive"}
    rig.write(rig.pose)
    rig.troubles = {}
    rig.write(rig.pose, kp=0)
    rig.backend.close()
    assert len(rig.sent) == 2


@pytest.mark.parametrize("told", [True, False], ids=["by the controller", "by the user"])
def test_commands_go_out_in_the_controller_s_order(go2, told):
    order = np.random.default_rng(1).permutation(12)
    names = tuple(go2.joints[row] for row in order)
    rig = Rig(go2, controller_joints=[] if told else names)
    rig.facts = ControllerFacts(names if told else ())
    target = rig.pose + np.arange(12) / 100
    assert rig.arm().write(target) == pytest.approx(target[order])


def test_effort_is_the_spring_and_damper_on_the_freshest_state_within_the_limit(go2):
    rig = Rig(go2, **EFFORT).arm()
    rig.tick(0.001)
    assert rig.joints(q=rig.pose + 0.05, dq=STILL + 2) is None  # too early for the monitor
    assert rig.write(rig.pose + 0.2, effort=0.5) == pytest.approx(0.5 + 40 * 0.15 - 2)
    assert rig.write(rig.pose - 0.5) == pytest.approx(-10)


def test_damping_is_capped_but_that_never_adds_drive(go2):
    rig = Rig(go2, **EFFORT).arm()
    rig.tick()
    rig.joints(q=rig.pose, dq=STILL + 2)
    assert rig.write(rig.pose, kp=0, kd=3) == pytest.approx(-2)
    assert rig.write(rig.pose + 0.15, kd=3) == pytest.approx(0)  # the spring's 6 is all damped away


def test_position_mode_arms_only_once_someone_has_told_the_gains(go2):
    rig = Rig(go2, servo_kp=[0.0])
    with pytest.raises(Refusal, match="Set servo_kp and servo_kd"):
        rig.arm()
    rig.facts = replace(rig.facts, servo_kp=(100.0,))
    assert rig.arm().write(rig.pose + 0.5) == pytest.approx(rig.pose + 10 / 100, abs=1e-6)
    assert rig.write(rig.pose + 0.5, kp=0) == pytest.approx(rig.pose, abs=1e-6)


@pytest.mark.parametrize(("share", "states", "found"), [(1.3, 22, 1), (1.2, 22, 0), (3, 20, 0)])
def test_a_torque_that_stays_above_its_limit_is_a_hazard(go2, rig, share, states, found):
    rig.arm().write(rig.pose)
    for _ in range(states):
        rig.tick()
        rig.imu()
        rig.joints(efforts=-share * go2.allowed.torque)
    assert list(rig.backend.hazards()) == ["torque_exceeded"] * found


def test_a_stiffer_servo_gets_a_nearer_target(go2):
    rig = Rig(go2, **SERVO).arm()
    assert rig.write(rig.pose + 0.1, effort=1) == pytest.approx(rig.pose + 5 / 200, abs=1e-6)


@pytest.mark.parametrize("settings", [EFFORT, SERVO], ids=["effort", "position"])
def test_no_command_makes_a_motor_pass_its_limit(go2, settings):
    rig = Rig(go2, **settings).arm()
    uniform = rig.random.uniform
    for _ in range(300):
        rig.tick()
        q, dq = rig.pose + uniform(-0.2, 0.2, 12), uniform(-20, 20, 12)
        limit = uniform(0, 20, 12)
        rig.joints(q=q, dq=dq)
        sent = rig.write(*uniform([-4, 0, 0, -50], [4, 100, 8, 50], (12, 4)).T, limit)
        torque = sent if settings is EFFORT else 200 * (sent - q) - 2 * dq
        assert (np.abs(torque) <= limit + 1e-9).all()


@pytest.mark.parametrize("trouble", ["nan", "closed"])
@pytest.mark.parametrize("settings", [EFFORT, SERVO], ids=["effort", "position"])
def test_without_a_state_to_trust_the_last_word_can_be_held_for_ever(go2, settings, trouble):
    rig = Rig(go2, **settings).arm()
    rig.write(rig.pose)
    rig.tick()
    rig.joints(q=rig.pose, dq=STILL + 3)
    rig.tick()
    if trouble == "nan":
        rig.joints(q=STILL * np.nan)
    if trouble == "closed":
        rig.backend.close()
    assert rig.write(rig.pose + 0.1) == pytest.approx(STILL if settings is EFFORT else rig.pose)


@pytest.mark.parametrize(
    ("speed", "silence", "torque"), [(1, 0.2, 4), (1, 0.5, 0), (3, 0.05, 4), (3, 0.1, 0)]
)
def test_in_silence_a_torque_goes_on_only_briefly_and_for_a_calm_robot(go2, speed, silence, torque):
    rig = Rig(go2, **EFFORT).arm()
    rig.tick()
    rig.joints(q=rig.pose, dq=STILL + speed)
    rig.tick(silence)
    assert rig.write(rig.pose + 0.1) == pytest.approx(torque)


def test_in_silence_servos_keep_their_load_and_then_follow_the_way_down(go2):
    rig = Rig(go2, **SERVO).arm()
    rig.tick()
    rig.joints(q=rig.pose, dq=STILL + 3)
    for silence in (0.2, 0.4):
        rig.tick(silence)
        assert rig.write(rig.pose + 0.1) == pytest.approx(rig.pose + 4 / 200)
    assert rig.write(rig.pose - 0.4) == pytest.approx(rig.pose + 4 / 200 - 0.5)
    assert rig.write(rig.pose, kp=0) == pytest.approx(rig.pose + 4 / 200 - 0.5)


def test_a_joint_that_lies_outside_its_range_is_left_there(go2):
    rig = Rig(go2, **SERVO).arm()
    rig.write(rig.pose)
    rig.tick()
    rig.joints(q=go2.allowed.lower - 0.1)
    assert rig.write(go2.allowed.lower, kp=0) == pytest.approx(go2.allowed.lower - 0.1)


def test_arming_is_refused_while_the_controller_or_the_rate_is_in_doubt(go2):
    joints, good = go2.joints, ControllerFacts(go2.joints, "position")
    for facts, listed, rate, words in (
        (replace(good, interface="effort"), (), 200, "takes effort commands"),
        (replace(good, joints=()), (), 200, "controller_joints"),
        (replace(good, joints=joints[1:]), (), 200, "'FL_hip_joint' 0 times"),
        (replace(good, joints=(*joints, "neck")), (), 200, "'neck'"),
        (good, joints[::-1], 200, "own order"),
        (good, (), 100, "100 Hz"),
        (good, (), 10, "Cannot arm yet"),
    ):
        rig = Rig(go2, controller_joints=listed)
        rig.facts = facts
        rig.run(1.1, rate)
        with pytest.raises(Refusal, match=words):
            rig.backend.engage()
        assert rig.write(rig.pose) is None


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"command_interface": "effort"}, "controller_timeout"),
        (EFFORT | {"controller_timeout": np.inf}, "controller_timeout"),
        ({"command_interface": "efort"}, "Did you mean 'effort'"),
        ({"controller_joints": ["FL_hip"]}, "Did you mean 'FL_hip_joint'"),
        ({"joint_state_topics": []}, "is empty"),
        ({"servo_kp": [1.0, 2.0]}, "or 12"),
        ({"servo_kp": [-1.0]}, "not negative"),
        ({"servo_kp": [0.0], "servo_kd": [1.0]}, "or none"),
    ],
)
def test_bad_parameters_are_refused(go2, settings, words):
    with pytest.raises(Refusal, match=words):
        Rig(go2, **settings)


def test_a_wheels_velocity_is_worked_out_across_the_wrap_of_its_angle():
    profile = rover()
    sources, speeds = Sources(profile), []
    for step in range(100):
        angles = profile.wheels * (30 * 0.005 * step % (2 * np.pi))
        sources.take_joints(profile.joints, (angles.tolist(), [], []), step * 5_000_000, step / 200)
        speeds.append(sources.joints()[1][WHEEL])
    assert speeds[10:] == pytest.approx([30] * 90, rel=0.01)
