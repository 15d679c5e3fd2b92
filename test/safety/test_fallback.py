"""The brace and the descent. A Go2's calf is at −2.65 rad at rest, and at −1.5 standing."""

import numpy as np
import pytest

from safety_rig import CALF, HIP, STAND, but, command, each, with_keys
from sim2real.safety.fallback import Fallback, is_limp
from sim2real.safety.limits import Limits

REST = np.array([0.0, 1.36, -2.65] * 4)
STRIDE = STAND + np.array([0.2, 0.3, -0.4, -0.2, -0.3, 0.4] * 2)
UNDER_POLICY = command(STRIDE, velocity=2, effort=4, kp=20, kd=1, limit=15)


def after(profile, last=UNDER_POLICY):
    return Fallback(profile, Limits.of(profile), last)


def descend(fallback, start, seconds):
    for now in start + 0.01 * np.arange(1, round(seconds / 0.01) + 1):
        fallback.advance(now)
    return fallback.command(start + seconds)


@pytest.mark.parametrize("part", ["kp", "velocity", "effort"])
def test_anything_but_damping_in_one_joint_is_not_limp(part):
    assert is_limp(command(kp=0))
    assert not is_limp(command(**{"kp": 0, part: but(0, CALF, 1)}))


def test_commands_pass_untouched_until_they_end(go2):
    fallback = after(go2)
    fallback.resume(7)
    fallback.advance(8)
    assert fallback.command(9) is UNDER_POLICY
    assert not (fallback.braced or fallback.lowering or fallback.down)


def test_a_stride_becomes_the_standing_pose_in_a_tenth_of_a_second(go2):
    fallback = after(go2)
    fallback.brace(7)
    fallback.brace(7.02)
    part = command(0.75 * STRIDE + 0.25 * STAND, 1.5, 3, kp=30, kd=1.25, limit=15)
    assert fallback.command(7.025).table() == pytest.approx(part.table())
    for now in (7.1, 99):
        fallback.advance(now)
        assert fallback.command(now).table() == pytest.approx(
            command(STAND, 0, 0, 60, 2, 15).table()
        )
    assert fallback.braced and not fallback.down


@pytest.mark.parametrize(
    ("height", "held", "seconds"), [(1.5, 1, 0.1), (0.5, 0.5, 0.2), (0.1, 0.1, 0.5), (-1, 0, 0.5)]
)
def test_the_pose_is_as_high_as_the_last_one_and_a_low_one_is_taken_slowly(
    go2, height, held, seconds
):
    fallback = after(go2, command(but(REST + height * (STAND - REST), HIP, 0.8)))
    fallback.brace(7)
    assert fallback.command(7 + seconds / 2).position[HIP] == pytest.approx(0.4)
    assert fallback.command(8).position == pytest.approx(REST + held * (STAND - REST))


def test_a_robot_whose_two_poses_are_one_takes_that(go2):
    fallback = after(with_keys(go2, "poses", rest=go2.keys.poses.stand))
    fallback.brace(7)
    assert fallback.command(8).position == pytest.approx(STAND)


def test_a_small_robot_is_braced_as_high_as_it_was(go2):
    fallback = after(with_keys(go2, "poses", rest=STAND - 0.1), command(STAND - 0.05))
    fallback.brace(7)
    assert fallback.command(8).position == pytest.approx(STAND - 0.05)


def test_a_brace_lasts_from_the_first_word_of_its_gap(go2):
    fallback = after(go2)
    fallback.brace(7)
    fallback.brace(7.19)
    fallback.resume(7.2)
    assert fallback.command(7.3).kp == pytest.approx(each(40))


def test_the_gains_stay_within_the_limits(go2):
    soft = with_keys(go2, "limits", kp=each(25), kd=each(1.5))
    fallback = after(soft, command(limit=but(0.5, CALF, 0), kp=but(20, CALF, 0)))
    fallback.brace(7)
    assert fallback.command(8).kp == pytest.approx(but(25, CALF, 0))
    assert fallback.command(8).kd == pytest.approx(each(1.5))


@pytest.mark.parametrize(
    ("lasted", "later", "kp"),
    [(0.05, 0.025, 30), (0.2, 0.15, 30), (2, 0.15, 40), (2, 0.31, 20), (0.01, 0.01, 22)],
)
def test_fresh_commands_take_over_in_as_long_as_the_brace_lasted(go2, lasted, later, kp):
    fallback = after(go2)
    fallback.brace(7)
    fallback.resume(7 + lasted)
    fallback.resume(7 + lasted + later / 2)
    fallback.follow(command(STAND - 1))
    assert not fallback.braced
    assert fallback.command(7 + lasted + later).kp == pytest.approx(each(kp))


def test_a_second_gap_goes_on_from_the_first_without_a_step(go2):
    fallback = after(go2)
    fallback.brace(7)
    fallback.resume(7.2)
    fallback.follow(command(REST))
    fallback.brace(7.3)
    assert fallback.command(7.3).position == pytest.approx((REST + STAND) / 2)
    assert fallback.command(7.35).position == pytest.approx(STAND)


def test_a_limp_robot_is_never_lifted(go2):
    limp = command(kp=0)
    fallback = after(go2, limp)
    fallback.brace(7)
    assert fallback.command(8) is limp
    assert not fallback.down
    fallback.lower(8)
    assert fallback.down


def test_a_limp_command_ends_a_brace_at_once(go2):
    fallback, limp = after(go2), command(kp=0)
    fallback.brace(7)
    fallback.resume(7.2)
    fallback.brace(7.25)
    fallback.follow(limp)
    assert fallback.command(7.3) is limp


@pytest.mark.parametrize(("height", "seconds"), [(1, 2), (0.5, 1), (0.1, 0.4)])
def test_the_descent_eases_in_and_out_and_then_lets_go(go2, height, seconds):
    fallback = after(go2, command(REST + height * (STAND - REST)))
    fallback.brace(6)
    fallback.lower(7)
    quarter = descend(fallback, 7, seconds / 4)
    assert quarter.position[CALF] == pytest.approx(-2.65 + 1.15 * height * 27 / 32)
    assert quarter.kp == pytest.approx(each(60))
    fallback.lower(7 + seconds / 4 + 0.01)
    fading = descend(fallback, 7 + seconds / 4, 0.75 * seconds + 0.2)
    assert (fading.position, fading.kp) == (pytest.approx(REST), pytest.approx(each(20)))
    descend(fallback, 7.2 + seconds, 0.09)
    assert not fallback.down
    assert is_limp(descend(fallback, 7.29 + seconds, 0.02))
    assert fallback.down


def test_a_pause_in_the_descent_is_no_drop(go2):
    fallback = after(go2)
    fallback.lower(7)
    descend(fallback, 7, 0.98)
    fallback.advance(20)
    assert fallback.command(20).position == pytest.approx((REST + STAND) / 2)
