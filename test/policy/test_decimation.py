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


def test_30_hz_falls_on_the_nearest_of_100_states_a_second():
    cadence = Cadence(1 / 30, 0.01)
    steps = [ms for ms in range(0, 60_000, 10) if cadence.due(ms * 1_000_000)]
    assert steps[:7] == [0, 30, 70, 100, 130, 170, 200]
    assert len(steps) == 1800


def test_a_node_that_starts_later_agrees_on_the_steps():
    stamps = [1_790_000_000_123_456_789 + n * 10_000_000 + n * 7919 % 3_000_000 for n in range(300)]
    first, second = Cadence(1 / 30, 0.01), Cadence(1 / 30, 0.01)
    early = [stamp for stamp in stamps if first.due(stamp)]
    late = [stamp for stamp in stamps[101:] if second.due(stamp)][1:]
    assert late == early[-len(late) :]
