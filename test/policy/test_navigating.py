"""What a policy that navigates is shown, and its contract."""

import math
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from sim2real import Policy, Refusal, RobotState
from sim2real.policy.depth_rays import DepthRays
from sim2real.policy.visits import Visits
from tiny_policies import contract, navigator

STORED = Path(__file__).parents[1] / "formats" / "policy_format_6.onnx"
BEARINGS = (np.arange(64) - 31.5) * math.tau / 64


@pytest.mark.parametrize("spacing", [0.02, 0.05, 0.1])
def test_a_near_wall_has_no_holes_however_dense_its_points(spacing):
    (rays,) = DepthRays().of(np.arange(-2, 2, spacing) + 0.3j)
    facing = np.sin(BEARINGS) > 0.5
    assert rays[facing] == approx(0.3 / np.sin(BEARINGS[facing]), rel=0.25)
    assert (rays[np.sin(BEARINGS) < -0.1] == 3).all()


def test_a_door_stays_open_and_each_robot_has_its_own_points():
    wall = 1.5 + 1j * np.array([y for y in np.arange(-3, 3, 0.05) if abs(y) > 0.37])
    first, second = DepthRays().of(
        np.append(wall, -1 - 0.01j), np.append(0 * wall.real, 1).astype(int), 2
    )
    assert (first[30:34] == 3).all() and first[[29, 34]] == approx(1.55, abs=0.02)
    assert second[0] == approx(1, abs=1e-3) and (second[1:] == 3).all()


def test_it_remembers_where_it_was_for_32_seconds():
    visits = Visits(1, 0.1)
    for step in range(1, 51):
        visits.around(np.zeros((1, 3)), np.array([step]))
    # The origin is 2 m away, 105° to its right.
    there = np.array([[2, 0, math.radians(-75)]])
    (seen,) = visits.around(there, np.array([51]))
    assert seen[1 + 12 + 2] == seen.sum() == 10
    for step in range(52, 372):
        (seen,) = visits.around(there, np.array([step]))
    assert seen[0] == seen.sum() == 64


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"depth_rays": None}, "needs the key 'depth_rays'"),
        ({"action": {"scale": 1}}, r"\[x, y, yaw\]"),
        ({"goal": {}}, "kind: navigation"),
        ({"depth_rays": {"range": 3000}}, "range"),
        ({"walker": "../../walk.onnx"}, "walker"),
    ],
)
def test_a_contract_that_cannot_navigate_is_refused(keys, words):
    with pytest.raises(Refusal, match=words):
        contract(**navigator((0, 0, 0)).contract.to_data() | keys)


def test_the_stored_format_runs():
    policy, still = Policy.load(STORED), (np.zeros(3), np.zeros(3))
    command = policy.act(RobotState(*still, depth_rays=np.ones(8)), (3, 4, 0))
    assert policy.contract.format == 6 and policy.contract.walker == "go2_walk"
    assert command.velocity == approx([0.5, 0, 0.25])
    assert policy.observation == approx([0.6, 0.8, 4, *[0] * 33])
    with pytest.raises(Refusal, match="depth_rays"):
        policy.act(RobotState(*still))
