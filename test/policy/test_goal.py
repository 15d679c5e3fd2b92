import numpy as np
import pytest

from sim2real.errors import Refusal
from sim2real.policy.contract import Goal
from sim2real.policy.goal import GoalShaper, PositionGoal
from tiny_policies import contract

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


def drive(goals, seconds, **senders):
    """vx at each tenth of a second. A sender is its vx and the tenths at which it sends."""
    taken = []
    for tenth in range(round(seconds * 10)):
        for name, (vx, tenths) in senders.items():
            if tenth in tenths:
                goals.request((vx, 0, 0), tenth / 10, name)
        taken.append(goals.step(tenth / 10 + 0.01, LONG)[0])
    return taken


@pytest.mark.parametrize("every", [1, 10])
@pytest.mark.parametrize("other", [0, -0.5, 0.44])
def test_senders_that_disagree_give_zero_however_seldom_one_sends(goals, every, other):
    taken = drive(goals, 6, fast=(0.5, range(60)), slow=(other, range(0, 31, every)))
    assert taken == [0] * 50 + [0.5] * 10
    goals.request((other, 0, 0), 6.0, "slow")
    assert "cmd_vel disagree" in goals.dispute(6.0) and not goals.dispute(6.6)


def test_senders_that_agree_are_obeyed(goals):
    assert min(drive(goals, 1, one=(0.5, range(10)), other=(0.46, range(0, 10, 2)))) >= 0.46


def test_a_sender_takes_over_from_a_silent_one_after_the_timeout(goals):
    taken = drive(goals, 1, first=(0.5, range(2)), second=(-0.3, range(2, 10)))
    assert taken == [0.5] * 2 + [0] * 4 + [-0.3] * 4


def test_idle_sticks_do_not_interrupt_moved_ones_and_two_moved_ones_give_zero(goals):
    goals.steer((1, 0, 0), 0.0, "pad")
    goals.steer((0, 0, 0), 0.0, "remote")
    assert goals.step(0.0, LONG).tolist() == [1.2, 0, 0]
    goals.steer((0, 1, 0), 0.0, "remote")
    assert not goals.step(0.0, LONG).any() and "remotes disagree" in goals.dispute(0.0)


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


REGION = {"centre": [1, 0], "radius": [1, 2], "bearing_degrees": [0, 90], "height": 0.5}
PLACING = {"kind": "pick_place", "default": [2, 1, 0.5], "region": REGION}


@pytest.mark.parametrize(
    ("wanted", "taken", "problem"),
    [
        ((2.5, 0.5, 0), (2.5, 0.5, 0.5), ""),
        ((7, 8, 0.5), (2.2, 1.6, 0.5), "outside goal.region"),
        ((1, -1.5, 0.5), (2.5, 0, 0.5), "outside goal.region"),
        ((0.9, -0.01, 0.5), (1, 1, 0.5), "outside goal.region"),
        ((1e300, 0, 0), (3, 0, 0.5), "outside goal.region"),
        ((np.nan, 0, 0), (2, 1, 0.5), "stays at (2.000, 1.000, 0.500) m"),
    ],
)
def test_a_position_is_kept_in_the_region_and_held(wanted, taken, problem):
    place = PositionGoal(contract(goal=PLACING).goal)
    place.request(wanted, 0.0)
    place.reset()
    assert place.step(1000.0, 0.05, halt=True) == pytest.approx(taken)
    assert problem in place.problem and place.capped == bool(problem)


def test_a_policy_that_finds_its_own_target_takes_no_position():
    place = PositionGoal(contract(goal={"kind": "reach"}).goal)
    place.request((1, 2, 3), 0.0)
    assert not place.goal.any() and "takes no goal" in place.problem


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"kind": "pick_place"}, "give both 'default' and 'region'"),
        (PLACING | {"default": [0, 0, 0]}, "outside 'region'"),
        (PLACING | {"limit": [1, 1, 1]}, "'limit' means nothing"),
        ({"default": [0, 0, 0]}, "'default' means nothing for the kind 'velocity'"),
    ],
)
def test_a_goal_has_the_keys_of_its_kind(keys, message):
    with pytest.raises(Refusal, match=message):
        contract(goal=keys)


@pytest.mark.parametrize(
    ("asked", "given"),
    [(2, 1.2), (0.8, 0.8), (0.6, 0.6), (0.5, 0), (0, 0), (-1, 0)],
)
def test_a_one_sided_range_keeps_both_ends_and_never_hurries(asked, given):
    trained = Goal(range=((0.6, 1.2), (0, 0), (-0.5, 0.2)))
    for sticks in (False, True):
        shaper = GoalShaper(np.array([2.0, 1, 1]), 1e3, trained=trained)
        if sticks:
            shaper.steer([np.sign(asked) * (0.1 + 0.45 * abs(asked) + 1e-12), 1, -1], 0)
        else:
            shaper.request([asked, 1, -1], 0)
        assert shaper.step(0, 1) == pytest.approx([given, 0, -0.5])
        assert not shaper.step(0, 1, halt=True).any()
