from types import SimpleNamespace

import numpy as np
import pytest

from sim2real.tasks.tabletop.keys import Tolerance
from sim2real.tasks.tabletop.learning.precision import Precision
from sim2real.tasks.tabletop.terms import TERMS

# On its way to the cube; carrying it; and 5 cm above it, after putting it down 1 cm from the goal.
COMMAND = SimpleNamespace(
    distance=np.array([0.1, 0.0, 0.05]),
    error=np.array([0.1, 0.05, 0.01]),
    tolerance=0.02,
    height=np.array([0.0, 0.015, 0.0]),
    lifted=np.array([False, True, True]),
    achieved=np.array([False, False, True]),
    sighting=np.outer([0.0, 1.0, 1.0], np.eye(6)[5]),
    refused=np.array([0.002, 0.0, 0.0]),
)
ENV = SimpleNamespace(
    command=COMMAND,
    observer=SimpleNamespace(last_action=np.array([[1.0, 2.0], [0.5, 0.0], [0.0, 0.0]])),
    action_change=np.array([[1.0, -1.0], [0.0, 0.0], [0.0, 0.1]]),
)
EXPECTED = {
    "approach": [0.2384, 1, 1],
    "lift": [0, 0.5, 1],
    "carry": [0, 0.5379, 0.9003],
    "precision": [0, 0.0019, 0.7788],
    "success": [0, 0, 1],
    "out_of_view": [1, 0, 0],
    "action_size": [5, 0.25, 0],
    "action_rate": [2, 0, 0.01],
    "held_back": [0.002, 0, 0],
}


@pytest.mark.parametrize("name", TERMS.reward.functions.maps[0] | EXPECTED)
def test_each_term_has_its_worked_value(name):
    assert TERMS.reward.find(name)(ENV) == pytest.approx(EXPECTED[name], abs=1e-4)


def test_the_tolerance_tightens_by_a_tenth_for_each_200_good_episodes_down_to_its_end():
    precision, seen = Precision(Tolerance(start=0.04, end=0.03, success=0.8)), []
    for successes, failures in ((199, 0), (0, 41), (159, 0), (1, 0), (200, 0), (200, 0)):
        precision.judge(np.arange(successes + failures) < successes)
        seen.append(precision.tolerance)
    # The 41 failures hold it until the first of them is more than 200 episodes old.
    assert seen == pytest.approx([0.04, 0.04, 0.04, 0.036, 0.0324, 0.03])
