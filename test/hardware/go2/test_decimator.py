import pytest

from sim2real.hardware.unitree.decimator import Decimator


def test_two_states_in_five_go_out_and_one_pause_costs_no_command():
    decimator = Decimator(0.005)
    assert sum(decimator.due(7 + 0.002 * step) for step in range(500)) in (200, 201)
    assert decimator.due(8.2)
    assert not decimator.spared(8.2)


def test_a_computer_that_is_often_late_answers_only_what_goes_out_for_half_a_minute():
    decimator = Decimator(0.005)
    for step in range(5):
        assert not decimator.spared(7 + 0.02 * step)
        decimator.due(7 + 0.02 * step)
    decimator.due(7.081)
    assert decimator.rest(7.081) == pytest.approx(0.003)
    assert (decimator.spared(37), decimator.spared(37.1), decimator.rest(37.1)) == (True, False, 0)
