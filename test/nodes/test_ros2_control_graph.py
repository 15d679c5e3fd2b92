"""The whole graph against `sim2real emulate ros2_control`, in real processes and in real time."""

import json
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import pytest
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from live_graph import Session
from sim2real.cli.main import main
from sim2real.errors import Refusal
from sim2real.hardware.ros2_control.quirks import QUIRKS
from sim2real.hardware.ros2_control.ros.names import resolve
from sim2real.hardware.ros2_control.wiring import Wiring
from sim2real.nodes import topics
from sim2real.nodes.settings import load_settings

SIM2REAL = [sys.executable, "-m", "sim2real"]
COMMANDS = topics.Topic("/legs/commands", Float64MultiArray)
WIRING = {
    "joint_state_topics": ["/joint_states", "/rear/joint_states"],
    "imu_topic": "/imu",
    "command_topic": COMMANDS.name,
}


@pytest.fixture
def wiring(go2):
    return Wiring.read((load_settings()["hardware_driver"] | WIRING).__getitem__, go2)


@contextmanager
def rehearsal(folder, profile):
    """A robot on the usual names, with every quirk, and windows that a busy machine can keep."""
    patient = re.sub(r"(state|command)_timeout: \S+", r"\1_timeout: 5", profile.yaml_text)
    patient = patient.replace("\nhazards:\n", "\nhazards:\n  clock_jump: 5\n  frozen_window: 5\n")
    robot, params = folder / "robot.yaml", folder / "params.yaml"
    robot.write_text(patient)
    params.write_text(json.dumps({"hardware_driver": WIRING}))
    both = ["--params", str(params), "--namespace", "policy", "--json"]
    run = [*SIM2REAL, "run", "--backend", "ros2_control", "--robot", robot, "--unchecked", *both]
    emulate = [*SIM2REAL, "emulate", "ros2_control", *both, "--quirk", *QUIRKS]
    with (
        Session(run, folder, "policy") as session,
        subprocess.Popen(emulate, env=session.environment, stdout=subprocess.PIPE) as emulator,
    ):
        try:
            yield session, emulator
        finally:
            emulator.kill()


def activate(probe, active):
    client = probe.node.create_client(SetParameters, "/legs/set_parameters")
    probe.wait(client.service_is_ready)
    parameters = [Parameter("active", value=active).to_parameter_msg()]
    probe.wait(client.call_async(SetParameters.Request(parameters=parameters)).done)


@pytest.mark.slow
def test_an_awkward_robot_is_left_alone_then_stood_up_then_guarded(tmp_path, go2):
    with rehearsal(tmp_path, go2) as (session, emulator):
        probe = session.probe
        probe.listen(topics.GROUND_TRUTH, COMMANDS)
        probe.wait_steps(10)
        assert not probe.heard[COMMANDS]

        driver = partial(probe.diagnostics, "hardware_driver")
        probe.wait(lambda: "velocity of all joints is NaN" in driver()["message"])
        activate(probe, False)
        probe.wait(lambda: "legs is inactive" in driver()["message"])
        assert not probe.call("safety/arm").success
        twin = probe.node.create_publisher(JointState, "/rear/joint_states", 1)
        activate(probe, True)
        probe.wait(lambda: driver()["message"].startswith("second_publisher: 2 nodes"))
        probe.node.destroy_publisher(twin)

        probe.insist("safety/arm")
        probe.wait_steps(5)
        assert not probe.heard[COMMANDS]
        probe.insist("policy/stand")
        probe.wait(lambda: probe.phase == "standing")
        probe.wait(lambda: probe.last(topics.GROUND_TRUTH).pose.pose.position.z > 0.25)
        # The emulator's controller has the joints in reverse, and says so when it is asked.
        stand = pytest.approx([-1.5, 0.8, 0] * 4, abs=0.2)
        probe.wait(lambda: list(probe.last(COMMANDS).data) == stand)

        names = list(go2.joints[:2])
        rogue = topics.Topic("/joint_states", JointState)
        broken = JointState(name=names, position=[0.0])
        probe.wait(lambda: probe.publish(rogue, broken) or probe.mode == "fault")
        probe.wait(lambda: "malformed_state" in probe.diagnostics("safety_monitor")["fault"])
        probe.wait(lambda: probe.last(topics.GROUND_TRUTH).pose.pose.position.z < 0.2)

        session.process.send_signal(signal.SIGINT)
        assert session.finish() == 1
        emulator.send_signal(signal.SIGINT)
        result = json.loads(emulator.communicate(timeout=60)[0])
        assert result["commands"] > 0 == result["corrupt_commands"]


def test_effort_without_a_timeout_is_refused_before_anything_starts(tmp_path, capsys):
    params = tmp_path / "params.yaml"
    params.write_text("hardware_driver: {command_interface: effort}")
    assert main(["run", "--backend", "ros2_control", "--unchecked", "--params", str(params)]) == 2
    assert "controller_timeout" in capsys.readouterr().err


def test_the_robot_s_topics_may_not_be_the_graph_s(wiring):
    with pytest.raises(Refusal, match=r"/joint_states is also .* --namespace"):
        resolve(wiring, "/")
    with pytest.raises(Refusal, match="/policy/imu is also"):
        resolve(replace(wiring, imu_topic="imu"), "/policy")
    assert resolve(replace(wiring, imu_topic="a/b"), "/policy").imu_topic == "/policy/a/b"


@pytest.mark.parametrize("name", ["", "two words", "/9", "a//b", "{x}", "/rear/joint_states"])
def test_a_bad_or_doubled_topic_is_refused(wiring, name):
    with pytest.raises(Refusal):
        resolve(replace(wiring, imu_topic=name), "/policy")


@pytest.mark.parametrize("words", [["go2", "--quirk", "split"], ["ros2_control", "--released"]])
def test_one_emulator_refuses_the_other_s_flags(words):
    assert main(["emulate", *words]) == 2
