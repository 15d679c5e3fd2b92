from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from sim2real.evaluate.intervals import mean_interval
from sim2real.evaluate.tally import Episode, Tally
from sim2real.tasks.tabletop.evaluation import TabletopResult
from sim2real.tasks.velocity.results import WalkingResult
from sim2real.tasks.velocity.troubles.catalogue import find_sweeps
from sim2real.tasks.velocity.troubles.ladder import Curve
from sim2real.tasks.velocity.walk import Walks


def outcome(score, fell=False, fault=None):
    counts = {"clamps": {"torque": 2}, "energy": 100, "seconds": 5.0 if fell else 20.0}
    return Episode(score=score, fell=fell, fault=fault, **counts)


def walks(robots, episodes, reference):
    scenario = SimpleNamespace(engine="mujoco", robots=robots, is_sample=robots != "nominal")
    return Walks(scenario, episodes, reference)


def result(field, nominal=None):
    cells = [walks("nominal", [nominal or outcome(0.9)], 0.9)]
    if field:
        cells.append(walks("field", field, 0.9))
    return WalkingResult("p", cells, [])


def test_a_cell_gives_students_interval_and_the_transfer_ratio():
    cell = walks("field", [outcome(0.6), outcome(0.7, fell=True), outcome(0.8)], 0.875)
    half = 4.3027 * 0.1 / np.sqrt(3)  # from a table of t, for two degrees of freedom
    assert cell.interval == pytest.approx((0.7 - half, 0.7 + half), abs=1e-4)
    assert cell.transfer == pytest.approx(0.8)
    assert cell.transfer_interval[0] == pytest.approx((0.7 - half) / 0.875, abs=1e-4)
    assert (cell.falls, cell.clamps, cell.power) == (1, {"torque": 6}, pytest.approx(300 / 45))


def test_the_interval_covers_the_true_mean_nineteen_times_in_twenty():
    samples = np.random.default_rng(0).normal(0.8, 0.05, (1000, 12))
    covered = np.mean([low < 0.8 < high for low, high in map(mean_interval, samples)])
    assert covered == pytest.approx(0.95, abs=0.02)


def test_there_is_no_ratio_to_a_score_of_zero():
    cell = walks("field", [outcome(0.1)] * 3, 0.0)
    assert (cell.transfer, cell.transfer_interval) == (None, None)


@pytest.mark.parametrize(
    ("made", "grade"),
    [
        (result([outcome(0.85)] * 12), "robust"),
        (result([outcome(0.75)] * 12), "marginal"),
        (result([outcome(0.9)] * 11 + [outcome(0.8, fault="tilt")]), "marginal"),
        (result([outcome(0.9)] * 10 + [outcome(0.8, fell=True)] * 2), "not ready"),
        (result([outcome(0.5)] * 12), "not ready"),
        (result([outcome(0.9)] * 12, outcome(0.8, fell=True)), "not ready"),
        (result([]), "nominal only"),
        (result([outcome(0.9)]), "not judged"),
        (result([outcome(0.9)] * 11), "not judged"),
        (result([outcome(0.9, fell=True)]), "not ready"),
        (replace(result([outcome(0.9)] * 12), is_standard=False), "not judged"),
        (result([outcome(0.85)] * 12, outcome(0.74)), "marginal"),
        # 0.85 ± 2.201 × 0.1 / √11 reaches down to 0.784, which is 87% of 0.9.
        (result([outcome(0.75), outcome(0.95)] * 6), "marginal"),
    ],
)
def test_the_verdict_follows_falls_and_transfer(made, grade):
    assert made.verdict.grade == grade


def arm(successes, failures=0, look="unseen"):
    policy = SimpleNamespace(contract=SimpleNamespace(all_cameras=True))
    setting = SimpleNamespace(policy=policy, robots="field", look=look, is_sample=True)
    episodes = [Episode(score=score) for score in [1] * successes + [0] * failures]
    return TabletopResult("p", [Tally(setting, episodes)])


@pytest.mark.parametrize(
    ("made", "grade"),
    [
        (arm(1), "not judged"),
        (arm(34), "not judged"),  # Wilson's interval starts at 34 / (34 + 1.96²) = 0.898.
        (arm(35), "robust"),
        (arm(35, look="plain"), "marginal"),
        (arm(46, 4), "marginal"),
        (arm(196, 4), "robust"),
        (arm(0, 1), "not ready"),
    ],
)
def test_an_arm_is_robust_only_if_its_whole_interval_is(made, grade):
    assert made.verdict.grade == grade


def test_three_episodes_do_not_show_that_one_arm_policy_is_better():
    gain, interval = arm(3).headline.gain_over(arm(0, 3).headline)
    assert (gain, *interval) == pytest.approx((1, 0.6 - 1.96 * np.sqrt(0.64 / 5), 1), abs=1e-4)
    assert arm(20).headline.gain_over(arm(10, 10).headline)[1][0] > 0


def test_policies_are_compared_robot_by_robot():
    first = result([outcome(s) for s in (0.5, 0.7, 0.9)]).headline
    gain, (low, _) = result([outcome(s) for s in (0.52, 0.72, 0.921)]).headline.gain_over(first)
    assert gain == pytest.approx(0.061 / 3) and low > 0


def test_a_sweep_breaks_at_its_first_failure_even_if_a_later_run_is_lucky(go2):
    (delay,) = find_sweeps(["delay"], go2)
    scores = zip(delay.levels, (0.9, 0.9, 0.8, 0.5, 0.7, 0, 0), strict=True)
    curve = Curve(delay, {ms: Walks(None, [outcome(score)]) for ms, score in scores})
    assert curve.describe() == "holds at 20 ms, breaks at 30 ms"
    assert curve.to_json()["breaks_at"] == 30
