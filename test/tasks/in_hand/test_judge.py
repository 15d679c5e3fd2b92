import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sim2real.evaluate.pilot import Route, TableTruth
from sim2real.sim.layouts import layout_for
from sim2real.sim.tabletop import TabletopState
from sim2real.sim.terrain import FLAT
from sim2real.tasks.in_hand.judge import TurnJudge
from sim2real.tasks.in_hand.pilot import TurnPilot
from sim2real.tasks.in_hand.turning import turned

PALM = np.array([0, 0, 0.12])


def cube(angle, height=0.155):
    """It lies on its side."""
    turn = Rotation.from_euler("z", angle) * Rotation.from_euler("x", math.pi / 2)
    return TabletopState(np.array([0, 0, height]), turn.as_quat())


def test_a_turn_is_about_the_worlds_vertical_whatever_the_quaternions_signs():
    before, steps = Rotation.random(20, 0), np.random.default_rng(0).normal(0, 0.4, (20, 3))
    after = (Rotation.from_rotvec(steps) * before).as_quat() * np.resize([1, -1], (20, 1))
    assert turned(before.as_quat(), after) == pytest.approx(steps[:, 2])
    assert turned(after, after) == pytest.approx(0)


@pytest.mark.parametrize(
    ("angle", "drop", "failure", "seconds"),
    [
        (lambda t: 0.5 * t, 99, None, 13.6),
        (lambda t: 0.315 * t, 99, None, 21),
        (lambda t: 0.313 * t, 99, "too slow", 20),
        (lambda t: -t, 99, "too slow", 20),
        (lambda t: 3 * math.sin(t), 99, "too slow", 20),
        (lambda t: 0.5 * t, 5, "dropped", 5),
        (lambda t: 0.5 * t, 13, "dropped", 13),
    ],
)
def test_it_takes_a_whole_turn_in_time_and_a_cube_that_stays(angle, drop, failure, seconds):
    judge = TurnJudge(PALM)
    for t in np.arange(250) / 10:
        judge.add(t, cube(angle(t), 0.155 if t < drop else 0.119))
    assert (judge.done, judge.failure, judge.success) == (True, failure, not failure)
    assert judge.seconds == pytest.approx(seconds)


def test_a_course_counts_a_drop_as_a_fall_and_has_no_score_without_truth(leap):
    pilot = TurnPilot(Route("standard", "in_hand", leap, FLAT, True))
    assert pilot.result(True) == {} and pilot.is_over(20) and not pilot.is_over(19.9)
    for number, height in enumerate((0.155, 0.03)):
        layout = layout_for(leap, "in_hand", number)
        pilot.expect()
        pilot.begin(0)
        for tenths in range(80):
            pilot.see_table(TableTruth(tenths * 10**8, layout, cube(tenths / 10, height), PALM))
    result = pilot.result(True)
    assert (result["score"], result["fell"]) == (0.2, True)
    assert result["episodes"][0] == {
        "success": True,
        "failure": None,
        "turns": 1.16,
        "seconds": 7.3,
    }
