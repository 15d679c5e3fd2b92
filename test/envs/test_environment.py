import numpy as np
import pytest

from sim2real.tasks.velocity.goals import Goals
from sim2real.tasks.velocity.recipe import VelocityRecipe

STILL = np.zeros((8, 12), np.float32)


def start(task, difficulty=1.0):
    return task.environment(np.random.default_rng(0), difficulty=difficulty)


def test_each_episode_has_a_new_robot(make_task):
    environment = start(make_task(episode={"seconds": 0.2}))
    payloads, ends = set(), 0
    for _ in range(30):
        payloads.add(environment.physics.parameters.payload[0])
        ends += environment.step(STILL).timed_out[0]
    assert ends >= 2
    assert len(payloads) in (ends, ends + 1)


def test_the_curriculum_narrows_the_ranges_about_the_nominal_robot(make_task):
    task = make_task(ppo={"robots": 64}, randomization={"widen": 0})
    drawn = start(task, difficulty=0.25).physics.parameters
    assert 0.8 < drawn.payload.max() <= 1
    assert 0.85 <= drawn.ground_friction.min() < drawn.ground_friction.max() <= 1.05


def test_a_share_of_the_episodes_has_its_torque_capped(make_task):
    cap = {"share": 0.5, "range": 0.5}
    power = start(make_task(ppo={"robots": 64}, randomization={"torque_cap": cap})).physics.power
    assert set(power) == {0.5, 1.0}


def test_a_fall_costs_reward_and_starts_the_robot_anew(make_nominal_task):
    environment = start(make_nominal_task(episode={"seconds": 3600, "pose_noise": 0}))
    folded = np.tile(np.float32([0, 2, -4]), (8, 4))
    for _ in range(50):
        if (step := environment.step(folded)).failed.any():
            break
        assert (step.reward >= 0).all()
    assert step.failed.all() and not step.timed_out.any()
    assert (step.reward < 0).all()
    # 2 × 0.213 m links at 0.8 and −0.7 rad from the vertical, on a foot of radius 0.022 m
    assert environment.physics.truth().position[:, 2] == pytest.approx(0.3333, abs=1e-4)
    assert not environment.observer.last_action.any()


def test_only_the_critic_sees_true_values(make_task):
    environment = start(make_task(critic=["base_velocity", "ground"]))
    environment.step(STILL)
    physics, critic = environment.physics, environment.critic_input
    assert environment.actor_input.shape == (8, 4 * 47)
    assert (critic[:, :47] == environment.actor_input[:, :47]).all()
    true = np.column_stack([physics.truth().linear_velocity, physics.parameters.ground_friction])
    np.testing.assert_allclose(critic[:, 47:], true, atol=1e-6)
    noise = environment.sensed.joint_velocities - physics.truth().joint_velocities
    assert noise.std() == pytest.approx(0.3, rel=0.25)


def test_goals_are_ramped_and_stay_within_the_limit_at_each_power():
    task = VelocityRecipe.load("go2_flat")
    goals = Goals(task.keys.goals, task.profile, 0.02, 200, np.random.default_rng(0))
    power, seen = np.repeat([1.0, 0.5], 100), []
    for _ in range(500):
        seen.append(goals.current.copy())
        goals.advance(power)
    seen = np.array(seen)
    assert np.abs(np.diff(seen, axis=0)).max(axis=(0, 1)) == pytest.approx([0.08, 0.08, 0.16])
    assert np.abs(seen[:, :100]).max(axis=(0, 1)) == pytest.approx([1.2, 0.6, 1.2], rel=0.05)
    assert np.abs(seen[:, 100:]).max(axis=(0, 1)) == pytest.approx([0.6, 0.3, 0.6], rel=0.05)
    assert 0.05 < np.mean(~seen.any(axis=2)) < 0.2


def test_diagonal_feet_swing_together_and_none_at_a_zero_goal(other_robot):
    gait = VelocityRecipe.load("go2_flat", other_robot).gait  # Its feet are RR, FL, FR, RL.
    idle = gait.idle(np.array([[0.5, 0, 0], [0, 0, 0.1], [0.01, 0, 0]]))
    heights = gait.foot_heights(np.array([0.125, 0.375, 0.125]), idle)
    np.testing.assert_allclose(
        heights / (0.22 * 0.3333), [[1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 0, 0]], atol=1e-3
    )


def test_a_pace_swings_the_feet_of_one_side_together(make_task):
    gait = make_task(gait={"tasks": ["trot", "pace", "stand"]}).gait  # FL, FR, RL, RR
    heights = gait.foot_heights(np.full(3, 0.125), np.zeros(3, bool), np.arange(3))
    np.testing.assert_allclose(heights / gait.lift, [[1, 0, 0, 1], [1, 0, 1, 0], [0, 0, 0, 0]])


def test_the_policy_sees_its_task_and_standing_ignores_the_goal(make_nominal_task):
    task = make_nominal_task(gait={"tasks": ["trot", "stand"]}, goals={"seconds": 5, "standing": 0})
    assert task.contract.goal.tasks == ("trot", "stand")
    environment = start(task)
    environment.step(STILL)
    for chosen in (0, 1):
        environment.command.goals.task[:] = chosen
        for _ in range(10):
            environment.step(STILL)
        assert (environment.actor_input[:, 47:49] == np.eye(2)[chosen]).all()
        assert np.abs(environment.command.goals.current).max() > 0.3
        assert environment.command.idle.all() == (chosen == 1)
