import numpy as np
import pytest

from safety_rig import EPOCH
from sim2real.safety.evidence import Tally, Windows

MS = 10**6


def spans(stamps, value=lambda time: [time]):
    """Each span that these stamps complete, by its stamp."""
    windows = Windows()
    found = {ns: windows.add(EPOCH + ns, np.array(value(ns / 1e9), float)) for ns in stamps}
    return {ns: span for ns, span in found.items() if span}


def test_a_span_gives_two_means_and_how_far_a_rate_carried_its_value():
    found = spans(range(0, 305 * MS, 5 * MS), lambda time: [3 * time, 3, 200 * time])
    assert list(found) == [200 * MS, 300 * MS]
    span = found[300 * MS]
    assert span.before == pytest.approx([3 * 0.1525, 3, 30.5])
    assert span.after == pytest.approx([3 * 0.2525, 3, 50.5])
    # The sum of 200 t dt up to the k-th sample is 0.005 k (k + 1) / 2.
    means = [np.mean([0.0025 * k * (k + 1) for k in range(n, n + 20)]) for n in (21, 41)]
    assert span.swept[1:] == pytest.approx([0.3, means[1] - means[0]])


@pytest.mark.parametrize(
    ("interval", "first"),
    [(1, 220 * MS + 1), (45 * MS, 225 * MS), (45 * MS + 1, 365 * MS + 1), (0, 320 * MS)],
)
def test_a_gap_or_a_repeated_stamp_starts_afresh(interval, first):
    before = range(0, 125 * MS, 20 * MS)
    stamps = [*before, *range(120 * MS + interval, 400 * MS, 20 * MS)]
    windows = Windows()
    ends = [ns for ns in stamps if windows.add(ns, np.ones(1))]
    assert ends[0] == first - (20 * MS if interval in (1, 45 * MS) else 0)


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e6, -1e300])
def test_a_window_with_an_unusable_value_is_in_no_span(value):
    stamps = range(0, 505 * MS, 5 * MS)
    found = spans(stamps, lambda time: [999_999, value if time == 0.25 else 0])
    assert list(found) == [200 * MS, 500 * MS]


def test_a_suspicion_is_upheld_at_the_proof_and_dropped_at_zero():
    def history(votes):
        tally, upheld = Tally(2, proof=3, trust=2), ""
        assert not tally.upheld.any()
        for vote in votes:
            tally.vote([vote == "+", False], [vote == "-", False])
            upheld += "#" if tally.upheld[0] else "."
            assert not tally.upheld[1]
        return upheld

    assert history("++ +++  ---+") == "...#######.."
    assert history("-----+++++") == ".........#"
    assert history("++" + " " * 29 + "+").endswith(".#")
    assert history("++" + " " * 30 + "+++").endswith("..#")
    assert history("+++" + " " * 40 + "---").endswith("##.")
