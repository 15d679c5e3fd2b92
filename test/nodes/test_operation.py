"""Arming, stopping and driving a live graph by its public topics and services."""

import contextlib
import copy
import os
import pty
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from geometry_msgs.msg import Twist, Vector3
from sensor_msgs.msg import BatteryState, JointState, Joy
from std_msgs.msg import Bool

from live_graph import run
from sim2real.nodes import messages, topics

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    with run(tmp_path_factory.mktemp("graph"), "--manual", real_time_factor=1) as session:
        session.probe.listen(topics.GROUND_TRUTH, topics.POLICY_STEP)
        session.probe.wait(lambda: session.probe.phase == "passive" and session.probe.mode)
        yield session


@pytest.fixture
def probe(session):
    probe = session.probe
    yield probe
    if probe.mode == "fault":
        probe.insist("safety/reset")
        probe.wait(lambda: probe.mode == "disarmed")


@contextlib.contextmanager
def typing_into(command, session, ending=signal.SIGINT):
    keyboard, terminal = pty.openpty()
    os.set_blocking(keyboard, False)
    process = subprocess.Popen(command, env=session.environment, stdin=terminal)

    def keys(text):
        session.probe.wait_steps(5)
        os.write(keyboard, text.encode())

    try:
        yield keys
        process.send_signal(ending)
        assert process.wait(60) == 0
    finally:
        process.kill()
        os.close(keyboard)
        os.close(terminal)


def stand(probe):
    if probe.mode != "armed":
        probe.insist("safety/arm")
        probe.wait(lambda: probe.mode == "armed")
    probe.insist("policy/stand")


def walk(probe):
    if probe.phase != "running":
        stand(probe)
        assert probe.call("policy/start").success
        probe.wait(lambda: probe.phase == "running")


def goal(probe):
    step = probe.last(topics.POLICY_STEP)
    return [step.position[step.name.index(f"goal/{axis}")] for axis in range(3)]


def pad(probe, *down, turn=0.0, age=0):
    """An Xbox pad under joy_node, whose released triggers read 1."""
    joy = messages.stamped(Joy, time.time_ns() - age * 10**9)
    joy.axes = [0.0, 0.0, 1.0, turn, 0.0, 1.0, 0.0, 0.0]
    joy.buttons = [int(name in down) for name in ("A", "B", "X", "Y", "LB", *[""] * 6)]
    probe.publish(topics.JOY, joy)


def problem(probe):
    return probe.diagnostics("policy").get("goal_problem", "")


def height(probe):
    return probe.last(topics.GROUND_TRUTH).pose.pose.position.z


def test_nothing_moves_before_arming(probe):
    refusal = probe.call("policy/stand")
    probe.wait_steps(10)
    assert (refusal.success, probe.mode, probe.phase) == (False, "disarmed", "passive")
    assert "safety/arm" in refusal.message
    assert height(probe) < 0.15


def test_a_second_graph_in_the_same_namespace_is_refused(session):
    command = [sys.executable, "-m", "sim2real", "run"]
    second = subprocess.run(
        command, env=session.environment, capture_output=True, text=True, timeout=60
    )
    assert second.returncode == 2
    assert "already running" in second.stderr


def test_a_gamepad_arms_stands_and_sits(probe):
    def tap(*buttons):
        probe.wait_steps(2, lambda: pad(probe))
        probe.wait_steps(2, lambda: pad(probe, *buttons))

    tap("A")
    probe.wait_steps(5)
    assert probe.mode == "disarmed"
    probe.wait(lambda: tap("LB", "A") or probe.phase == "standing_up", "standing up")
    probe.wait(lambda: tap("X") or probe.phase == "sitting_down", "sitting down")


def test_cmd_vel_walks_the_robot_and_silence_stops_it(probe):
    walk(probe)
    message = Twist(linear=Vector3(x=0.5))
    probe.wait_steps(100, lambda: probe.publish(topics.cmd_vel(False), message))
    speeds = [m.twist.twist.linear.x for m in probe.heard[topics.GROUND_TRUTH][-25:]]
    assert np.mean(speeds) == pytest.approx(0.5, abs=0.15)
    probe.wait(lambda: goal(probe) == [0, 0, 0], "a zero goal")


def test_the_remotes_moved_sticks_win_over_cmd_vel(probe):
    walk(probe)

    def both():
        probe.publish(topics.cmd_vel(False), Twist(linear=Vector3(x=0.5)))
        probe.publish(topics.REMOTE, Joy(axes=[0.0, 0.0, 1.0]))
        return goal(probe)[0] == 0 and goal(probe)[2] > 0.9

    probe.wait(both, "the sticks' goal")
    probe.wait(lambda: goal(probe) == [0, 0, 0], "a zero goal")


def test_a_gamepad_takes_over_from_cmd_vel_only_while_enabled_and_fresh(probe):
    walk(probe)

    def beside_cmd_vel(*down, **sticks):
        probe.publish(topics.cmd_vel(False), Twist(linear=Vector3(x=0.3)))
        pad(probe, *down, **sticks)
        probe.wait_steps(1)
        return goal(probe)

    probe.wait(lambda: beside_cmd_vel() == [0.3, 0, 0], "cmd_vel's goal")
    assert not any(beside_cmd_vel(turn=1.0)[2] for _ in range(5))
    probe.wait(lambda: beside_cmd_vel("LB", age=3600) and "joy was ignored" in problem(probe))
    assert goal(probe)[0] > 0
    probe.wait(lambda: beside_cmd_vel("LB") == [0, 0, 0], "a halt")
    probe.wait(lambda: beside_cmd_vel("LB") and beside_cmd_vel("LB", turn=1.0)[2] > 0, "a turn")
    probe.wait(lambda: goal(probe) == [0, 0, 0], "a zero goal")


