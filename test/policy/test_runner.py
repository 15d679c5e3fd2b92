import pickle
from pathlib import Path

import numpy as np
import pytest

from sim2real import Policy, Refusal, RobotState
from tiny_policies import contract, linear, model, policy

FORMATS = Path(__file__).parents[1] / "formats"
STATE = RobotState(np.array([1.5, 1.0]), np.zeros(2))  # 1 and 2 rad from the default pose


def test_a_format_1_policy_still_runs():
    old = Policy.load(FORMATS / "policy_1.onnx")  # Its network swaps its two inputs.
    assert (old.joint_names, old.default_pose.tolist(), old.period) == (["a", "b"], [0.5, -1], 0.02)
    command = old.act(STATE, (0, 0, 0))
    assert command.position.tolist() == [0.5 + 0.25 * 2, -1 + 0.25 * 1]
    assert (command.kp.tolist(), command.kd.tolist()) == ([20, 20], [0.5, 0.5])
    assert not command.velocity.any() and not command.effort.any()


@pytest.mark.parametrize("outputs", [("actions", "h_out"), ("h_out", "actions")])
def test_recurrent_state_is_carried_until_a_reset(outputs):
    nodes = [("Add", ["obs", "h_in"], ["h_out"]), ("Neg", ["h_out"], ["actions"])]
    network = model(nodes, {"obs": [1, 2], "h_in": [1, 2]}, {name: [1, 2] for name in outputs})
    summing = policy(network, contract(action={"scale": 1}))
    assert [summing.act(STATE, (0, 0, 0)).position[0] for _ in range(3)] == [-0.5, -1.5, -2.5]
    assert pickle.loads(pickle.dumps(summing)).act(STATE, (0, 0, 0)).position[0] == -0.5
    summing.reset()
    assert summing.act(STATE, (0, 0, 0)).position[0] == -0.5


def test_a_network_may_take_its_history_as_rows():
    nodes = [("MatMul", ["w", "obs"], ["actions"])]
    network = model(nodes, {"obs": [1, 3, 2]}, {"actions": [1, 1, 2]}, {"w": [[0, 1, 0]]})
    late = policy(network, contract(history={"length": 3}, action={"scale": 1}))
    assert [late.act(STATE, (0, 0, 0)).position[1] for _ in range(2)] == [-1, 1]


def test_a_wrong_input_size_is_refused_with_both_sizes_and_the_sum():
    rules = contract(observation=["goal", "joint_offset"], history={"length": 2})
    with pytest.raises(Refusal) as refusal:
        policy(linear(np.zeros((15, 2))), rules)
    assert str(refusal.value) == (
        "tiny.onnx takes 15 inputs, but its contract builds 10: goal 3 + joint_offset 2 = 5, "
        "× 2 frames. Is history.length 3?"
    )


def test_a_wrong_number_of_actions_is_refused():
    with pytest.raises(Refusal, match=r"gives 3 actions.*names 2 joints"):
        policy(linear(np.zeros((2, 3))), contract())


def test_a_second_input_that_is_no_state_is_refused_by_name():
    nodes = [("MatMul", ["scan", "w"], ["actions"]), ("Neg", ["obs"], ["value"])]
    shapes = {"obs": [1, 2], "scan": [1, 9]}, {"actions": [1, 2], "value": [1, 2]}
    with pytest.raises(Refusal, match="input 'scan'"):
        policy(model(nodes, *shapes, {"w": np.zeros((9, 2))}), contract())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "corrupt"),
        (linear(np.eye(2)).SerializeToString()[:-20], "corrupt"),
        (linear(np.eye(2)).SerializeToString(), "has no contract.*sim2real import"),
        (linear(np.eye(2), {"sim2real.contract": "[1"}).SerializeToString(), "contract.*corrupt"),
        (linear(np.eye(2), {"sim2real.contract": '{"format": 9}'}).SerializeToString(), "Upgrade"),
    ],
    ids=["empty", "cut", "bare", "garbled", "newer"],
)
def test_an_unusable_file_is_refused(tmp_path, content, message):
    (tmp_path / "p.onnx").write_bytes(content)
    with pytest.raises(Refusal, match=message):
        Policy.load(tmp_path / "p.onnx")


def test_a_state_of_the_wrong_shape_is_refused():
    with pytest.raises(Refusal, match=r"joint_positions has shape \(3,\).*needs 2"):
        policy(linear(np.eye(2)), contract()).act(RobotState(np.zeros(3), np.zeros(2)), (0, 0, 0))


def test_a_format_2_policy_still_runs():
    """It drives the wheel 'c' by vx and the joint 'a' by its offset, and 'b' holds."""
    stored = Policy.load(FORMATS / "policy_format_2.onnx")
    command = stored.act(RobotState(np.array([1.5, 0, 40]), np.zeros(3)), (0.8, 0, 0))
    assert command.position.tolist() == [0.5 + 0.25 * 1, -1, 40]
    assert command.velocity == pytest.approx([0, 0, 5 * 0.8])
    assert stored.contract.goal.range[0] == (0.6, 1.2)


def test_a_policy_without_the_newer_keys_stays_readable_as_format_1():
    assert contract(format=2).to_data()["format"] == 1
    assert contract(action={"scale": 1, "joints": ["b"]}).to_data()["format"] == 2


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ({"joints": ["c"]}, "'c' is not among the joints"),
        ({"velocity_joints": ["a"]}, "set their kp to 0"),
        ({"velocity_joints": ["a"], "relative": True}, "neither 'relative'"),
    ],
)
def test_an_action_that_cannot_be_is_refused(action, message):
    with pytest.raises(Refusal, match=message):
        contract(action={"scale": 1} | action)


def test_a_joint_that_is_not_driven_holds_its_default_whatever_the_rule():
    rules = contract(action={"scale": 0.1, "relative": True, "reach": 0.1, "joints": ["a"]})
    held = policy(linear(np.zeros((2, 1))), rules)
    assert [held.act(RobotState([0.5, b], [0, 0])).position[1] for b in (0.3, 0.9)] == [-1, -1]
