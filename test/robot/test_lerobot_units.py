import json
import math
from pathlib import Path

import numpy as np
import pytest

from sim2real.errors import Refusal
from sim2real.hardware.feetech.calibration import Calibration
from sim2real.robot.lerobot_units import Conversion, calibrated_travels, joint_order
from sim2real.robot.profile import Profile

FILE = Path(__file__).parents[1] / "formats/lerobot_calibration.json"


@pytest.fixture(scope="module")
def arm():
    return Profile.load("so101")


@pytest.mark.parametrize("units", ["degrees", "range"])
def test_values_become_the_angles_that_the_driver_makes_of_the_same_counts(arm, units):
    motors = json.loads(FILE.read_text())
    low, high = (np.array([motors[j][k] for j in arm.joints]) for k in ("range_min", "range_max"))
    counts = np.random.default_rng(0).integers(low, high, (50, 6))
    share = (counts - low) / (high - low)
    values = (counts - (low + high) / 2) * 360 / 4095 if units == "degrees" else 200 * share - 100
    values[:, 5] = 100 * share[:, 5]
    conversion = Conversion.of(arm, units, calibrated_travels(str(FILE), arm))
    angles = Calibration.load(FILE, arm).angles(counts)
    np.testing.assert_allclose(conversion.to_radians(values), angles, atol=1e-12)
    np.testing.assert_allclose(conversion.from_radians(angles), values, atol=1e-9)


def test_without_a_calibration_the_range_is_the_urdfs(arm):
    conversion = Conversion.of(arm, "range")
    np.testing.assert_allclose(conversion.to_radians([-100] * 5 + [0]), arm.motors.lower)
    np.testing.assert_allclose(conversion.to_radians([100] * 6), arm.motors.upper)


def test_another_robots_degrees_are_exact():
    assert Conversion.of(Profile.load("go2"), "degrees").to_radians([180] * 12)[0] == math.pi


def test_joints_are_found_by_their_present_and_earlier_names(arm):
    assert joint_order([f"{j}.pos" for j in arm.joints[::-1]], arm, "x") == [5, 4, 3, 2, 1, 0]
    assert joint_order([f"main_{j}" for j in arm.joints], arm, "x") == [0, 1, 2, 3, 4, 5]
    with pytest.raises(Refusal, match="needs gripper once each"):
        joint_order(arm.joints[:5], arm, "x")
