from dataclasses import replace

import numpy as np
import pytest

from safety_rig import CALF, STAND, THIGH, but, each, imu
from sensor_rig import Feed, cause, joint, rocking


@pytest.mark.parametrize(
    ("moved", "swept", "named"),
    [
        (0.1, 2.55, "is in deg/s, not rad/s"),
        (0.1, 2.4, "is 24 times too large for its position: it is not in rad/s"),
        (0.1, -0.31, "is 3 times too large for its position: it is not in rad/s"),
        (0.1, -0.29, "has the opposite sign to its position"),
        (-0.1, 0.026, "has the opposite sign to its position"),
        (0.1, 0.024, "stays near zero while its position moves: it is not measured, or not in"),
        (0.1, 0.026, None),
        (-0.031, 0, "stays near zero"),
        (0.029, 0, None),
        (1e-6, -0.031, "is in deg/s"),
    ],
)
def test_a_velocity_that_disagrees_with_its_position_is_named(go2, moved, swept, named):
    found = cause(go2, joint(moved, swept))
    assert found.startswith(f"the velocity of FR_thigh_joint {named}") if named else found is None


def test_velocities_in_another_order_are_named(go2):
    def sensed(time):
        phases = 8 * time + but(0, CALF, np.pi / 2)
        moving = but(0, [THIGH, CALF], 0.3)
        velocities = 8 * moving * np.cos(phases)
        return {
            "joint_positions": STAND + moving * np.sin(phases),
            "joint_velocities": but(0, [THIGH, CALF], velocities[[CALF, THIGH]]),
        }

    assert cause(go2, sensed, 3) == (
        "the velocity of FR_thigh_joint and 1 more does not follow its position: "
        "check the joints' order"
    )


def test_a_joints_finding_clears_in_motion_and_then_takes_longer_to_return(go2):
    feed = Feed(go2)
    assert feed.play(0.5, joint(0.1, 0)) == 0.5
    assert feed.play(1, joint(0.1, 0.049)) is None
    assert feed.play(2, joint(0.1, 0.051)) == 0.4
    assert feed.play(2, joint(0.1, -0.1)) == 1.1
    assert "opposite sign" in feed.watch.cause


def test_each_check_has_its_say(go2):
    feed = Feed(go2)
    feed.play(1, lambda time: joint(0.1, 0)(time) | {"imu": imu(force=(0, 0, 1))})
    causes = feed.watch.causes
    assert feed.watch.cause == f"{causes['imu']}; {causes['joints']}"


def test_a_fixed_base_has_no_imu_to_judge(go2):
    fixed = replace(go2, keys=go2.keys.model_copy(update={"base": "fixed"}))
    assert cause(fixed, lambda _: {"imu": imu(force=(0, 0, 1))}) is None


@pytest.mark.parametrize(
    "broken",
    [
        {"joint_positions": np.zeros(3), "joint_velocities": np.zeros(3)},
        {"joint_velocities": np.zeros(3)},
        {"joint_positions": each(np.inf)},
        {"imu": imu(gyro=(0, 0))},
        {"imu": imu((np.nan,) * 4, (1e300,) * 3)},
    ],
)
def test_unusable_readings_are_skipped(go2, broken):
    feed = Feed(go2)
    assert feed.play(0.14, lambda _: {"imu": imu()}) is None
    assert feed.play(0.5, lambda _: broken) is None
    assert feed.play(1, lambda time: {"imu": rocking(time)}) is None
