import numpy as np
import pytest

from sim2real.errors import Refusal
from sim2real.policy.goal import GoalShaper

CAP = np.array([1.2, 0.6, 1.2])
LONG = 9.0  # s of ramping, which reach any goal


@pytest.fixture
def goals():
    return GoalShaper(CAP, (4, 4, 8))


def test_a_request_is_capped_on_each_axis_and_counted(goals):
    goals.request((1.2, 0.1, 0), 0.0)
    assert goals.capped == 0
    goals.request((5, -1e300, 0.3), 0.0)
    assert (goals.step(0.0, LONG).tolist(), goals.capped) == ([1.2, -0.6, 0.3], 1)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_request_that_is_not_finite_means_stand_still(goals, bad):
    goals.request((1, 0, 0), 0.0)
    goals.request((1, bad, 0), 0.0)
    assert (goals.step(0.0, LONG).tolist(), goals.capped) == ([0, 0, 0], 1)


def test_the_goal_ramps_up_and_halts_at_exactly_zero(goals):
    goals.request((1, -0.05, 1), 0.0)
    assert goals.step(0.0, 0.02) == pytest.approx([0.08, -0.05, 0.16])
    assert goals.step(0.02, 0.02) == pytest.approx([0.16, -0.05, 0.32])
    assert goals.step(0.04, 0.03, halt=True) == pytest.approx([0.04, 0, 0.08])
    assert not goals.step(0.07, 0.03, halt=True).any()


@pytest.mark.parametrize("give", [GoalShaper.request, GoalShaper.steer])
@pytest.mark.parametrize(("now", "alive"), [(100.5, True), (100.51, False), (3.0, False)])
def test_silence_or_a_clock_set_back_ends_a_goal(goals, give, now, alive):
    give(goals, (1, 0, 0), 100.0)
    assert goals.step(now, LONG).any() == alive


def test_moved_sticks_win_and_released_ones_stop_the_robot_before_requests_resume(goals):
    goals.request((0.3, 0, 0), 0.0)
    goals.steer((0.1, np.nan, np.inf), 0.0)
    assert goals.step(0.0, LONG).tolist() == [0.3, 0, 0]
    goals.steer((-0.55, 7, 0.05), 0.1)
    assert goals.step(0.1, LONG) == pytest.approx([-0.6, 0.6, 0])
    assert not goals.step(0.1, LONG, halt=True).any()
    goals.steer((0, 0, 0), 0.2)
    goals.request((0.3, 0, 0), 0.5)
    assert [goals.step(now, LONG)[0] for now in (0.5, 0.61)] == [0, 0.3]


def test_a_reset_forgets_the_goal_and_what_was_asked(goals):
    goals.request((1, 0, 0), 0.0)
    goals.steer((1, 0, 0), 0.0)
    goals.step(0.0, LONG)
    goals.reset()
    assert not goals.goal.any()
    assert not goals.step(0.0, LONG).any()


@pytest.mark.parametrize("timeout", [0, -1, 5.1, np.inf, np.nan])
def test_a_timeout_that_would_not_stop_the_robot_is_refused(timeout):
    with pytest.raises(Refusal, match="goal_timeout"):
        GoalShaper(CAP, 4, timeout)


def test_no_input_takes_the_goal_past_its_cap_or_its_acceleration(goals):
    random = np.random.default_rng(0)
    for step in range(500):
        give = (goals.request, goals.steer)[random.random() < 0.02]
        give(random.choice([-1e9, -1, 0, 0.5, 3, 3, 3, np.nan], 3), step * 0.02)
        before, goal = goals.goal, goals.step(step * 0.02, 0.02)
        assert (np.abs(goal) <= CAP).all()
        assert (np.abs(goal - before) <= np.array([0.08, 0.08, 0.16]) + 1e-12).all()
