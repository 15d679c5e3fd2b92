import numpy as np

from sim2real.view.holding import Holding


def held(start, end, holding=None, tab=1, axis=0, speed=0.5):
    holding = holding or Holding()
    for now in np.arange(start, end + 0.01, 0.05):
        holding.hear(tab, axis, speed, now)
    return holding


def test_a_goal_lasts_a_quarter_of_a_second_beyond_the_last_word():
    holding = held(0, 1)
    assert holding.goal(1.24).tolist() == [0.5, 0, 0]
    assert not holding.goal(1.26).any()


def test_a_closed_tab_lets_go_at_once_and_only_of_its_own():
    holding = held(0.5, 1, held(0, 1), tab=2, axis=2, speed=-1)
    assert holding.goal(1).tolist() == [0, 0, -1]
    holding.lose(2)
    assert holding.goal(1).tolist() == [0.5, 0, 0]
    holding.lose(1)
    assert not holding.goal(1).any()


def test_what_a_stalled_link_lets_through_at_last_moves_nothing():
    holding = held(0, 1)
    for now in np.linspace(4, 4.01, 60):
        holding.hear(1, 0, 0.5, now)
        assert not holding.goal(now).any()
