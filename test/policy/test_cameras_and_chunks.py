from pathlib import Path

import numpy as np
import pytest

from chunk_policies import LENGTH, RISE, frames, ramp
from sim2real import Policy, Refusal, RobotState
from sim2real.policy.stored_contract import load_contract
from tiny_policies import statue

STORED = Path(__file__).parents[1] / "formats" / "policy_format_5.onnx"


def at(angle, images):
    return RobotState(np.full(6, angle), np.zeros(6), images=images)


def test_act_plays_every_so_many_steps_of_a_chunk_before_it_looks_again(so101):
    policy = ramp(so101, chunk={"length": LENGTH, "every": 2})
    states = at(0, frames(255, 0)), at(1, {}), at(0.5, frames(0, 51))
    targets = np.array([policy.act(state).position[[0, 3]] for state in states])
    assert targets == pytest.approx(np.array([[RISE, 0], [2 * RISE, 0], [0.5, 0.5 - RISE / 5]]))
    policy.reset()
    with pytest.raises(Refusal, match=r"Give RobotState images=.'front'"):
        policy.act(states[1])


def test_a_stored_policy_has_its_cameras_chunks_and_workplace():
    policy = Policy.load(STORED)
    last = policy.predict(at(0.1, frames(255, 255)))[-1]
    assert last == pytest.approx([0.22, 0.1, 0.1, -0.02, 0.1, 0.1], abs=1e-6)
    contract = load_contract(STORED)
    assert contract.to_json() == policy.contract.to_json() and contract.format == 5
    assert contract.workplace.object.cylinder == (0.015, 0.04) and contract.start_pose[0] == 0.3
    assert contract.workplace.cameras["front"].fov_degrees == 60


def test_the_contract_alone_of_a_broken_file_is_refused_as_the_policy_is(tmp_path):
    (cut := tmp_path / "cut.onnx").write_bytes(STORED.read_bytes()[:900])
    with pytest.raises(Refusal, match="corrupt or not an ONNX model"):
        load_contract(cut)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"chunk": {"length": 29}}, "gives 180 actions.*29 steps of 6"),
        ({"chunk": None}, "add the key 'chunk'"),
        ({"chunk": {"length": 30, "every": 31}}, "'every' is more than 'length'"),
        ({"chunk": {"length": 30, "delay": 6}}, "'delay' reaches 'timeout'"),
        ({"action": {"scale": 1, "relative": True}}, "none of action.relative"),
        ({"camera": {"size": [16, 12]}}, "not both"),
        ({"cameras": {"top": {"size": [16, 12]}}}, "has no input 'top'"),
        ({"cameras": {"front": {"size": [16, 12]}}}, "no camera for it"),
        (
            {"cameras": {name: {"size": [12, 16]} for name in ("front", "wrist")}},
            "Correct cameras.front.size",
        ),
    ],
)
def test_keys_that_do_not_fit_are_refused(so101, keys, words):
    with pytest.raises(Refusal, match=words):
        ramp(so101, **keys)


def test_a_robot_that_cannot_hold_still_takes_no_chunks(go2):
    with pytest.raises(Refusal, match="need a robot that can hold still"):
        statue(go2, chunk={"length": 1}).contract.require_fit(go2, "It")
