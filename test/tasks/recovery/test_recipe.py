"""The task of getting up."""

from types import SimpleNamespace

import numpy as np
import pytest

from sim2real import Policy, Refusal
from sim2real.envs import terms as common
from sim2real.envs.truth import Truth
from sim2real.learn.checkpoint import Budget
from sim2real.learn.run import train
from sim2real.robot import rotations
from sim2real.tasks.recovery import terms
from sim2real.tasks.velocity.recipe import VelocityRecipe

SMALL = {"ppo": {"robots": 8, "horizon": 8}, "network": {"actor": [8], "critic": [8]}}


def lying(degrees, legs=None, offset=0.0):
    turn = rotations.matrix(rotations.from_rpy(np.radians(degrees), 0, 0))
    legs = None if legs is None else legs[None] @ turn.T
    truth = Truth(np.full((1, 12), offset), *[None] * 2, turn[None], *[None] * 4, legs=legs)
    return SimpleNamespace(
        truth=truth, config=SimpleNamespace(contract=SimpleNamespace(default_pose=0))
    )


def straight_legs(up):
    """(4, 3, 3) in the base frame: 0.4 m long, towards the back or the belly, and 0.3 m apart."""
    return np.array([[(0.3 * leg, 0, 0.2 * k * up[leg]) for k in range(3)] for leg in range(4)])


def test_half_way_up_earns_a_quarter_and_only_folded_and_upright_is_settled():
    assert [common.righting(lying(d))[0] for d in (180, 90, 0)] == pytest.approx([0, 0.25, 1])
    assert common.settled(lying(0, offset=0.4))[0] == pytest.approx(1 / np.e)
    assert common.settled(lying(90))[0] < 1e-4


def test_knees_past_the_back_pay_until_the_robot_is_over():
    legs = straight_legs([1, -1, -1, -1])
    assert [terms.bracing(lying(d, legs))[0] for d in (180, 80, 70)] == pytest.approx(
        [0.25, 0.25, 1]
    )


def test_legs_pay_for_coming_near_each_other():
    legs = straight_legs([-1] * 4)
    assert terms.crossing(lying(30, legs))[0] == 0
    legs[1, 2] = legs[0, 1] + (0.02, 0, 0)  # A foot beside another leg's knee.
    assert terms.crossing(lying(30, legs))[0] == pytest.approx(0.75, abs=1e-5)
    with pytest.raises(Refusal, match="'crossing' is unknown"):
        VelocityRecipe.load("go2_walk", changes={"rewards": {"crossing": -1}})


def test_robots_start_on_the_ground_mostly_fallen_and_keep_to_the_reduced_speed(go2):
    random = np.random.default_rng(0)
    environment = VelocityRecipe.load("go2_recover").environment(random, robots=32)
    truth = environment.physics.truth()
    assert 0.6 < np.mean(truth.rotation[:, 2, 2] < np.cos(np.radians(50))) < 1
    assert np.linalg.norm(np.diff(truth.legs, axis=2), axis=3) == pytest.approx(0.213)
    speeds = []
    for step in range(40):
        assert not environment.step(np.full((32, 12), 4.0 * (-1) ** (step // 10))).failed.any()
        speeds.append(np.abs(environment.physics.truth().joint_velocities))
    assert 5 < np.percentile(speeds, 95) < 9  # The ground and gravity add a little to 8.
    assert environment.physics.truth().position[:, 2].min() > 0.04  # The body does not sink in.


def test_training_gives_a_recovery_policy(tmp_path):
    train(
        VelocityRecipe.load("go2_recover", changes=SMALL),
        tmp_path / "run",
        budget=Budget(steps=128),
    )
    assert Policy.load(tmp_path / "run/policy.onnx").contract.goal.kind == "recovery"
    with pytest.raises(Refusal, match="flat ground"):
        VelocityRecipe.load("go2_recover", changes={"terrain": {"rough": 0.05}})
