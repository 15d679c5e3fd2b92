"""legged_gym's rewards, against values worked out from its formulas."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from sim2real.envs.environment import Environment
from sim2real.envs.truth import Truth
from sim2real.tasks.velocity.legged_gym import TERMS
from sim2real.tasks.velocity.recipe import VelocityRecipe

STILL = np.zeros((8, 12), np.float32)
GO2_SCALES = {  # of unitree_rl_gym's GO2RoughCfg, with those that it inherits
    "termination": -0.0,
    "tracking_lin_vel": 1.0,
    "tracking_ang_vel": 0.5,
    "lin_vel_z": -2.0,
    "ang_vel_xy": -0.05,
    "orientation": -0.0,
    "torques": -0.0002,
    "dof_vel": -0.0,
    "dof_acc": -2.5e-7,
    "base_height": {"weight": -0.0, "base_height_target": 0.25},
    "feet_air_time": 1.0,
    "collision": -1.0,
    "feet_stumble": -0.0,
    "action_rate": -0.01,
    "stand_still": -0.0,
    "dof_pos_limits": {"weight": -10.0, "soft_dof_pos_limit": 0.9},
}


def joints(*first):
    return np.array([[*first, *[0.0] * (12 - len(first))]])


@pytest.fixture(scope="module")
def task():
    return VelocityRecipe.load("go2_flat")


@pytest.fixture
def env(task):
    """A robot that is rolled by 30°, and asked only to turn."""
    cos, sin = math.sqrt(3) / 2, 0.5
    truth = Truth(
        joint_positions=task.contract.default_pose + joints(1.0, 0, -1.2),
        joint_velocities=joints(20, -30.6),
        orientation=np.zeros((1, 4)),
        rotation=np.array([[[1, 0, 0], [0, cos, -sin], [0, sin, cos]]]),
        position=np.array([[0, 0, 1.3]]),
        linear_velocity=np.array([[9, 9, 0.5]]),
        angular_velocity=np.array([[1.0, 2, 9]]),
        feet=np.zeros((1, 4, 3)),
        ground=np.array([[0.9, 1.1, 1, 1]]),
    )
    forces = np.array([[[0, 90, 120], [30, 40, 9.9], [0, 0, 0], [0, 0, 100]]])
    env = SimpleNamespace(
        config=task,
        profile=task.profile,
        period=0.02,
        robots=1,
        truth=truth,
        before=SimpleNamespace(joint_velocities=joints(19.4, -29.8)),
        command=SimpleNamespace(
            gait=task.gait,
            goals=SimpleNamespace(task=0),
            goal=np.array([[0.05, 0.05, 1]]),
            error=np.array([[0.3, 0.4, 1.0]]),
        ),
        physics=SimpleNamespace(squared_torque=joints(400, 9), contact_forces=lambda _: forces),
        failed=np.array([True]),
        _memories={},
    )
    env.memory = Environment.memory.__get__(env)
    return env


# The Go2's hip turns ±1.0472 rad, with 23.7 N·m and 30.1 rad/s; its knee from -2.7227 to -0.83776.
WORKED = [
    ("tracking_lin_vel", {}, math.exp(-1)),
    ("tracking_lin_vel", {"tracking_sigma": 0.5}, math.exp(-0.5)),
    ("tracking_ang_vel", {}, math.exp(-4)),
    ("lin_vel_z", {}, 0.25),
    ("ang_vel_xy", {}, 5),
    ("orientation", {}, 0.25),
    ("base_height", {"base_height_target": 0.25}, 0.0025),
    ("base_height", {}, (0.213 * (math.cos(0.8) + math.cos(0.7)) + 0.022 - 0.3) ** 2),
    ("torques", {}, 409),
    ("dof_vel", {}, 400 + 936.36),
    ("dof_acc", {}, 30**2 + 40**2),
    ("dof_pos_limits", {}, 0),
    ("dof_pos_limits", {"soft_dof_pos_limit": 0.9}, (1 - 0.94248) + (2.7 - 2.628453)),
    ("dof_vel_limits", {}, 0.5),
    ("dof_vel_limits", {"soft_dof_vel_limit": 0.5}, 2),  # at most 1 for each joint
    ("torque_limits", {}, 0),
    ("torque_limits", {"soft_torque_limit": 0.5}, 20 - 11.85),
    ("stand_still", {}, 2.2),
    ("stumble", {}, 1),
    ("feet_stumble", {}, 1),
    ("feet_contact_forces", {}, 50),
    ("feet_contact_forces", {"max_contact_force": 90}, 70),
    ("termination", {}, 1),
]


@pytest.mark.parametrize(("name", "options", "value"), WORKED)
def test_each_reward_gives_its_worked_value(env, name, options, value):
    assert TERMS.reward.find(name)(env, **options) == pytest.approx([value], abs=1e-6)


def test_a_robot_that_walks_on_flat_feet_neither_stumbles_nor_stands(env):
    env.physics.contact_forces(None)[0, 1, 2] = 10.1
    env.command.goal[0, :2] = 0.08
    assert [TERMS.reward.find(name)(env)[0] for name in ("stumble", "stand_still")] == [0, 0]


@pytest.mark.parametrize(("speed", "paid"), [(0.5, 1), (0.09, 0)])
def test_air_time_is_paid_at_each_landing(env, speed, paid):
    env.command.goal[0, :2] = speed, 0
    forces, term, earned = env.physics.contact_forces(None), TERMS.reward.find("feet_air_time"), []
    # A gap of one step, then swings of 30 and 10 steps.
    for down in [1, 1, 0, 1, *[0] * 30, 1, 1, *[0] * 10, 1]:
        forces[0, :, 2] = 50 * down, 50, 50, 50
        earned.append(term(env)[0])
    expected = np.zeros(47)
    expected[[34, 46]] = 0.6 - 0.5, 0.2 - 0.5
    assert earned == pytest.approx(paid * expected)


def test_a_published_config_carries_over_with_each_weight_times_the_period(make_nominal_task):
    recipe = make_nominal_task(rewards={"*": 0, **GO2_SCALES}, policy={"kp": 60, "kd": 2})
    assert len(recipe.rewards) == 10 and "foot_lift" not in recipe.rewards
    env = recipe.environment(np.random.default_rng(0), staggered=False)
    for _ in range(40):
        env.command.goal[:] = 0
        step = env.step(STILL)
    standing = 1.0 + 0.5 - 0.0002 * env.physics.squared_torque[0].sum()
    assert step.reward == pytest.approx(0.02 * standing, rel=0.01)


def test_collision_counts_the_links_that_are_no_feet(make_nominal_task):
    links = ["base", "*_thigh", "*_calf"]
    rewards = {"*": 0, "tracking_lin_vel": 1, "collision": -1}
    rewards["undesired_contacts"] = {"weight": -1, "links": links, "force": 0.1}
    recipe = make_nominal_task(
        rewards=rewards, terminations={"too_low": None, "bad_orientation": None}
    )
    env = recipe.environment(np.random.default_rng(0), staggered=False)
    kneeling = np.tile(np.float32([0, 6, -4]), (8, 4))
    terms = np.array([env.step(move).terms for move in [STILL] * 10 + [kneeling] * 40])
    assert not terms[:10, 1].any() and terms[:, 2].min() <= -1
    assert (terms[:, 1] <= terms[:, 2]).all()
