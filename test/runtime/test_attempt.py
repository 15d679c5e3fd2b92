import numpy as np
import pytest

from contact_rig import PEG, SCREW
from sim2real.robot.state import RobotState
from sim2real.runtime.attempt import Attempt


def judged(part, *steps):
    """Each step is of 0.05 s: x, z, the force along z and the moment about it."""
    attempt = Attempt(part, 0.05)
    for x, z, force, moment in steps:
        axes, wrench = np.array([x, 0, z, 0, 0, 0]), np.array([0, 0, force, 0, 0, moment])
        verdict = attempt.judge(RobotState(axes, 0 * axes, wrench=wrench))
    return " ".join(verdict)


@pytest.mark.parametrize(
    ("part", "steps", "verdict"),
    [
        (PEG, [(0, 0, 5, 0), (0, -0.0235, 0, 0)], "under_way"),  # The mouth may be 4 mm lower.
        (PEG, [(0, 0, 5, 0), (0, -0.0245, 0, 0)], "succeeded"),
        (PEG, [(0, -0.03, 0, 0)], "under_way"),  # There is no part.
        (PEG, [(0, 0, 5, 0), (0.02, -0.0245, 0, 0)], "failed the tool went down beside"),
        (PEG, [(0, 0, 5, 0)] * 201, "failed it is not done after 10 s"),
        (SCREW, [(0, -0.004, 5, 2.6)] * 9, "succeeded"),
        (SCREW, [(0, -0.004, 5, 2.4)] * 20, "under_way"),
        (SCREW, [(0, -0.004, 5, 3), (0, -0.004, 5, 0)] * 20, "under_way"),
        (SCREW, [(0, -0.004, 5, 3.6)], "failed the screwdriver gave 3.6"),
    ],
)
def test_an_attempt_is_judged_by_the_arm_s_own_sensors(part, steps, verdict):
    assert judged(part, *steps).startswith(verdict)
