import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sim2real.envs.truth import Truth
from sim2real.tasks.velocity.recipe import VelocityRecipe
from sim2real.tasks.velocity.terms import TERMS

HEIGHT = 0.213 * (math.cos(0.8) + math.cos(0.7)) + 0.022


def joints(*first):
    return np.array([[*first, *[0.0] * (12 - len(first))]])


@pytest.fixture(scope="module")
def env():
    """A robot that faces along y, with FL at the top of its swing and 0.1 m out to its left."""
    task = VelocityRecipe.load("go2_flat")
    pose, turn = task.contract.default_pose, Rotation.from_euler("z", math.pi / 2)
    feet = turn.apply(task.gait.stance + np.outer([0.1, 0, 0, 0], [0, 1, 0]))
    feet[:, 2] = [0.22 * HEIGHT, -0.004, 0, 0]
    offsets = joints(1.0, 0, 0.2)
    truth = Truth(
        joint_positions=pose + offsets,
        joint_velocities=joints(1, -2),
        orientation=turn.as_quat()[None],
        rotation=turn.as_matrix()[None],
        position=np.array([[0, 0, 0.82 * HEIGHT]]),
        linear_velocity=np.array([[9, 9, 0.5]]),
        angular_velocity=np.array([[1.0, 2, 9]]),
        feet=feet[None],
    )
    velocities = np.array([[[9, 9, 9], [0.3, 0.4, 9], [0, 0, 0], [0, 0, 0]]])
    command = SimpleNamespace(
        gait=task.gait,
        goals=SimpleNamespace(task=0),
        idle=np.array([False]),
        error=np.array([[0.24, 0.32, 1.0]]),
        mean_error=np.array([[0.12, 0, 0.32]]),
    )
    torques = {"refused_torque": joints(2.37, 0, 4.543), "squared_torque": joints(11.85**2)}
    return SimpleNamespace(
        config=task,
        profile=task.profile,
        period=0.025,
        command=command,
        truth=truth,
        before=SimpleNamespace(feet=truth.feet - 0.025 * velocities),
        observer=SimpleNamespace(steps=np.array([5])),
        physics=SimpleNamespace(**torques),
        targets=pose + joints(-1.2472),
        action_change=joints(0.3, 0.4),
        failed=np.array([True]),
    )


ON_SOLES = {"feet_apart", "foot_heading", "foot_tilt", "stomping"}  # in test_biped.py
WORKED = {
    "track_velocity": math.exp(-1),
    "track_yaw_rate": math.exp(-4),
    "track_mean": math.exp(-1),
    "track_linearly": 0.8,
    "foot_drag": 0.5,
    "sagging": 0,
    "foot_lift": 0.5,  # RR should be up too
    "foot_slip": 0.5,
    "stance_width": 0.01,
    "tilt": 0,
    "rocking": 5,
    "bouncing": 0.25,
    "crouching": 0.01,
    "posture": 1.04,
    "fidgeting": 0,  # It has somewhere to go.
    "action_rate": 0.25,
    "effort": 0.25,
    "saturation": 0.2,
    "joint_stops": (0.15 - 0.0472) + 0.2,
    "falling": 1,
}
ON_STAIRS = {"foot_clearance", "stubbed_toes"}  # worked out in test_stairs.py


@pytest.mark.parametrize(
    "name", sorted({*TERMS.reward.functions.maps[0], *WORKED} - ON_STAIRS - ON_SOLES)
)
def test_each_term_gives_its_worked_value(env, name):
    assert TERMS.reward.find(name)(env) == pytest.approx([WORKED[name]], abs=1e-6)


@pytest.mark.parametrize(("staggering", "lift", "fidgeting"), [(0.39, 1, 0), (0.41, 0.5, 3)])
def test_a_standing_robot_that_is_knocked_may_step(env, monkeypatch, staggering, lift, fidgeting):
    """It moves at 0.4 m/s, with one foot up."""
    monkeypatch.setattr(env.command, "idle", np.array([True]))
    assert TERMS.reward.find("foot_lift")(env, staggering) == pytest.approx([lift], abs=1e-6)
    assert TERMS.reward.find("fidgeting")(env, staggering) == pytest.approx([fidgeting])
