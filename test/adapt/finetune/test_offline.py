from dataclasses import replace

import numpy as np
import pytest
import torch

from sim2real.adapt.finetune.parent import Parent
from sim2real.errors import Refusal
from sim2real.tasks.velocity.finetuning.offline import Correction, Imitation, reached_goals
from sim2real.tasks.velocity.finetuning.transitions import Transitions, equivalent_targets
from studying import study


def stripped(log, *names):
    """As another controller's bag would be."""
    gone = dict.fromkeys(("steps", "phases", *names))
    return replace(log, segments=tuple(replace(segment, **gone) for segment in log.segments))


def misfit(lessons, network):
    """The share of the answers' spread that a network misses."""
    with torch.no_grad():
        error = network(lessons.observations()).numpy() - lessons.answers
    return np.sqrt(np.mean(error[20:] ** 2) / lessons.answers.var(axis=0).mean())


def test_an_equivalent_target_asks_for_the_same_torque():
    # 20 (1 − 0.5) − 0.5 × 2 = 9 N·m, and so is 40 (0.775 − 0.5) − 1 × 2.
    command, gains = np.array([[20.0], [20.0], [0.5]]), np.array([[40.0], [1.0]])
    assert equivalent_targets(command, np.array([0.5]), np.array([2.0]), gains) == pytest.approx(
        0.775
    )


def test_a_policys_own_bag_gives_back_its_actions_without_the_exploration(log, walker):
    steps, parent = Transitions.of([log], walker.contract), Parent(walker)
    assert len(steps) == pytest.approx(400, abs=2)
    assert 0.01 < (steps.noise * walker.contract.action.scale).std() < 0.03
    # That needs the clock's phase, which the bag does not hold.
    assert misfit(Imitation(steps, parent, 0), parent) < 0.02


def test_joint_commands_alone_give_nearly_the_same_lessons(log, walker):
    steps, parent = Transitions.of([stripped(log)], walker.contract), Parent(walker)
    lessons = Imitation(steps, parent, 0)
    walking = np.linalg.norm(steps.goals[lessons.rows], axis=1) > 0.3
    lessons.rows, lessons.answers = lessons.rows[walking], lessons.answers[walking]
    assert misfit(lessons, parent) < 0.25


def test_without_goals_the_estimated_velocity_stands_for_them(log, walker):
    steps = Transitions.of([stripped(log, "goals")], walker.contract)
    assert steps.goals[-60] == pytest.approx((-0.4, 0.2, 0), abs=0.12)
    with pytest.raises(Refusal, match="needs the goals"):
        Correction(steps, Parent(walker), 0, np.ones(12))


def test_a_clock_at_another_frequency_than_the_gait_is_shown_at_random(log, make_imported):
    def clocks(frequency):
        terms = [{"term": "gait_clock", "frequency": frequency}, "joint_offset"]
        policy = make_imported(inputs=14, observation=terms)
        lessons = Imitation(Transitions.of([log], policy.contract), Parent(policy), 0)
        return [lessons.observations()[:, :2] for _ in range(2)]

    assert torch.equal(*clocks(2))
    assert not torch.allclose(*clocks(1.4), atol=0.5)


def test_another_network_with_other_gains_and_order_learns_the_controller(log, make_imported):
    policy = make_imported(inputs=36, observation=["joint_offset", "joint_velocity", "last_action"])
    parent = Parent(policy)
    lessons = Imitation(Transitions.of([log], policy.contract), parent, 0)
    study(lessons, 100_000)
    assert misfit(lessons, lessons.child.network) < 0.5 * misfit(lessons, parent)


def test_hindsight_finds_a_robot_that_is_slow_and_veers(log, walker):
    steps = Transitions.of([log] * 8, walker.contract)
    moved = 0.7 * steps.goals + (0, 0, 0.1)
    states = replace(steps.states, linear_velocity=moved, angular_velocity=moved)
    goals = reached_goals(replace(steps, states=states))
    assert goals[200] == pytest.approx((0.42, 0, 0.31), abs=0.01)
    assert goals[-1] == pytest.approx((-0.28, 0.14, 0.1), abs=0.01)


def test_a_log_without_an_imu_is_refused(log, walker):
    with pytest.raises(Refusal, match=r"for only 0\.0 s"):
        Transitions.of([stripped(log, "gyro")], walker.contract)
