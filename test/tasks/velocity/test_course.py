import math

import numpy as np
import pytest

from sim2real.tasks.velocity.course import STANDARD, Scorer

LEVEL = np.array([0.0, 0, 0, 1])
SIZES = [0, 0.5, 1, 0.5, 0.4, 0.4, 0.7]  # of the goals, with the yaw rate halved


def score(velocity, height=lambda time: 0.3, orientation=LEVEL, until=29):
    scorer = Scorer(STANDARD, 0.13)
    for time in np.arange(0, until, 0.02):
        vx, vy, yaw = velocity(time)
        scorer.add(time, height(time), orientation, np.array([vx, vy, 0]), yaw)
    return scorer.score(), scorer.fell


def test_the_goals_follow_a_second_of_standing():
    times = np.array([0, 4.99, 5, 12.99, 13, 28.99, 29])
    expected = [0, 0, 0.5, 1, -0.5, 0.6, 0]
    assert STANDARD.goals_at(times)[:, 0].tolist() == expected
    assert [STANDARD.goal(time)[0] for time in times] == expected


@pytest.mark.parametrize(("share", "expected"), [(1, 1), (0.7, 0.7), (1.2, 0.8), (0, 0), (-1, 0)])
def test_the_score_is_one_less_the_relative_error(share, expected):
    assert score(lambda time: share * STANDARD.goal(time)) == (pytest.approx(expected), False)


def test_yaw_counts_half():
    turning, _ = score(lambda time: STANDARD.goal(time) + np.array([0, 0, 0.1]))
    assert turning == pytest.approx(1 - 7 * 0.05 / sum(SIZES))


def test_a_gaits_sway_and_a_short_lag_cost_nothing():
    def velocity(time):
        return STANDARD.goal(time - 0.4) + 0.3 * math.sin(2 * math.pi * 2 * time)

    assert score(velocity)[0] == pytest.approx(1, abs=1e-6)


def test_nothing_counts_after_a_fall_or_an_early_end():
    earned = pytest.approx(sum(SIZES[:3]) / sum(SIZES), abs=0.003)
    assert score(STANDARD.goal, lambda time: 0.1 if 13 < time < 13.1 else 0.3) == (earned, True)
    assert score(STANDARD.goal, until=13) == (earned, False)


@pytest.mark.parametrize(("degrees", "fell"), [(59, False), (61, True)])
def test_a_tilt_past_sixty_degrees_is_a_fall(degrees, fell):
    half = math.radians(degrees) / 2
    rolled = np.array([math.sin(half), 0, 0, math.cos(half)])
    assert score(STANDARD.goal, orientation=rolled, until=1)[1] is fell


def test_a_course_can_be_held_to_a_slow_policys_limits():
    assert STANDARD.within(np.array([0.4, 1, 0.5])).goals[-1] == (0.4, 0.2, -0.5)
