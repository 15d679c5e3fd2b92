import pytest

from sim2real.policy.decimation import Cadence


@pytest.mark.parametrize(
    ("stamps", "steps"),
    [
        (range(5, 70, 5), [5, 25, 45, 65]),
        (range(0, 70, 10), [0, 20, 40, 60]),
        ([0, 4, 10, 14, 18, 24, 30, 35, 41], [0, 18, 41]),
        ([0, 5, 500, 505, 510, 515, 520], [0, 500, 520]),
        ([900, 900, 895, 100, 105, 120], [900, 100, 120]),
    ],
    ids=["every state", "half the states", "jitter", "a gap", "a clock set back"],
)
def test_steps_are_a_period_apart(stamps, steps):
    cadence = Cadence(0.02, 0.005)
    assert [ms for ms in stamps if cadence.due(ms * 1_000_000)] == steps
