"""Training with a height scan. Stairs of 0.15 m have risers at x = 0.75, 1.05 and so on."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sim2real.errors import Refusal
from sim2real.learn.recipe import Recipe
from sim2real.sim.terrain import Terrain
from sim2real.tasks.velocity import stairs

STAIRS = Terrain("steps", 0.15)
GROUND = SimpleNamespace(heights=lambda at: STAIRS.height(at[..., 0], at[..., 1]))
PERFECT = dict.fromkeys(["noise", "drift", "height_drift", "tilt", "holes", "patch", "outliers"], 0)


@pytest.fixture(scope="module")
def task():
    changes = {"randomization": {"height_scan": PERFECT}, "gait": {"frequency": 2}}
    return Recipe.load("go2_stairs", changes=changes)


@pytest.fixture(scope="module")
def env(task):
    return task.environment(np.random.default_rng(0), 16)


def test_policy_and_critic_see_the_ground_about_the_base(env):
    truth, grid = env.truth, env.config.contract.height_scan
    yaw = Rotation.from_quat(truth.orientation).as_euler("ZYX")[:, :1]
    x, y = np.tile(grid.x, len(grid.y)), np.repeat(grid.y, len(grid.x))
    offsets = np.stack([x * np.cos(yaw) - y * np.sin(yaw), x * np.sin(yaw) + y * np.cos(yaw)], -1)
    heights = env.physics.ground.heights(truth.position[:, None, :2] + offsets)
    assert np.ptp(heights, axis=1).max() > 0.1
    above = truth.position[:, 2:] - heights
    assert env.actor_input[:, env.newest[-grid.size :]] == pytest.approx(above - 0.3, abs=1e-5)
    assert stairs.height_scan(env) == pytest.approx(-above)


def test_the_scan_mirrors_across_the_x_axis_in_the_newest_frame_alone(env):
    mirror, grid = env.config.mirrors(env)["actor"], env.config.contract.height_scan
    values, scan = np.arange(1.0, len(mirror) + 1), env.newest[-grid.size :]
    assert mirror(mirror(values)).tolist() == values.tolist()
    rows = values[scan].reshape(len(grid.y), -1)
    assert mirror(values)[scan].tolist() == rows[::-1].ravel().tolist()


def test_a_lopsided_grid_has_no_mirror_image():
    task = Recipe.load("go2_stairs", changes={"policy": {"height_scan": {"y": [-0.1, 0.2]}}})
    with pytest.raises(Refusal, match=r"height_scan\.y differs between left and right"):
        task.mirrors(task.environment(np.random.default_rng(0), 2))


def swinging(task, x, z):
    """At 0.6 m/s, with FL at (x, z) in mid-swing. The others are as they should be."""
    feet = np.array([[[x, 0, z], [0, 0, 0], [0, 0, 0], [0, 0, task.gait.lift]]])
    ground = GROUND.heights(feet)
    truth = SimpleNamespace(feet=feet, ground=ground, foot_heights=feet[..., 2] - ground)
    truth.rotation = np.eye(3)[None]
    command = SimpleNamespace(gait=task.gait, goal=np.array([[0.6, 0, 0]]), idle=np.array([False]))
    command.goals = SimpleNamespace(task=0)
    own = {"observer": SimpleNamespace(steps=np.array([5])), "period": 0.025}
    physics = SimpleNamespace(ground=GROUND)
    return SimpleNamespace(
        command=command, truth=truth, physics=physics, profile=task.profile, **own
    )


@pytest.mark.parametrize(
    ("x", "low", "high"),
    [(0.55, (0, 1), (0, 1)), (0.65, (0.15, 0.5), (0.15, 1)), (0.85, (0.15, 0.5), (0.15, 1))],
)
def test_a_foot_is_to_clear_the_riser_that_its_stride_crosses(task, x, low, high):
    lift = task.gait.lift
    low, high = (metres + lifts * lift for metres, lifts in (low, high))
    rewards = [
        stairs.foot_clearance(swinging(task, x, z))[0] for z in (low - 0.02, low, high, high + 0.04)
    ]
    assert rewards == pytest.approx([1 - 0.01 / lift, 1, 1, 1 - 0.02 / lift])


@pytest.mark.parametrize(("x", "z", "toes"), [(0.727, 0.05, 1), (0.727, 0.14, 0), (0.7, 0.05, 0)])
def test_a_toe_is_stubbed_against_a_riser_alone(task, x, z, toes):
    assert stairs.stubbed_toes(swinging(task, x, z)).tolist() == [toes]


def test_an_operator_turns_some_robots_towards_the_hills(env):
    stairs.cross_hills(env, np.arange(16), share=0.5, skew=1e-9)
    for _ in range(20):
        env.command.goals.advance(np.ones(16))
    goal, yaw = (
        env.command.goal[:8],
        Rotation.from_quat(env.truth.orientation[:8]).as_euler("ZYX")[:, 0],
    )
    assert (goal[:, 0] > 0.1).all() and not goal[:, 1].any()
    assert (goal[:, 2] * yaw < 0).all()
