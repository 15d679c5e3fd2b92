"""One run of the standard course through the whole graph, and what its bag shows."""

import hashlib
import json
from types import SimpleNamespace

import numpy as np
import pytest
from ruamel.yaml import YAML

from bag_contents import changes, read_bag, stamps
from live_graph import run
from sim2real import RobotState
from sim2real.cli.main import main
from sim2real.resources import share

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("walk")
    bag = folder / "a bag: 'one'"
    with run(folder, "--course", "standard", "--record", bag, namespace="dog") as session:
        session.probe.wait(lambda: session.probe.phase == "running")
        nodes = len(session.children())
        status = session.finish()
        return SimpleNamespace(
            status=status,
            result=session.result,
            nodes=nodes,
            survivors=session.survivors(),
            folder=bag,
            bag={name.removeprefix("/dog/"): found for name, found in read_bag(bag).items()},
        )


def test_the_shipped_policy_walks_the_standard_course_in_pybullet(walk):
    assert walk.result["score"] >= 0.8
    assert (walk.result["fell"], walk.result["faults"], walk.status) == (False, [], 0)
    assert walk.result["bag"] == str(walk.folder)


def test_each_node_is_a_process_and_none_is_left(walk):
    assert walk.nodes == 7
    assert walk.survivors == []


def test_the_robot_stands_up_walks_and_sits_down(walk):
    phases = changes(m.header.frame_id for m in walk.bag["policy/command"])
    assert phases == ["passive", "standing_up", "running", "stopping", "sitting_down", "passive"]
    assert [m.data for m in walk.bag["safety/mode"]] == ["disarmed", "armed", "disarmed"]
    heights = [m.pose.pose.position.z for m in walk.bag["ground_truth/odom"]]
    assert max(heights[0], heights[-1]) < 0.15 < 0.25 < np.median(heights)


def test_the_bag_holds_every_topic_under_the_namespace(walk):
    assert set(walk.bag) == {
        *("joint_states", "imu", "foot_forces", "ground_truth/odom", "odom", "cmd_vel", "clock"),
        *("policy/step", "policy/command", "safety/mode", "joint_commands", "backend/hazards"),
        *("policy/hazards", "diagnostics", "robot_description", "/tf", "/tf_static"),
    }
    names = {status.name for array in walk.bag["diagnostics"] for status in array.status}
    assert len(names) == 7


def test_the_bag_misses_no_message(walk):
    states = stamps(walk.bag["joint_states"])
    assert states == list(range(5_000_000, states[-1] + 1, 5_000_000))
    for topic in ("imu", "foot_forces", "odom"):
        assert stamps(walk.bag[topic]) == states
    assert len(walk.bag["clock"]) == len(states)
    assert stamps(walk.bag["policy/command"]) == stamps(walk.bag["policy/step"]) == states[::4]
    # Leaving `armed` may answer one state a second time, with the safe state.
    answers = stamps(walk.bag["joint_commands"])
    assert changes(answers) == states
    assert len(answers) <= len(states) + 1


def test_a_policy_command_answers_the_very_state_that_it_was_made_from(walk):
    sent = dict(zip(stamps(walk.bag["joint_commands"]), walk.bag["joint_commands"], strict=True))
    running = [m for m in walk.bag["policy/command"] if m.header.frame_id == "running"]
    same = [
        np.allclose(sent[stamp].position, m.position, atol=1e-9)
        for stamp, m in zip(stamps(running), running, strict=True)
    ]
    assert np.mean(same) > 0.95  # The rest were clamped.


def test_the_recorded_steps_reproduce_the_recorded_commands(walk, walker):
    pairs = zip(walk.bag["policy/step"], walk.bag["policy/command"], strict=True)
    running = [pair for pair in pairs if pair[0].header.frame_id == "running"]
    for index, (step, command) in enumerate(running):
        position = dict(zip(step.name, step.position, strict=True))
        velocity = dict(zip(step.name, step.velocity, strict=True))
        state = RobotState(
            [position[name] for name in walker.joint_names],
            [velocity[name] for name in walker.joint_names],
            [position[f"orientation/{axis}"] for axis in "xyzw"],
            [position[f"angular_velocity/{axis}"] for axis in "xyz"],
        )
        again = walker.act(state, [position[f"goal/{i}"] for i in range(3)])
        if index >= 15:  # after the hand-over from standing
            targets = dict(zip(command.name, command.position, strict=True))
            assert again.position == pytest.approx([targets[n] for n in walker.joint_names])


def test_replay_reproduces_every_command_of_the_real_graph(walk, capfd):
    assert main(["replay", str(walk.folder), "--json"]) == 0
    result = json.loads(capfd.readouterr().out)
    assert result["ok"] and result["max_error"] <= 1e-5
    assert result["policy"]["compared"] == len(walk.bag["policy/step"])
    assert result["monitor"]["compared"] > 6000
    assert result["estimator"]["max_error"] <= 1e-5


def test_the_bag_says_what_ran(walk):
    information = YAML(typ="safe").load(walk.folder / "metadata.yaml")
    about = information["rosbag2_bagfile_information"]["custom_data"]
    model = (share() / "models/go2_walk.onnx").read_bytes()
    assert about["sim2real.policy_sha256"] == hashlib.sha256(model).hexdigest()
    assert json.loads(about["sim2real.contract"])["period"] == 0.02
    assert about["sim2real.profile"] == (share() / "config/robots/go2.yaml").read_text()
