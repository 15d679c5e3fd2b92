import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from safety_rig import CALF, STAND, but, command, each, imu, rolled, with_keys
from sim2real.safety.watches import FrozenWatch, HeatWatch, RateWatch, TiltWatch, TrackingWatch

TIMES = [10 + step / 100 for step in range(120)]


def first(hazards):
    """The time of the first hazard, at 100 Hz, and its cause."""
    return next(((step / 100, h.cause) for step, h in enumerate(hazards) if h), None)


@pytest.mark.parametrize(("rate", "frozen"), [(-0.11, True), (0.1, False)])
def test_one_channel_is_frozen_if_it_repeats_a_real_speed_among_live_ones(rate, frozen):
    watch = FrozenWatch(["live", "stuck"], 0.1, moving=0.1)
    found = first(watch.update(np.array([5, rate]), np.array([t, 1]), t) for t in TIMES)
    assert found == ((0.11, "stuck repeats one sample") if frozen else None)


def test_a_steady_speed_or_a_coarse_encoder_is_not_frozen():
    watch = FrozenWatch(["steady", "coarse"], 0.1, moving=0.1)
    assert first(watch.update(np.array([1, t]), np.array([t, 1]), t) for t in TIMES) is None


def test_a_sensor_that_comes_back_to_life_is_no_longer_frozen():
    watch, one = FrozenWatch(["joint"], 0.1), np.ones(1)
    assert first(watch.update(one, one, t) for t in TIMES)
    assert watch.update(one, one + 1e-15, 11.0) is None


