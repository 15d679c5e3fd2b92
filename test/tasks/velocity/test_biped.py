"""Training on two legs."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from sim2real import Policy, Refusal
from sim2real.learn.recipe import Recipe
from sim2real.sim.twin import Twin
from sim2real.tasks.velocity import soles
from sim2real.tasks.velocity.course import COURSES
from sim2real.tasks.velocity.finetuning.twin_recipe import TwinRecipe
from sim2real.tasks.velocity.symmetry import body_mirror
from sim2real.tasks.velocity.walk import Walking


@pytest.fixture(scope="module")
def recipe():
    return Recipe.load("g1_walk")


def environment(robots=2, **changes):
    return Recipe.load("g1_walk", changes=changes).environment(np.random.default_rng(0), robots)


def test_it_drives_the_legs_with_gains_from_their_motors_and_the_rest_holds(recipe, g1):
    contract = recipe.contract
    assert contract.action.joints == g1.joints[:12]
    assert contract.kp[:6] == pytest.approx(1.1 * np.array([88, 139, 88, 139, 35, 35]))
    assert contract.kd[:12] == pytest.approx(0.035 * contract.kp[:12], abs=1e-3)
    assert (contract.kp[12:] == g1.keys.standing.kp[12:]).all()


def test_each_task_says_which_suits_the_other_number_of_legs():
    with pytest.raises(Refusal, match="Start from the task g1_walk"):
        Recipe.load("go2_flat", "g1", changes={"randomization": {"ranges": {"push": 0}}})
    with pytest.raises(Refusal, match="Start from the task go2_walk"):
        Recipe.load("g1_walk", "go2")


def test_the_mirror_pairs_arms_too_and_turns_the_waist(g1):
    joints = body_mirror(g1, g1.keys.poses.stand).joints
    for name, twin, sign in zip(g1.joints, joints.source, joints.signs, strict=True):
        assert g1.joints[twin] == name.replace("left", "?").replace("right", "left").replace(
            "?", "right"
        )
        assert sign == (-1 if "roll" in name or "yaw" in name else 1)


def test_a_walk_has_both_feet_down_for_a_while_and_never_none(recipe):
    times = np.arange(1000) / 1000 / recipe.keys.gait.frequency
    heights = recipe.gait.foot_heights(times, np.zeros(1000, bool))
    assert (heights == 0).mean(axis=0) == pytest.approx([0.56, 0.56], abs=0.003)
    assert (heights.min(axis=1) == 0).all() and heights.max() == pytest.approx(recipe.gait.lift)


def test_the_primer_lifts_one_foot_and_keeps_its_sole_level(recipe):
    env = recipe.environment(np.random.default_rng(0), 1)
    env.observer.steps[:] = 5  # a quarter of the cycle, less the primer's lead
    seen = torch.from_numpy(env.observer.observe(env.sensed, np.array([[0.06, 0, 0]])))
    left, right = recipe.primer()(seen).numpy().reshape(2, 6)
    assert left[3] > 2 and np.abs(right).max() < 0.05
    assert left[[0, 3, 4]].sum() == pytest.approx(0, abs=0.01)


def test_welded_arms_leave_the_mass_and_its_centre_as_they_were():
    found = []
    for welded in (True, False):
        physics = environment(physics={"welded": welded}, episode={"pose_noise": 0}).physics
        centres = physics.batch.bind("subtree_com")
        physics.batch.forward()
        masses = physics.batch.expand("body_mass").sum(axis=1)
        found.append((masses, centres[:, 1].copy(), physics.batch.bind("qvel").shape[1]))
    assert found[0][0] == pytest.approx(found[1][0])
    assert found[0][1] == pytest.approx(found[1][1], abs=1e-6)
    assert (found[0][2], found[1][2]) == (6 + 15, 6 + 29)


def test_implicit_damping_allows_long_steps_that_stay_steady():
    plain, env = environment(physics={"implicit_damping": False}), environment(8)
    for each in (plain, env):
        each.physics.set_substeps(2)
    assert plain.physics.substeps > 2 == env.physics.substeps
    env.physics.place(
        np.arange(8), env.config.contract.default_pose, None, np.tile([0, 0, 5], (8, 1))
    )
    for _ in range(25):
        env.physics.step(np.tile(env.config.contract.default_pose, (8, 1)))
    assert np.abs(env.physics.truth().joint_velocities).max() < 0.1


def test_the_terms_of_the_soles(recipe):
    env, pose = recipe.environment(np.random.default_rng(0), 3), np.zeros((3, 29))
    pose[0, 4], pose[1, [1, 7]] = 0.2, (-0.1, 0.1)
    pose[2, 2] = 0.3
    env.physics.place(np.arange(3), pose)
    env.truth = env.physics.truth()
    assert soles.foot_tilt(env)[:2] == pytest.approx(np.sin([0.2, 0.1]) ** 2 * (1, 2), rel=0.04)
    assert soles.foot_heading(env)[[0, 2]] == pytest.approx([0, np.sin(0.3) ** 2], abs=0.004)
    apart = 0.237 - 2 * 0.655 * np.sin(0.1)
    assert soles.feet_apart(env)[:2] == pytest.approx([0, 0.65 * 0.237 - apart], abs=0.003)
    assert soles.feet_crossed(env, 0.5).tolist() == [False, True, False]  # 0.106 m is 0.45
    env.before = replace(env.truth, feet=np.add(env.truth.feet, (0, 0, 0.01)))  # 0.5 m/s down
    assert soles.stomping(env, height=1) == pytest.approx([0.5] * 3, rel=1e-3)


def test_the_shipped_policy_walks_and_stands_quietly(g1):
    walk = Walking(Policy.load("g1_walk"), g1, "pybullet", "nominal", COURSES["short"]).play(0)
    assert walk.score > 0.85 and not walk.stopped
    down = walk.contacts.sum(axis=1)
    assert (down[walk.times > 0.1] > 0).all() and (
        down[(walk.times > 0.4) & (walk.times < 1)] == 2
    ).all()
    assert 0.6 < (down[walk.times > 1.5] == 1).mean() < 0.95


def test_it_goes_on_learning_in_a_twin_as_a_biped(g1):
    policy = Policy.load("g1_walk")
    env = TwinRecipe(policy, Twin.of(g1, {"payload": 2})).environment(np.random.default_rng(0), 8)
    network = policy._network
    for _ in range(50):
        step = env.step(np.concatenate([network(row[None]) for row in env.actor_input]))
        assert not step.failed.any()
    assert env.truth.height.min() > 0.72
