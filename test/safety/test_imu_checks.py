from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from safety_rig import each, imu
from sensor_rig import PERIOD, Feed, cause, joint, lying, rocking, spinning, spoilt
from sim2real.safety.sensors import SensorWatch

AS_WXYZ = "the orientation is sent as x, y, z, w but read as w, x, y, z"
AS_XYZW = "the orientation is sent as w, x, y, z but read as x, y, z, w"
INVERSE = "the orientation is inverted, from the world to the IMU"
DEGREES = "the gyro is in deg/s, not rad/s"
AXES = "the gyro's axes are swapped or negated"


def test_sound_sensors_raise_nothing_whichever_sign_the_quaternion_has(go2):
    def sensed(time):
        sign = -1 if round(time / PERIOD) % 3 else 1
        return spoilt(rocking(time), "orientation", lambda q: sign * q) | joint(0.2, 0.2)(time)

    assert SensorWatch(go2).cause is None
    assert Feed(go2).play(2, sensed) is None


@pytest.mark.parametrize(
    ("field", "spoil", "named"),
    [
        ("angular_velocity", np.degrees, f"{DEGREES}, or the orientation is stuck"),
        ("angular_velocity", np.zeros_like, "the gyro shows too little of the turning"),
        ("angular_velocity", lambda w: w[[1, 0, 2]], f"{AXES}: it gives y, x, z"),
        ("angular_velocity", lambda w: w[[1, 2, 0]] * (1, -1, 1), f"{AXES}: it gives y, -z, x"),
        ("angular_velocity", lambda w: w * (-1, -1, 1), f"{AXES}: it gives -x, -y, z"),
        ("orientation", lambda q: np.roll(q, -1), AS_WXYZ),
        ("orientation", lambda q: np.roll(q, 1), AS_XYZW),
        ("orientation", lambda q: q * (-1, -1, -1, 1), INVERSE),
    ],
)
def test_a_mistake_that_shows_in_motion_is_named(go2, field, spoil, named):
    def sensed(time):
        fields = spoilt(rocking(time), field, spoil)
        sign = -1 if round(time / PERIOD) % 2 else 1
        return spoilt(fields["imu"], "orientation", lambda q: sign * q)

    assert cause(go2, sensed, 2) == f"gyro and orientation disagree: {named}"


def test_a_gyro_in_the_worlds_frame_is_named(go2):
    def sensed(time):
        turn = Rotation.from_quat(rocking(time).orientation)
        return spoilt(rocking(time), "angular_velocity", turn.apply)

    assert cause(go2, sensed, 2).endswith(": the gyro is in the world's frame, not the IMU's")


def test_a_turn_about_one_axis_names_every_mistake_that_it_cannot_tell_apart(go2):
    named = cause(go2, spinning(0.1, (-0.1, 0, 0), axis=0))
    assert INVERSE in named and named.endswith(f", or {AXES}") and DEGREES not in named


@pytest.mark.parametrize(
    ("turn", "gyro", "found"),
    [
        (0, 0.0125, False),  # 0.012 rad and 2.5 times a 57th of itself
        (0, 0.0126, True),
        (0.049, 0, False),  # An IMU may settle at this rate.
        (0.051, 0, True),
        (0.3, 0.072, False),  # 0.05 rad, and 3.5 times the gyro's
        (0.3, 0.071, True),
    ],
)
def test_how_far_gyro_and_orientation_may_differ(go2, turn, gyro, found):
    assert bool(cause(go2, spinning(turn, (0, 0, gyro)))) == found


def test_a_finding_in_motion_outlasts_rest_and_clears_in_motion(go2):
    feed = Feed(go2)
    assert feed.play(0.5, spinning(0, (0, 0, 1))) == 0.4
    assert feed.play(0.1, spinning(0, (0, 0, 0))) is None
    assert feed.play(1, spinning(0, (0, 0, 0))) is None
    assert feed.play(0.2, lambda _: {}) is None
    assert feed.play(1, spinning(0.012, (0, 0, 0.012))) is None
    assert feed.play(0.2, lambda _: {}) is None
    assert feed.play(1, spinning(0.013, (0, 0, 0.013))) == 0.42


def test_a_gyro_that_has_proved_right_gets_a_second_before_it_is_doubted(go2):
    feed = Feed(go2)
    feed.play(2, spinning(0.1, (0, 0, 0.1)))
    assert feed.play(2, spinning(0.1, (0, 0, 5.73))) == 1.0


@pytest.mark.parametrize("orientation", [(0, 0, 0, 1), None])
def test_a_frozen_sample_is_left_to_another_watch(go2, orientation):
    frozen = {"imu": imu(orientation, (0, 5, 0)), "joint_velocities": each(5)}
    assert Feed(go2).play(1, lambda _: frozen) is None


@pytest.mark.parametrize(
    ("field", "spoil", "named"),
    [
        ("orientation", lambda q: np.roll(q, -1), AS_WXYZ),
        ("orientation", lambda q: np.roll(q, 1), AS_XYZW),
        ("orientation", lambda q: q * (-1, -1, -1, 1), INVERSE),
        ("linear_acceleration", np.negative, "the accelerometer is negated: it should read +9.8"),
        ("linear_acceleration", lambda f: f[[2, 0, 1]], "their axes differ"),
    ],
)
def test_a_wrong_sense_of_up_is_named_at_rest_and_clears_at_rest(go2, field, spoil, named):
    feed, wrong, right = Feed(go2), spoilt(lying(), field, spoil), {"imu": lying()}
    assert feed.play(0.5, lambda _: wrong) == 0.4
    words = feed.watch.cause
    assert f"° at rest: {named}" in words and ", or " not in words
    assert feed.play(0.2, lambda _: right) is None and feed.watch.cause == words
    assert feed.play(1, lambda _: right) == 0.2


