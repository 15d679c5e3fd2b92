import json
import os
import pty
import subprocess
import sys

import numpy as np
import onnx
import pytest

from sim2real import Policy, RobotState, resources
from sim2real.cli.main import main
from tiny_policies import linear, model

WEIGHTS = [[1, 2], [3, 4]]
STATE = RobotState(np.array([1.5, 0.0]), np.zeros(2))  # 1 rad from the default pose


@pytest.fixture
def source(tmp_path):
    onnx.save(linear(WEIGHTS), tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


def test_a_model_and_a_contract_become_one_file(importer, source):
    policy = importer.policy(source, importer.contract(), "--json")
    assert policy.act(STATE, (0, 0, 0)).position.tolist() == [0.5 + 1, -1 + 1.5]
    assert json.loads(importer.printed)["sha256"] == policy.sha256


def test_external_weights_move_inside(importer, tmp_path):
    path, weights = tmp_path / "model.onnx", tmp_path / "model.onnx.data"
    onnx.save(
        linear(WEIGHTS), path, save_as_external_data=True, location=weights.name, size_threshold=0
    )
    importer.policy(path, importer.contract())
    weights.unlink()
    assert Policy.load(importer.out).act(STATE, (0, 0, 0)).position.tolist() == [1.5, 0.5]
    importer.out.unlink()
    assert "keeps its weights in model.onnx.data" in importer.refusal(path, importer.contract())


def test_weights_outside_the_models_folder_are_not_read(importer, tmp_path):
    (tmp_path / "private").write_bytes(bytes(16))
    network = linear(WEIGHTS)
    onnx.external_data_helper.set_external_data(network.graph.initializer[0], "../private")
    network.graph.initializer[0].ClearField("raw_data")
    path = tmp_path / "inner" / "model.onnx"
    path.parent.mkdir()
    path.write_bytes(network.SerializeToString())
    assert "cannot be read" in importer.refusal(path, importer.contract())


def test_nothing_is_replaced_without_force_and_an_input_never(importer, source):
    importer.out.write_text("mine")
    assert importer.run(source, importer.contract()) == 2
    assert "--force" in importer.errors and importer.out.read_text() == "mine"
    importer.policy(source, importer.contract(), "--force")
    assert importer.run(importer.out, "--force") == 2
    assert "is an input" in importer.errors


def test_a_few_keys_amend_an_imported_policy(importer, source):
    importer.policy(source, importer.contract(action={"scale": 0.5, "clip": 7}))
    importer.out.replace(source)
    amended = importer.policy(source, importer.contract(whole=False, action={"scale": 2})).contract
    assert (amended.action.scale.tolist(), amended.action.clip) == ([2, 2], 7)


def test_what_is_missing_or_wrong_is_named(importer, source):
    assert "Nothing says how to run" in importer.refusal(source)
    partial = importer.contract(whole=False, period=0.02, joints=["a", "b"], kp=1, kd=1)
    assert "give 'robot', 'default_pose', 'observation', 'action'." in importer.refusal(
        source, partial
    )
    assert "Did you mean 'period'" in importer.refusal(source, importer.contract(False, perod=1))
    wide = importer.contract(observation=["goal", "joint_offset"])
    assert "takes 2 inputs, but its contract builds 5" in importer.refusal(source, wide)
    assert "disagree on the joints" in importer.refusal(source, importer.contract(), "--robot=go2")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"version https://git-lfs", "neither ONNX nor TorchScript"),
        (b"", "corrupt"),
        (b"PK\x03\x04cut", "cut short"),
        (b"\x80\x02}q\x00.", "training checkpoint"),
        (linear([[np.nan, 0], [0, 0]]).SerializeToString(), "not finite"),
    ],
    ids=["pointer", "empty", "cut", "pickle", "nan"],
)
def test_an_unusable_model_is_refused(importer, source, content, message):
    source.write_bytes(content)
    assert message in importer.refusal(source, importer.contract())


def test_a_terminal_is_asked_for_only_what_is_missing(importer, source, tmp_path):
    typed = tmp_path / "typed.yaml"
    typed.write_text(
        "{robot: arm, joints: [a, b], default_pose: 0, kp: 1, kd: 1, "
        "observation: [joint_offset], action: {scale: 1}}"
    )
    ours, theirs = pty.openpty()
    os.write(ours, b"0.01\n")
    command = [sys.executable, "-m", "sim2real", "import", source, "--contract", typed]
    subprocess.run([*command, "-o", importer.out], stdin=theirs, stderr=theirs, timeout=120)
    asked = os.read(ours, 4096).decode()
    os.close(ours)
    os.close(theirs)
    assert asked.count("No file gives") == 1
    assert Policy.load(importer.out).period == 0.01


@pytest.mark.parametrize("name", ["go1_playground", "go2_isaaclab_dls", "go2_robot_lab"])
def test_the_shipped_contracts_agree_with_their_policies_published_facts(importer, shared, name):
    facts = json.loads((shared / "policies" / name / "facts.json").read_text())
    if facts["file"].endswith(".pt"):
        pytest.importorskip("torch")
    path = resources.share() / "config" / "contracts" / f"{name}.yaml"
    model = shared / "policies" / name / facts["file"]
    contract = importer.policy(model, "--contract", path, "--robot=go2", "--trust").contract
    assert list(contract.joints) == facts["joint_order"]
    assert contract.default_pose.tolist() == facts["default_pose"]
    assert contract.action.scale.tolist() == facts["action_scale"]
    assert contract.torque_limit.tolist() == facts["torque_limit"]
    assert (set(contract.kp), set(contract.kd)) == ({facts["kp"]}, {facts["kd"]})
    assert [t.scale for t in contract.observation] == [t["scale"] for t in facts["observation"]]


