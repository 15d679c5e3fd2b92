"""A Go2's leg in a plane: with the foot under the hip, only the knee has a lever on the load."""

from dataclasses import replace

import numpy as np
import pytest

from safety_rig import EPOCH, each, with_keys
from sim2real.robot.state import Reading
from sim2real.safety.airborne import AirborneWatch

LINK = 0.213  # m, of the thigh and of the calf
ACROSS = 0.0955  # m from the hip's axis to the leg's plane


def carrying(profile, share, bend=0.75):
    """The pose and the torques with which the legs carry this share of the base's weight."""
    force = share * profile.description.bodies[0].inertia.mass * 9.81 / 4
    legs = [[-side * ACROSS * force, 0, LINK * np.sin(bend) * force] for side in (1, -1, 1, -1)]
    return np.tile([0, bend, -2 * bend], 4), np.ravel(legs)


def history(profile, *stretches, measured=True):
    """A mark for each 0.1 s, of stretches given as (tenths of a second, pose, torques)."""
    watch, stamp, marks = AirborneWatch(profile), EPOCH, ""
    watch.observe(Reading(stamp, *stretches[0][1:], joint_efforts=each(0)))
    for tenths, pose, torques in stretches:
        for _ in range(tenths):
            for _ in range(5):
                stamp += 20_000_000
                reading = Reading(stamp, pose, each(0), None, torques if measured else None)
                watch.observe(reading, each(0) if measured else torques)
            marks += "#" if watch.cause else "."
    return marks


@pytest.mark.parametrize("measured", [True, False])
def test_it_comes_and_goes_in_four_windows(go2, measured):
    down, up = carrying(go2, 1), carrying(go2, -0.2)
    marks = history(go2, (9, *down), (6, *up), (5, *down), measured=measured)
    assert marks == "." * 9 + "...###" + "###.."


def test_a_flight_is_not_hanging(go2):
    assert "#" not in history(go2, *[(3, *carrying(go2, 2)), (3, *carrying(go2, 0))] * 3)


@pytest.mark.parametrize(("share", "hangs"), [(0.49, True), (0.53, False)])
def test_the_legs_must_carry_half_of_the_base(go2, share, hangs):
    assert ("#" in history(go2, (6, *carrying(go2, share)))) == hangs


@pytest.mark.parametrize(
    ("bend", "hangs"),
    # The feet reach 0.311 m when it stands and 0.104 m at rest, and 0.426 cos(bend) here.
    [(1.05, True), (1.07, False), (0.2, True), (0.1, False)],
)
def test_folded_legs_and_straight_ones_tell_nothing(go2, bend, hangs):
    assert ("#" in history(go2, (6, *carrying(go2, 0, bend)))) == hangs


def test_one_leg_that_reaches_down_is_enough(go2):
    pose = np.concatenate([go2.keys.poses.rest[:9], go2.keys.poses.stand[9:]])
    assert "#" in history(go2, (6, pose, each(0)))


def test_without_torques_or_feet_there_is_nothing_to_judge(go2):
    pose, torques = carrying(go2, 0)
    fixed = with_keys(go2, "feet", links=())
    fixed = replace(fixed, keys=fixed.keys.model_copy(update={"base": "fixed"}))
    assert "#" not in history(fixed, (6, pose, torques))
    assert "#" not in history(go2, (6, pose, None), measured=False)
    assert "#" not in history(go2, (6, pose, torques[:3]), (6, pose[:3], torques[:3]))
