import numpy as np
import pytest

from sim2real.robot.clearance import gaps


def between(profile, pose, first, second):
    names = [body.name for body in profile.description.bodies]
    angles = dict(zip(profile.joints, pose, strict=True))
    return gaps(profile.description, [angles])[0, names.index(first), names.index(second)]


def test_standing_calves_are_as_far_apart_as_the_urdf_puts_the_feet(go2):
    expected = 2 * (0.0465 + 0.0955 - 0.022)
    found = between(go2, go2.keys.poses.stand, "FL_calf", "FR_calf")
    assert found == pytest.approx(expected, abs=1e-3)


def test_crossed_legs_overlap_and_a_link_is_not_measured_against_its_parent(go2):
    pose = go2.keys.poses.stand.copy()
    pose[[0, 3]] = -0.45, 0.45
    assert between(go2, pose, "FL_calf", "FR_calf") < 0
    assert between(go2, pose, "FL_calf", "FL_thigh") == np.inf