def saved(network, tmp_path):
    onnx.save(network, tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


def test_an_input_that_only_has_the_size_of_an_output_is_no_state(importer, tmp_path):
    nodes = [("MatMul", ["command", "w"], ["push"]), ("Add", ["obs", "push"], ["actions"])]
    nodes += [("Neg", ["command"], ["velocity"])]
    shapes = {"obs": [1, 2], "command": [1, 3]}, {"velocity": [1, 3], "actions": [1, 2]}
    path = saved(model(nodes, *shapes, {"w": [[1, 0], [0, 0], [0, 10]]}), tmp_path)
    assert "inputs: {command: [goal]}" in importer.refusal(path, importer.contract())
    wrong = importer.contract(inputs={"command": ["joint_offset"]})
    assert "takes 3 values in 'command', but" in importer.refusal(path, wrong)
    policy = importer.policy(path, importer.contract(inputs={"command": ["goal"]}))
    for _ in range(2):
        assert policy.act(STATE, (3, 0, 0.5)).position.tolist() == [0.5 + 1, -1 + 1.5]


@pytest.mark.parametrize(
    ("before", "after", "typed"),
    [("h0", "hn", {}), ("memory", "next_memory", {}), ("h.1", "h", {}), ("a", "b", {"a": "b"})],
)
def test_state_is_known_by_its_names_or_by_the_contract(importer, tmp_path, before, after, typed):
    nodes = [("Add", ["obs", before], [after]), ("Neg", [after], ["actions"])]
    network = model(nodes, {"obs": [1, 2], before: [1, 2]}, {after: [1, 2], "actions": [1, 2]})
    policy = importer.policy(saved(network, tmp_path), importer.contract(state=typed))
    assert [policy.act(STATE).position[0] for _ in range(3)] == [0.25, 0, -0.25]


def test_state_is_known_by_the_cell_that_it_enters(importer, tmp_path):
    nodes = [("RNN", ["obs", "w", "r", "", "", "x7"], ["y", "x9"]), ("Neg", ["x9"], ["actions"])]
    shapes = {"obs": [1, 1, 2], "x7": [1, 1, 2]}, {"actions": [1, 1, 2], "x9": [1, 1, 2]}
    network = model(nodes, *shapes, {"w": [np.eye(2)], "r": [np.eye(2)]})
    network.graph.node[0].attribute.append(onnx.helper.make_attribute("hidden_size", 2))
    policy = importer.policy(saved(network, tmp_path), importer.contract(action={"scale": -1}))
    targets = [policy.act(STATE).position[0] - 0.5 for _ in range(2)]
    assert targets == pytest.approx([np.tanh(1), np.tanh(1 + np.tanh(1))], abs=1e-6)


def test_a_network_that_samples_gives_its_mean(importer, tmp_path):
    nodes = [("RandomNormalLike", ["obs"], ["noise"]), ("Add", ["obs", "noise"], ["actions"])]
    path = saved(model(nodes, {"obs": [1, 2]}, {"actions": [1, 2]}), tmp_path)
    assert importer.policy(path, importer.contract()).act(STATE).position.tolist() == [0.75, -0.75]


def test_an_arms_other_joints_hold_but_no_leg_is_left_alone(importer, source, so101, go2):
    goal = {"kind": "reach"}
    legs = importer.contract(joints=go2.joints[:2])
    assert "disagree on the joints" in importer.refusal(source, legs, "--robot=go2")
    own = importer.contract(joints=so101.joints[1::-1], default_pose=0, goal=goal, period=0.05)
    policy = importer.policy(source, own, "--robot=so101")
    assert policy.joint_names == [*so101.joints[1::-1], *so101.joints[2:]]
    command = policy.act(RobotState([0.1, 0.2, 9, 9, 9, 9], np.zeros(6)))
    assert command.position == pytest.approx([0.175, 0.25, *so101.keys.poses.stand[2:]])


def test_the_output_is_named_after_the_robot_and_the_model(source, importer, monkeypatch):
    monkeypatch.chdir(source.parent)
    assert main(["import", str(source), importer.contract()]) == 0
    assert Policy.load("arm_model.onnx").joint_names == ["a", "b"]
    assert main(["import", str(source), importer.contract()]) == 2


def test_of_outputs_alike_only_one_named_as_an_action_is_taken(importer, tmp_path):
    def network(*names):
        nodes = [("Neg", ["obs"], [names[0]]), ("Identity", ["obs"], [names[1]])]
        return saved(model(nodes, {"obs": [1, 2]}, {name: [1, 2] for name in names}), tmp_path)

    assert "could be the action" in importer.refusal(network("mu", "contacts"), importer.contract())
    policy = importer.policy(network("action_log_std", "actions"), importer.contract())
    assert policy.act(STATE).position.tolist() == [0.75, -0.75]