@pytest.mark.parametrize(
    ("believed", "felt", "named"),
    [
        (0, 0.34, None),
        (0, 0.36, "differ by 21° at rest: their axes differ"),
        (0.049, -0.049, None),
        (0.051, -0.051, INVERSE),
        (0.074, -0.114, None),  # 0.1 rad, and 2.5 times the 0.04 that the inverse leaves
        (0.082, -0.122, INVERSE),
        (0.5, -0.59, INVERSE),
        (0.5, -0.61, "their axes differ"),
    ],
)
def test_how_far_the_two_senses_of_up_may_differ(go2, believed, felt, named):
    sample = replace(lying(0, 0, felt), orientation=lying(0, 0, believed).orientation)
    found = cause(go2, lambda _: {"imu": sample})
    assert named in found if named else found is None


@pytest.mark.parametrize(
    ("turn", "change", "found"), [(0.019, 0.49, True), (0.021, 0, False), (0, 0.51, False)]
)
def test_up_is_judged_only_at_rest(go2, turn, change, found):
    def sensed(time):
        sample = spinning(turn, (0, 0, turn))(time)["imu"]
        return spoilt(sample, "linear_acceleration", lambda _: np.array([9, 10 * change * time, 4]))

    assert bool(cause(go2, sensed)) == found


@pytest.mark.parametrize(
    ("size", "named"),
    [
        (0, None),  # There is no accelerometer.
        (0.5, "reads 0.5 where gravity is 9.8: gravity has been taken out of it"),
        (0.7, "it is in g, not m/s²"),
        (3, "it is in g, not m/s²"),
        (3.1, None),
        (24.9, None),
        (25, "it is not in m/s²"),
    ],
)
def test_an_accelerometer_in_another_unit_is_named(go2, size, named):
    found = cause(go2, lambda _: {"imu": imu(force=(0, 0, size))})
    assert found.endswith(named) if named else found is None


def test_a_fall_of_four_metres_is_no_mistake(go2):
    feed = Feed(go2)
    feed.play(1, lambda _: {"imu": imu()})
    assert feed.play(2, lambda _: {"imu": imu(force=(0.1, 0, 0))}) == 1.0


def swinging(gyro, seen, size=9.81):
    """Without an orientation: the gyro's rates and the accelerometer's, in rad a window."""

    def sensed(time):
        angle = (-1) ** ((round(time / PERIOD) - 1) // 5) * seen / 2
        force = size * np.array([0, angle, np.sqrt(1 - angle**2)])
        return {"imu": imu(None, np.multiply(gyro, 10 + 1e-9 * time), force)}

    return sensed


@pytest.mark.parametrize(
    ("gyro", "seen", "size", "found"),
    [
        ((0.46, 0, 0), 0.1, 9.81, True),
        ((0.44, 0, 0), 0.1, 9.81, False),
        ((0, 0, 3), 0, 9.81, False),  # Gravity says nothing of a turn about itself.
        ((3, 0, 0), 0, 0, False),
    ],
)
def test_without_an_orientation_the_accelerometer_judges_the_gyro(go2, gyro, seen, size, found):
    assert (DEGREES in str(cause(go2, swinging(gyro, seen, size)))) == found


def test_that_finding_clears_once_the_accelerometer_turns_more_than_the_gyro(go2):
    feed = Feed(go2)
    assert feed.play(0.5, swinging((1, 0, 0), 0.1)) == 0.4
    assert feed.play(1, swinging((0.09, 0, 0), 0.1)) is None
    assert feed.play(1, swinging((0.08, 0, 0), 0.1)) == 0.3


def test_an_orientation_that_comes_and_goes_raises_nothing(go2):
    def sensed(time):
        return {"imu": imu(None if (round(time / PERIOD) - 1) // 5 % 2 else (0, 0, 0, 1))}

    assert Feed(go2).play(1, sensed) is None


def test_an_orientation_that_has_a_level_robot_on_its_back_is_judged(go2):
    assert AS_XYZW in cause(go2, lambda _: {"imu": imu((1, 0, 0, 0), force=(0, 0, 9.81))})


def test_the_words_follow_the_latest_mistake_and_are_kept_at_rest(go2):
    def gyro(spoil):
        return lambda time: spoilt(rocking(time), "angular_velocity", spoil)

    feed, words = Feed(go2), f"gyro and orientation disagree: {AXES}: it gives y, x, z"
    feed.play(1, gyro(np.negative))
    feed.play(4, gyro(lambda w: w[[1, 0, 2]]))
    assert feed.watch.cause == words
    feed.play(0.2, lambda _: {})
    feed.play(5, lambda _: {"imu": imu()})
    assert feed.watch.cause == words


def test_a_sample_of_another_shape_is_skipped(go2):
    feed = Feed(go2)
    feed.play(0.14, lambda _: {"imu": imu()})
    assert feed.play(0.2, lambda _: {"imu": imu(gyro=(0, 0))}) is None
