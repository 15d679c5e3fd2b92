import json
import os
import pty
import subprocess
import sys

import numpy as np
import onnx
import pytest

from sim2real import Policy, RobotState, resources
from tiny_policies import linear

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
    assert "give 'default_pose', 'observation', 'action'." in importer.refusal(source, partial)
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