def test_two_publishers_of_cmd_vel_that_disagree_stop_the_robot(probe):
    walk(probe)
    rival = probe.node.create_publisher(Twist, "cmd_vel", 1)

    def both():
        probe.publish(topics.cmd_vel(False), Twist(linear=Vector3(x=0.5)))
        rival.publish(Twist(linear=Vector3(x=0.2)))
        probe.wait_steps(1)
        return goal(probe)

    probe.wait(lambda: both() == [0, 0, 0] and "cmd_vel disagree" in problem(probe), "a dispute")
    assert [both() for _ in range(10)] == [[0, 0, 0]] * 10
    probe.node.destroy_publisher(rival)


def test_teleop_drives_while_a_key_is_held_and_its_space_bar_stops(session, probe):
    walk(probe)
    probe.listen(topics.ESTOP)
    command = [sys.executable, "-m", "sim2real", "teleop"]
    with typing_into(command, session, signal.SIGTSTP) as keys:
        probe.wait(lambda: keys("a") or goal(probe) == [0, 0.5, 0], "a goal to the left")
        probe.wait(lambda: goal(probe) == [0, 0, 0], "a zero goal")
        probe.wait(lambda: keys(" ") or probe.mode == "fault", "an emergency stop")
        probe.wait(lambda: {m.data for m in probe.heard[topics.ESTOP]} == {True, False}, "a pulse")
    probe.forget(topics.ESTOP)
    probe.wait(lambda: "estop" in probe.diagnostics("safety_monitor")["fault"])


def test_an_estop_latches_until_it_is_released_and_reset(probe):
    stand(probe)
    probe.wait(lambda: height(probe) > 0.25, "standing")
    probe.wait(lambda: probe.publish(topics.ESTOP, Bool(data=True)) or probe.mode == "fault")
    probe.wait(lambda: height(probe) < 0.15, "the robot to sink")
    assert not probe.call("safety/reset").success
    probe.publish(topics.ESTOP, Bool(data=False))
    probe.wait_steps(10)
    assert (probe.mode, probe.phase) == ("fault", "passive")
    assert not probe.call("safety/arm").success
    probe.insist("safety/reset")
    probe.insist("safety/arm")
    probe.wait_steps(25)
    assert (probe.mode, probe.phase) == ("armed", "passive")
    assert height(probe) < 0.15


def test_a_played_command_moves_nothing_and_its_publisher_is_a_fault(probe):
    probe.listen(topics.JOINT_COMMANDS)
    stand(probe)
    probe.wait(lambda: probe.phase == "standing")
    recorded = copy.deepcopy(probe.wait(lambda: probe.heard[topics.JOINT_COMMANDS][-1:])[0])
    probe.forget(topics.JOINT_COMMANDS)
    probe.publish(topics.JOINT_COMMANDS, recorded)
    probe.wait(lambda: "second_publisher" in probe.diagnostics("safety_monitor")["fault"])
    probe.wait(lambda: probe.publish(topics.JOINT_COMMANDS, recorded) or probe.mode == "fault")
    assert height(probe) < 0.15
    probe.wait(lambda: int(probe.diagnostics("sim_bridge")["dropped_commands"] or 0) > 0)
    assert not probe.call("safety/reset").success
    probe.withdraw(topics.JOINT_COMMANDS)


def test_a_joint_state_publisher_beside_the_robot_lowers_it_gently(probe):
    stand(probe)
    probe.wait(lambda: probe.phase == "standing")
    truth, zeros = (
        probe.heard[topics.GROUND_TRUTH],
        JointState(name=["FL_hip_joint"], position=[0.0]),
    )
    truth.clear()
    probe.wait(lambda: probe.publish(topics.JOINT_STATES, zeros) or probe.mode == "fault")
    probe.withdraw(topics.JOINT_STATES)
    probe.wait(lambda: "publishes /joint_states" in probe.diagnostics("safety_monitor")["fault"])
    assert height(probe) < 0.15
    assert min(message.twist.twist.linear.z for message in truth) > -0.3


def test_an_empty_battery_sits_the_robot_down_and_then_latches(probe):
    stand(probe)
    probe.wait(lambda: probe.phase == "standing")
    empty = BatteryState(percentage=0.05)
    probe.wait(lambda: probe.publish(topics.BATTERY_STATE, empty) or probe.phase == "sitting_down")
    assert probe.mode == "armed"
    probe.wait(lambda: probe.mode == "fault")
    probe.wait(lambda: "battery_empty" in probe.diagnostics("safety_monitor")["fault"])
    probe.publish(topics.BATTERY_STATE, BatteryState(percentage=0.9))


def test_a_command_that_lacks_a_row_is_a_fault(probe):
    stand(probe)
    broken = copy.deepcopy(probe.last(topics.POLICY_COMMAND))
    broken.name[13] = "tail_joint/gains"
    probe.wait(lambda: probe.publish(topics.POLICY_COMMAND, broken) or probe.mode == "fault")
    probe.wait(lambda: "FL_thigh_joint/gains" in probe.diagnostics("safety_monitor")["fault"])
    probe.withdraw(topics.POLICY_COMMAND)
