import json

import pytest

from sim2real import Refusal
from sim2real.policy.contract import Contract
from tiny_policies import TWO_JOINTS, contract, statue

TYPED = """\
robot: arm
period: 2e-2
joints: [left_hip, left_knee, right_knee]
default_pose: {"*_knee": -1.5, right_knee: -1.4, left_hip: 0.1}
kp: 20
kd: [0.5, 0.6, 0.7]
observation: [goal, {term: joint_velocity, scale: 5e-2}]
action: {scale: 0.25}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_typed_contract_takes_numbers_lists_and_maps(tmp_path, encoding):
    path = tmp_path / "contract.yaml"
    path.write_bytes(TYPED.replace("\n", "\r\n").encode(encoding))
    read = Contract.load(path)
    assert read.period == 0.02
    assert read.default_pose.tolist() == [0.1, -1.5, -1.4]
    assert (read.kp.tolist(), read.kd.tolist()) == ([20, 20, 20], [0.5, 0.6, 0.7])
    assert [(t.term, t.scale) for t in read.observation] == [("goal", 1), ("joint_velocity", 0.05)]


def test_a_contract_survives_being_embedded():
    original = contract(
        observation=[{"term": "gait_phase", "frequency": 2, "offsets": [0, 0.5], "clip": [1, 2]}],
        action={"scale": [1, 2], "target_range": {"a": [-1, 1], "b": [-2, 0]}},
        goal={"limit": [1, 0.5, 2]},
    )
    data = json.loads(original.to_json())
    assert data["action"]["target_range"] == [[-1, 1], [-2, 0]]
    assert Contract.parse(data, "again").to_json() == original.to_json()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"histroy": {}}, "unknown key 'histroy'. Did you mean 'history'"),
        ({"kp": [1, 2, 3]}, "kp: 3 values for 2 joints"),
        ({"kd": -1}, "kd: must not be negative"),
        ({"period": 50}, "period"),
        ({"period": True}, "period should be a number"),
        ({"joints": ["a", "a"]}, "a is listed twice"),
        ({"default_pose": {"a": 0}}, "no value for b"),
        ({"history": {"length": 2.5}}, "history.length"),
        ({"history": {"layout": "rows"}}, "'frames' or 'terms'"),
        ({"observation": [{"term": "goal", "scale": float("nan")}]}, "finite"),
        ({"observation": [{"term": "goal", "clip": [-1, 1]}]}, "clip: must be greater than 0"),
        ({"format": 7, "new": 1}, "format 7.*Upgrade"),
    ],
)
def test_a_mistake_is_refused_by_its_key(keys, message):
    with pytest.raises(Refusal, match=message):
        Contract.parse(TWO_JOINTS | keys, "typed.yaml")


def test_joints_are_matched_by_name():
    assert contract(joints=["b", "a"]).positions_in(["a", "c", "b"]).tolist() == [2, 0]


def test_a_contract_must_fit_the_robot_its_joints_and_its_rate(go2):
    statue(go2).contract.require_fit(go2, "p")
    for keys, message in (
        ({"robot": "go1"}, "for the robot 'go1', not 'go2'"),
        ({"joints": ["tail", *go2.joints[1:]]}, "FL_hip_joint, tail"),
        ({"period": 0.004}, "faster than the robot"),
    ):
        with pytest.raises(Refusal, match=message):
            statue(go2, **keys).contract.require_fit(go2, "p")
