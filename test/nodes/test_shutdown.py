"""However a run ends, under either launcher, the robot is left safe and nothing stays behind."""

import importlib.util
import os
import shutil
import signal
import subprocess
import time

import psutil
import pytest
from mcap.exceptions import EndOfFile
from mcap.records import Message, Metadata
from mcap.stream_reader import StreamReader

from bag_contents import changes, read_bag, stamps
from live_graph import Session, run
from sim2real.bags.log import read_log
from sim2real.nodes import topics
from sim2real.resources import share

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


def walking(session):
    session.probe.wait(lambda: session.probe.phase == "running")
    session.probe.wait_steps(25)
    session.children()


def assert_sat_down(bag):
    messages = read_bag(bag)
    phases = changes(m.header.frame_id for m in messages["/policy/command"])
    assert phases[-4:] == ["running", "stopping", "sitting_down", "passive"]
    assert messages["/safety/mode"][-1].data == "disarmed"
    assert messages["/ground_truth/odom"][-1].pose.pose.position.z < 0.15


@pytest.mark.parametrize(
    "number",
    [signal.SIGINT, *(pytest.param(number, marks=pytest.mark.slow) for number in SIGNALS[1:])],
    ids=lambda number: number.name,
)
def test_a_signal_in_mid_walk_sits_the_robot_down_and_closes_the_bag(tmp_path, number):
    with run(tmp_path, "--course", "standard", "--record", "bag") as session:
        walking(session)
        os.killpg(session.process.pid, number)
        assert session.finish() == 128 + number
        assert (session.result["faults"], session.result["score"]) == ([], None)
        assert session.survivors() == []
    assert_sat_down(tmp_path / "bag")


@pytest.mark.slow
def test_the_nodes_leave_in_order_when_the_launcher_is_killed(tmp_path):
    with run(tmp_path, "--record", "bag") as session:
        walking(session)
        session.process.kill()
        session.probe.wait(lambda: not session.survivors(), "the nodes to end")
    assert_sat_down(tmp_path / "bag")


@pytest.mark.slow
def test_a_second_ctrl_c_goes_straight_to_the_safe_state(tmp_path):
    with run(tmp_path, "--record", "bag", real_time_factor=1) as session:
        walking(session)
        session.process.send_signal(signal.SIGINT)
        session.probe.wait(lambda: session.probe.phase == "stopping")
        time.sleep(0.15)
        session.process.send_signal(signal.SIGINT)
        session.finish()
    commands = read_bag(tmp_path / "bag")["/policy/command"]
    assert sum(m.header.frame_id == "sitting_down" for m in commands) < 75  # of 90 in a whole sit


@pytest.mark.slow
def test_a_stalled_node_slows_a_dry_run_and_a_dead_one_is_a_fault(tmp_path):
    with run(tmp_path, "--course", "standard", "--record", "bag", real_time_factor=1) as session:
        probe = session.probe
        walking(session)
        for name in ("state_estimator", "policy", "safety_monitor", "sim_bridge"):
            node = session.node(name)
            node.suspend()
            time.sleep(0.3)
            node.resume()
            probe.wait_steps(5)
        recorder = session.node("recorder")
        probe.wait_steps(60)
        recorder.kill()
        killed = stamps(probe.heard[topics.POLICY_COMMAND])[-1]
        probe.wait_steps(25)
        assert (probe.mode, probe.phase) == ("armed", "running")
        session.node("policy").kill()
        assert session.finish() == 1
        first, *deaths = session.result["faults"]
        assert first.startswith("stale_command")
        assert [death.split()[1] for death in deaths] == ["recorder", "policy"]
        assert session.result["bag"] is None
        assert session.survivors() == []

    # What the killed recorder had flushed is whole, and says what ran.
    records = []
    with (tmp_path / "bag/bag_0.mcap").open("rb") as file, pytest.raises(EndOfFile):
        for record in StreamReader(file).records:
            records.append(record)
    assert [record.name for record in records if isinstance(record, Metadata)] == ["sim2real"]
    assert sum(isinstance(record, Message) for record in records) > 1000
    log = read_log(tmp_path / "bag")
    assert killed - log.segments[-1].stamps[-1] <= 10**9
    assert "was not closed" in log.lost[0]


@pytest.mark.slow
def test_a_full_disk_ends_the_recording_and_not_the_walk(tmp_path):
    with run(tmp_path, "--course", "short", "--record", "bag", real_time_factor=1) as session:
        probe = session.probe
        probe.wait(lambda: probe.mode == "armed")
        session.node("recorder").rlimit(psutil.RLIMIT_FSIZE, (50_000, 50_000))
        probe.wait(lambda: "Recording has stopped" in probe.diagnostics("recorder")["message"])
        assert session.finish() == 1
        assert (session.result["completed"], session.result["fell"]) == (True, False)
        assert [fault.split(":")[0] for fault in session.result["faults"]] == ["recording_stopped"]
        assert session.log.count("Recording has stopped") == 1
        assert "armed, running" in session.log and "Traceback" not in session.log


@pytest.mark.slow
def test_a_restarted_monitor_stays_disarmed(tmp_path):
    with run(tmp_path, real_time_factor=1) as session:
        probe = session.probe
        probe.listen(topics.GROUND_TRUTH)
        walking(session)
        monitor = session.node("safety_monitor")
        command = monitor.cmdline()
        monitor.kill()
        again = subprocess.Popen(command, env=session.environment)
        try:
            probe.wait(lambda: probe.mode == "disarmed")
            probe.wait_steps(100)
            assert (probe.mode, probe.phase) == ("disarmed", "passive")
            assert probe.last(topics.GROUND_TRUTH).pose.pose.position.z < 0.15
        finally:
            again.kill()
            again.wait()


@pytest.mark.skipif(
    not (shutil.which("ros2") and importlib.util.find_spec("launch_ros")),
    reason="ros2 launch is not installed",
)
@pytest.mark.parametrize("whole_group", [True, False], ids=["group", "launcher"])
@pytest.mark.parametrize("number", SIGNALS, ids=lambda number: number.name)
@pytest.mark.slow
def test_ros2_launch_brings_the_graph_up_and_down(tmp_path, number, whole_group):
    file = share() / "launch/bringup.launch.py"
    with Session(["ros2", "launch", file, "backend:=pybullet", "record:=bag"], tmp_path) as session:
        walking(session)
        (os.killpg if whole_group else os.kill)(session.process.pid, number)
        session.finish()
        session.probe.wait(lambda: not session.survivors(), "the nodes to end")
    assert_sat_down(tmp_path / "bag")
