import numpy as np
import pytest

from sim2real.errors import Refusal
from sim2real.learn.recipe import Recipe
from sim2real.tasks.in_hand import terms


@pytest.fixture(scope="module")
def recipe():
    return Recipe.load("leap_rotate")


@pytest.fixture
def env(recipe):
    return recipe.environment(np.random.default_rng(0), 6, staggered=False)


def test_the_policy_is_given_its_joints_alone_and_steps_within_the_monitors_rate(recipe):
    contract = recipe.contract
    assert [term.term for term in contract.observation] == ["joint_offset", "target_error"]
    # The monitor moves a target at 4 rad/s, for at most 50 ms of a step.
    assert 0.19 < contract.action.clip * contract.action.scale.max() < 0.2


def test_each_hand_has_its_own_cube(env):
    edge, mass, friction = env.command.build.T
    assert len(set(edge)) == 6
    physics = env.physics.batch
    assert physics.expand("geom_size")[:, -1, 0] == pytest.approx(edge / 2)
    assert physics.expand("body_mass")[:, -1] == pytest.approx(mass)
    assert physics.expand("body_inertia")[:, -1, 0] == pytest.approx(mass * edge**2 / 6)
    assert physics.expand("geom_friction")[:, 1:, 0].max(axis=1) == pytest.approx(friction)


def test_a_spin_is_rewarded_up_to_its_cap_and_a_drop_ends_the_episode(env):
    qpos, qvel = (env.physics.batch.bind(name) for name in ("qpos", "qvel"))
    qpos[:, -5], qvel[:, -1] = [0.4] * 5 + [0.1], [0.5, 3, -3, 0, 0, 1]
    qpos[5, -7] = 0.3
    step = env.step(np.zeros((6, 16)))
    assert terms.turning(env, 1.2) == pytest.approx([0.5, 1.2, -3, 0, 0, 0], abs=1e-3)
    assert step.failed.tolist() == [False] * 5 + [True]
    assert env.command.object.positions[5, 2] > 0.16


def test_a_cube_that_is_lost_over_the_edge_counts_as_a_fall_in_the_progress():
    lost = {"terminations": {"object_lost": {"aside": 1e-9}}}
    env = Recipe.load("leap_rotate", changes=lost).environment(np.random.default_rng(0), 2)
    env.step(np.zeros((2, 16)))
    assert env.command.metrics()["falls_per_minute"] == pytest.approx(60 / env.period)


def test_the_critic_cannot_tell_a_cubes_faces_apart(env):
    half, root = np.pi / 16, 0.5**0.5
    c, s = np.cos(half), np.sin(half)
    flat, on_its_side = [c, 0, 0, s], root * np.array([c, c, s, s])
    env.physics.batch.bind("qpos")[:2, -4:] = flat, on_its_side
    assert terms.object_turn(env)[:2] == pytest.approx(np.array([[0, 1, 0, 0]] * 2))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"cubes": {"edge": [60, 80]}}, "cubes.edge"),
        ({"cubes": {"mass": [50, 150]}}, "cubes.mass"),
        ({"policy": {"step": 6}}, "policy.step"),
    ],
)
def test_a_slip_of_units_is_refused(changes, words):
    with pytest.raises(Refusal, match=words):
        Recipe.load("leap_rotate", changes=changes)


def test_a_robot_without_a_palm_is_refused():
    with pytest.raises(Refusal, match="'go2' has no palm"):
        Recipe.load(
            "leap_rotate",
            "go2",
            changes={"policy": dict.fromkeys(["target_range", "default_pose"])},
        )
