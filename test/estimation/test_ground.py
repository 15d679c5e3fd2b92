import pytest

from sim2real.estimation.filter import UNMEASURED
from sim2real.estimation.ground import Ground


def stand(ground, heights, seconds):
    return [ground.measure(heights, 0.005) for _ in range(round(seconds / 0.005))][-1]


def test_feet_that_seem_to_sink_into_a_level_floor_raise_the_base():
    ground = Ground(0.3)
    stand(ground, [-0.3, -0.3], 0.1)
    error, variance = stand(ground, [-0.305, -0.315], 1)
    assert error == pytest.approx(0.01)
    assert variance < 0.01


def test_a_step_becomes_the_new_floor():
    ground = Ground(0.3)
    stand(ground, [0.0, 0.0], 0.1)
    assert stand(ground, [0.15, 0.15], 0.05)[1] == UNMEASURED
    stand(ground, [0.15, 0.15], 0.1)
    assert stand(ground, [0.16, 0.16], 0.1)[0] == pytest.approx(-0.01)


def test_nothing_is_assumed_on_a_slope():
    assert stand(Ground(0.3), [0.0, 0.04], 0.2)[1] == UNMEASURED
