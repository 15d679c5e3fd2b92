import pytest

from sim2real.policy.staleness import Backlog, Waiting, age_of

MS = 1_000_000
WALL, SIMULATED = 1_800_000_000_000 * MS, 12_000 * MS


@pytest.mark.parametrize(
    ("stamp", "age"),
    [
        (0, 0),
        (WALL - 30 * MS, 0.03),
        (SIMULATED - 700 * MS, 0.7),
        (WALL - 3_600_000 * MS, 3600),
        (WALL + 3_600_000 * MS, 3600),
    ],
)
def test_a_stamp_is_as_old_as_the_nearer_clock_says(stamp, age):
    assert age_of(stamp, WALL, SIMULATED) == age


def looked(*times):
    waiting = Waiting()
    for now in (*(step * 0.02 for step in range(51)), *times):
        waiting.look(now)
    return waiting


@pytest.mark.parametrize("skew", [-3600, 3600])
def test_a_senders_wrong_clock_ages_a_message_only_after_a_stall(skew):
    assert looked().of(skew) == pytest.approx(0.02)
    assert looked(3.0, 3.02).of(skew) == pytest.approx(2.02)
    assert looked(3.0, 3.09, 3.18, 3.27).of(skew) == pytest.approx(0.09)


def test_after_a_stall_old_messages_are_told_from_new_ones():
    assert [looked(3.0).of(since_sent) for since_sent in (1.9, 0.001)] == [1.9, 0.001]


def acted_on(arrivals):
    """Of (stamp, arrival) pairs in ms."""
    backlog = Backlog(0.02)
    return [stamp for stamp, now in arrivals if not backlog.holds(stamp * MS, now / 1000)]


@pytest.mark.parametrize("stall", [100, 500])
def test_a_burst_is_passed_over_until_it_is_within_a_period_of_the_present(stall):
    burst = [(stamp, stall + 1) for stamp in range(5, stall + 1, 5)]
    taken = acted_on([(0, 0), *burst, (stall + 5, stall + 5)])
    assert taken == [0, *range(stall - 15, stall + 6, 5)]


def test_jitter_lost_states_and_a_slow_clock_hold_nothing_back():
    assert acted_on([(0, 0), (5, 19), (10, 19), (15, 20), (500, 500)]) == [0, 5, 10, 15, 500]
    assert len(acted_on((stamp, 3 * stamp) for stamp in range(0, 500, 5))) == 100


def test_a_clock_that_paused_costs_two_states():
    assert acted_on([(0, 0), (5, 305), (10, 310), (15, 315), (20, 320)]) == [0, 15, 20]
