import pytest

from sim2real.hardware.go2.tempo import Tempo


def test_two_states_in_five_go_out_and_one_pause_costs_no_command():
    tempo = Tempo(0.005)
    assert sum(tempo.due(7 + 0.002 * step) for step in range(500)) in (200, 201)
    assert tempo.due(8.2)
    assert not tempo.spared(8.2)


def test_a_computer_that_is_often_late_answers_only_what_goes_out_for_half_a_minute():
    tempo = Tempo(0.005)
    for step in range(5):
        assert not tempo.spared(7 + 0.02 * step)
        tempo.due(7 + 0.02 * step)
    tempo.due(7.081)
    assert tempo.rest(7.081) == pytest.approx(0.003)
    assert (tempo.spared(37), tempo.spared(37.1), tempo.rest(37.1)) == (True, False, 0)