def gravity(degrees):
    return 9.81 * np.array([0, np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize(("base", "cause"), [(45, None), (-45, None), (55, "the base leans 55°")])
def test_tilt_is_the_bases_however_the_imu_is_mounted(go2, fused, base, cause):
    watch = TiltWatch(with_keys(go2, "imu", rpy=(np.radians(70), 0, 0)))
    sample = imu(rolled(70 + base) if fused else None, force=gravity(70 + base))
    hazard = watch.update(sample, np.inf)
    assert (hazard and hazard.cause) == cause


def test_tilt_is_right_about_any_axis_and_unknown_before_a_sample(go2):
    random = np.random.default_rng(0)
    for case in range(40):
        rpy = random.uniform(-3, 3, 3)
        watch = TiltWatch(with_keys(go2, "imu", rpy=tuple(rpy)))
        assert np.isnan(watch.degrees)
        base = Rotation.from_rotvec(random.normal(size=3) * (case % 2))
        watch.update(imu(1.05 * (base * Rotation.from_euler("xyz", rpy)).as_quat()), 0.01)
        expected = np.degrees(np.arccos(base.as_matrix()[2, 2]))
        assert watch.degrees == pytest.approx(expected, abs=1e-4)


def test_a_robot_exactly_on_its_back_is_tilted_whatever_the_rounding(go2):
    for mount in range(0, 180, 7):
        watch = TiltWatch(with_keys(go2, "imu", rpy=(np.radians(mount), 0, 0)))
        assert watch.update(imu(rolled(mount + 180)), 0.01).cause == "the base leans 180°"


def test_a_gaits_shaking_and_a_gyros_bias_are_no_tilt(go2):
    watch = TiltWatch(go2)
    watch.update(imu(None), np.inf)
    for step in range(400):
        shake = np.sin(2 * np.pi * step / 10)
        sample = imu(None, (0.05, 0.05, 2), (20 * shake, 0, 9.81 * (1 + shake)))
        assert watch.update(sample, 0.05) is None


def test_the_accelerometer_corrects_the_gyro_in_two_seconds(go2):
    watch = TiltWatch(go2)
    watch.update(imu(), 0.01)
    hazards = (watch.update(imu(None, force=gravity(90)), 0.05) for _ in range(100))
    # tan 50° = 1.025ⁿ − 1 after n = 31.8 samples
    assert next(n for n, hazard in enumerate(hazards, 1) if hazard) == 32


def test_after_a_gap_too_long_to_ride_out_the_tilt_is_found_afresh(go2):
    watch = TiltWatch(go2)
    watch.update(imu(), 0.01)
    assert watch.update(imu(None, force=gravity(90)), 0.48) is None
    assert watch.degrees == pytest.approx(np.degrees(np.arctan(0.04)))  # as after 0.08 s
    assert watch.update(imu(None, force=gravity(90)), 0.49).cause == "the base leans 90°"


@pytest.mark.parametrize(("timeout", "slow"), [(0.49, True), (0.51, False)])
def test_fifty_states_in_a_timeout_are_never_slow(go2, timeout, slow):
    watch = RateWatch(with_keys(go2, "hazards", state_timeout=timeout))
    assert bool([watch.update(0.01) for _ in range(101)][-1]) is slow


@pytest.mark.parametrize(("step", "states"), [(0.01, 11), (0.048, 1), (0.047, 2)])
def test_a_stream_lags_once_its_recent_steps_are_long(go2, step, states):
    watch = RateWatch(go2)  # 5 + 5 (1 − 0.95ⁿ) ms passes 7.14 at n = 10.9.
    assert [watch.update(step) or watch.lagging for _ in range(20)].index(True) + 1 == states


def test_one_long_gap_is_soon_behind_it(go2):
    watch = RateWatch(go2)
    for step in (-99, 99):
        watch.update(step)
    lagging = [(watch.update(0.005), watch.lagging)[1] for _ in range(99)]
    assert lagging.index(False) + 1 == 62  # 49.5 × 0.95ⁿ ms is under 2.14 from n = 61.2.


def test_a_stamp_that_went_back_turns_nothing(go2):
    watch = TiltWatch(go2)
    watch.update(imu(), 0.01)
    watch.update(imu(None, gyro=(9, 0, 0), force=gravity(90)), -2)
    assert watch.degrees == pytest.approx(0)


@pytest.mark.parametrize(
    ("steps", "slow"),
    [
        ([0.0071], False),
        ([0.00716], True),
        ([0.005] * 5 + [0.4], False),
        ([0.005] * 3 + [0.4], True),
        ([0.02, -0.4], True),
        ([0.014, -0.4], False),
    ],
    ids=str,
)
def test_a_stream_is_slow_below_70_percent_and_a_gap_counts_as_three_periods(go2, steps, slow):
    watch = RateWatch(go2)
    verdicts = [watch.update(seconds) for seconds in steps * 600]
    assert (verdicts[0], bool(verdicts[-1])) == (None, slow)


@pytest.mark.parametrize(("force", "blind"), [(0, True), (4.9, True), (9.81 / 2, False)])
def test_with_neither_orientation_nor_gravity_the_robot_counts_as_tilted(go2, force, blind):
    assert bool(TiltWatch(go2).update(imu(None, force=(0, 0, force)), np.inf)) is blind


def follow(go2, joint, target, kp=lambda _: 20):
    """One hip, whose position, target and stiffness are functions of the step."""
    watch = TrackingWatch(go2, STAND)
    return first(
        watch.update(command(but(STAND, 3, target(n)), kp=kp(n)), but(STAND, 3, joint(n)), now)
        for n, now in enumerate(TIMES)
    )


@pytest.mark.parametrize("sign", [1, -1])
def test_a_joint_that_stays_still_while_its_target_travels_does_not_follow(go2, sign):
    found = follow(go2, lambda n: 0.03 * (n % 2), lambda n: sign * (-0.1 if n < 10 else -0.81))
    assert found == (0.61, f"FR_hip_joint is at 0.03 rad, its target {-0.81 * sign:.2f}")


def test_a_joint_can_jam_anywhere_in_its_range(go2):
    assert follow(go2, lambda _: 0.5, lambda n: 0.5 if n < 10 else -0.21)[0] == 0.61


@pytest.mark.parametrize(("swing", "caught"), [(0.36, True), (0.35, False)])
def test_a_still_joint_fails_if_its_target_goes_on_swinging(go2, swing, caught):
    found = follow(go2, lambda _: 0, lambda n: 0.8 if n == 10 else swing * (n > 10) * (n % 2))
    assert (found and found[0]) == (0.61 if caught else None)


@pytest.mark.parametrize(("steps", "caught"), [(2, False), (3.85, False), (5, True)])
def test_a_joint_may_tremble_under_a_target_that_chatters_but_not_one_that_swings(
    go2, steps, caught
):
    found = follow(go2, lambda n: 0.004 * (n % 2), lambda n: 0.4 * (-1) ** (n // steps))
    assert bool(found) is caught


@pytest.mark.parametrize(("steps", "caught"), [(26, False), (27, True)])
def test_a_leg_may_brace_against_a_shove_for_half_the_window(go2, steps, caught):
    found = follow(go2, lambda _: 0, lambda n: 0.9 if 10 <= n < 10 + steps - 1 else 0.1)
    assert bool(found) is caught


def test_a_joint_that_has_braced_gets_a_whole_window_the_next_time(go2):
    found = follow(go2, lambda _: 0, lambda n: 0.9 if n == 2 or n >= 60 else 0.0)
    assert found[0] == 1.11


def test_a_joint_that_moves_but_stays_far_from_its_target_does_not_follow(go2):
    assert follow(go2, lambda n: 1 + n % 2 / 10, lambda _: -0.21)[0] == 0.51


@pytest.mark.parametrize(
    ("joint", "target"),
    [
        (lambda _: 0, lambda n: 0.7 * (n % 2)),
        (lambda n: 0.031 * (n % 2), lambda n: n % 2),
        (lambda n: 0.1 * (n == 0), lambda _: 1.2),
        (lambda _: 0.5, lambda _: 1.5),
        (lambda _: 0, lambda n: -0.1 if n < 10 else 0.7),
        (lambda n: n % 2 / 10, lambda n: 0 if n % 50 == 0 else 2),
    ],
    ids=[
        "small travel",
        "it moves",
        "it trails",
        "it sags under load",
        "its load shifts",
        "it catches up in time",
    ],
)
def test_a_soft_or_loaded_joint_follows_well_enough(go2, joint, target):
    assert follow(go2, joint, target) is None


def test_a_limp_joint_has_nothing_to_follow_and_starts_afresh(go2):
    assert follow(go2, lambda _: 0, lambda n: 2 + n % 2, kp=lambda _: 0) is None
    assert follow(go2, lambda _: 0, lambda n: 3 * (n < 10), kp=lambda n: 20 * (n >= 10)) is None


def test_the_model_settles_at_the_stop_temperature_under_the_continuous_torque(go2):
    watch = HeatWatch(go2)
    assert watch.measured == 0
    watch.update(None, 0.45 * go2.motors.torque, 120)
    assert watch.measured == 0
    assert watch.temperatures == pytest.approx(each(90 - 60 / np.e))
    watch.update(None, -0.45 * go2.motors.torque, 1e4)
    assert watch.temperatures == pytest.approx(each(90))


def test_the_model_carries_on_from_the_last_measurement_of_each_motor(go2):
    watch = HeatWatch(go2)
    hazard = watch.update(but(40, CALF, 88), each(0), 1)
    assert str(hazard) == "motor_hot: FR_calf_joint is at 88 °C, measured"
    hazard = watch.update(but(40, CALF, np.nan), each(0), 12)  # 30 + 58 exp(−0.1)
    assert str(hazard) == "motor_warm: FR_calf_joint is at 82 °C, by the thermal model"
