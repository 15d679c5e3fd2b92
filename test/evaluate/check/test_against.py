"""The log is that of a training simulator written out here by hand."""

import numpy as np
import pytest

from sim2real import Refusal
from sim2real.evaluate.check.against import compare_with_log
from sim2real.robot import rotations
from tiny_policies import contract, linear, policy

TERMS = [
    {"term": "angular_velocity", "scale": 0.25},
    "projected_gravity",
    "goal",
    "joint_offset",
    {"term": "joint_velocity", "scale": 0.05},
    "last_action",
    {"term": "gait_clock", "frequency": 1.25, "idle_below": 0.1},
]
HISTORY = {"length": 2, "layout": "terms", "order": "oldest_first"}
WEIGHTS = np.random.default_rng(0).normal(0, 0.2, (34, 2))


def simulate(noise=0.0, steps=200):
    """It begins in mid-episode, has w first and lists the joints the other way round."""
    random, rows, last, before = np.random.default_rng(1), [], np.zeros(2), None
    for step in range(steps):
        waves = np.sin(0.1 * step * np.arange(1, 10) / 3 + np.arange(9))
        q, dq, gyro, pitch = [0.5, -1] + 0.3 * waves[:2], 5 * waves[2:4], waves[4:7], 0.3 * waves[7]
        goal = np.array([0.5, 0.1, -0.3]) * (step > 40)
        phase = 2 * np.pi * (step + 17) * 0.02 / 0.8
        clock = np.array([np.sin(phase), np.cos(phase)]) * (step > 40)
        seen = q + random.uniform(-noise, noise, 2) - [0.5, -1]
        now = [gyro / 4, [np.sin(pitch), 0, -np.cos(pitch)], goal, seen, dq / 20, last, clock]
        obs = np.concatenate([np.r_[a, b] for a, b in zip(before or now, now, strict=True)])
        before, last = now, obs @ WEIGHTS
        quaternion = np.roll(rotations.from_rpy(0, pitch, 1.0), 1)
        rows.append(
            [obs, last, q[::-1], dq[::-1], quaternion, gyro, goal, ([0.5, -1] + last / 4)[::-1]]
        )
    names = ("obs", "actions", "joint_pos", "joint_vel", "root_quat_w", "base_ang_vel", "command")
    arrays = dict(
        zip((*names, "joint_targets"), map(np.array, zip(*rows, strict=True)), strict=True)
    )
    return arrays | {"joint_names": ["b", "a"]}


@pytest.fixture
def compare(tmp_path):
    def run(log, weights=WEIGHTS, **keys):
        np.savez(tmp_path / "log.npz", **log)
        own = contract(**{"observation": TERMS, "history": HISTORY} | keys)
        return compare_with_log(policy(linear(weights), own), tmp_path / "log.npz")

    return run


@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_right_contract_agrees_in_every_term(compare, noise):
    findings = compare(simulate(noise))
    assert [finding.status for finding in findings] == ["ok"] * 9
    assert ("noise" in findings[3].text) == bool(noise)


def swapped(index, term):
    return {"observation": [*TERMS[:index], term, *TERMS[index + 1 :]]}


@pytest.mark.parametrize("noise", [0, 0.02])
@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (swapped(4, "joint_velocity"), ("joint_velocity differs", "times 0.05")),
        (swapped(1, {"term": "projected_gravity", "scale": -1}), ("gravity differs", "times -1")),
        (swapped(6, TERMS[6] | {"frequency": 2}), ("gait_clock differs",)),
        ({"default_pose": [0.5, -1.2]}, ("joint_offset differs", "plus -0.", "for b")),
        ({"joints": ["b", "a"], "default_pose": [-1, 0.5]}, ("joint_offset", "the order a, b")),
        ({"observation": [TERMS[2], TERMS[1], TERMS[0], *TERMS[3:]]}, ("goal", "input 15 on")),
        ({"history": {"length": 2}}, ("layout to terms and history.order to oldest_first",)),
        ({"action": {"scale": 0.5}}, ("the targets differ",)),
        ({"weights": 3 * WEIGHTS[::-1]}, ("the actions differ", "normalizer")),
    ],
)
def test_the_first_that_differs_is_named(compare, keys, words, noise):
    *before, last = compare(simulate(noise), **keys)
    assert (last.status, {finding.status for finding in before} - {"ok"}) == ("fail", set())
    assert all(word in last.text for word in words), last.text


def test_a_batch_of_observations_and_actions_alone_says_what_it_cannot_show(compare):
    log = {name: np.stack([a := simulate()[name], 0 * a], axis=1) for name in ("obs", "actions")}
    log["dones"] = np.arange(400).reshape(200, 2) == 300
    log["obs"][150:] = 7
    assert [finding.status for finding in compare(log)] == ["warn"] * 5 + ["ok"] * 3
    moved = compare(log, observation=[TERMS[1], TERMS[0], *TERMS[2:]])
    assert "projected_gravity differs" in moved[-1].text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"actions": None}, "no array 'actions'"),
        ({"joint_pos": np.zeros((200, 3))}, "3 columns"),
        ({"command": np.zeros((7, 3))}, "obs has 200 rows"),
        ({"joint_names": ["b", "c"]}, "lacks 'a'"),
        ({"dones": np.arange(200) == 5}, "has 5 steps"),
    ],
)
def test_an_unusable_log_is_refused(compare, change, message):
    with pytest.raises(Refusal, match=message):
        compare({name: array for name, array in (simulate() | change).items() if array is not None})
