"""The monitor on joints that roll without end, and on those that have m and N."""

import math
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from safety_rig import TICK, Rig, imu
from sim2real.robot.state import Reading
from sim2real.safety import validity
from sim2real.safety.airborne import AirborneWatch
from sim2real.safety.arm_watch import JamWatch
from sim2real.safety.fallback import Fallback
from sim2real.safety.hold import Hold
from sim2real.safety.limiter import Limiter
from sim2real.safety.limits import Limits
from sim2real.safety.sensors import SensorWatch
from sim2real.safety.watches import TrackingWatch, WheelWatch
from sim2real.safety.workspace import Workspace
from small_robots import ARM, CARRIAGE, FINGER, LIFT_URDF, STRUT, WHEEL, lift, rolling, rover

ROVER, LIFT = rover(), lift()
PAIR = rover(  # Only the front wheels roll.
    groups={"wheels": {"joints": ["*strut_wheel"], "safe_state": "brake"}},
    limits={"lower": {"*": 0, "*_wheel": -1}, "upper": [0.14, 0.14, 1.2, 1.2, 0, 0, 1, 1]},
)
STAND, STILL = ROVER.keys.poses.stand, np.zeros(8)
LEVER = 0.07  # m of a strut that count as a radian: half of its travel


def at(values, joint, value):
    return np.where(np.arange(len(values)) == joint, value, values)


def driven(command, seconds=1.1, q=STAND):
    limiter = Limiter(ROVER, Limits.of(ROVER))
    for _ in range(round(seconds / 0.02)):
        limiter.admit(command, q, 0.02)
    return limiter


def armed(speeds=0):
    rig = Rig(ROVER, arm=False, joint_positions=STAND, joint_velocities=STILL)
    rig.command = rolling(ROVER, speeds)
    rig.run(0.6)  # The rig's first command is a Go2's, and bars arming for a while.
    rig.monitor.arm(rig.now)
    return rig


@pytest.mark.parametrize("angle", [0, -3.1, 7e5])
def test_a_wheel_gets_its_velocity_and_never_a_stiffness_however_far_it_has_rolled(angle):
    q = at(STAND, WHEEL, angle)
    limiter = driven(replace(rolling(ROVER, 12), kp=np.full(8, 25.0)), q=q)
    answer = limiter.apply(q, at(STILL, WHEEL, 2))
    assert answer.kp.tolist() == [25] * 4 + [0] * 4
    assert answer.torque(q, at(STILL, WHEEL, 2))[WHEEL] == approx(0.1 * (12 - 2))
    assert limiter.clamps["position"] == 0


def test_a_wheel_is_held_to_its_torque_and_braked_above_its_speed():
    limiter = driven(rolling(ROVER, 1000))
    assert limiter.command.velocity[WHEEL] == 40
    for speed, torque in ((0, 2), (45, -0.5)):
        dq = at(STILL, WHEEL, speed)
        assert limiter.apply(STAND, dq).torque(STAND, dq)[WHEEL] == approx(torque)


def test_wheels_and_slides_start_slowly():
    leap = replace(rolling(ROVER, 30), position=at(STAND, STRUT, 0.0))
    command = driven(leap, seconds=0.1).command
    assert command.velocity[WHEEL] == 3
    assert STAND[STRUT] - command.position[STRUT] == approx(3 * LEVER * 0.1)


def test_a_slide_is_braked_millimetres_before_its_stop_and_not_centimetres():
    limiter = driven(replace(rolling(ROVER, 0), position=at(STAND, STRUT, 0.2)))
    for position, force in ((0.11, 80), (0.13, 4000 * (0.01 - 0.04 * LEVER)), (0.138, 0)):
        q = at(STAND, STRUT, position)
        assert limiter.apply(q, STILL).torque(q, STILL)[STRUT] == approx(force)


def test_in_a_recovery_a_slide_is_as_slow_as_the_other_joints_unless_its_speed_is_given():
    for profile, speed in ((ROVER, 8 * LEVER), (rover(recovery={"speed": 0.3}), 0.3)):
        assert Limits.of(profile).for_recovery(profile).speed[STRUT] == approx(speed)


@pytest.mark.parametrize("how", ["estop", "silence"])
def test_rolling_wheels_brake_when_the_commands_end(how):
    rig, dq = armed(10), at(STILL, WHEEL, 10)
    rig.run(1.1)
    assert rig.answer.velocity[WHEEL] == 10
    rig.commands = False
    if how == "estop":
        rig.monitor.report("operator", {"estop": "pressed"}, rig.now)
    rig.run(0.4)
    assert rig.answer.torque(at(STAND, WHEEL, 500), dq)[WHEEL] == approx(-0.1 * 10)
    assert rig.answer.kp[STRUT] == (0 if how == "estop" else 2000)


@pytest.mark.parametrize(
    ("joint", "position", "cause"),
    [
        (WHEEL, -1e9, None),
        (WHEEL, -1e9 - 1, "malformed_state: right_strut_wheel reads -1e+09 rad and 0 rad/s"),
        (WHEEL, math.inf, "non_finite_state: right_strut_wheel reads inf rad and 0 rad/s"),
        (STRUT, 0.14 + 0.99 * LEVER, None),
        (STRUT, -0.99 * LEVER, None),
        (STRUT, 0.22, "malformed_state: right_strut reads 0.22 m and 0 m/s"),
        (STRUT, -0.08, "malformed_state: right_strut reads -0.08 m and 0 m/s"),
    ],
)
def test_which_positions_are_believed(joint, position, cause):
    flaw = validity.joint_flaw(Reading(0, at(STAND, joint, position), STILL), ROVER)
    assert (flaw and str(flaw)) == cause


def first(watch, seconds=2):
    """When a watch first finds a hazard, and its cause."""
    for now in 5 + np.arange(0, seconds, TICK):
        if hazard := watch(now):
            return round(now - 5, 3), hazard.cause
    return None


@pytest.mark.parametrize(
    ("target", "effort", "speed", "stalls"),
    [
        (10.5, 0, 0, True),
        (-6, -0.5, 0.05, True),
        (10, 0, 0, False),
        (12, -0.5, 0, False),
        (20, 0, 0.07, False),
        (20, 0, -0.07, False),
    ],
)
def test_a_wheel_that_stays_under_half_of_its_torque_is_not_following(
    target, effort, speed, stalls
):
    watch = WheelWatch(ROVER)
    command = replace(rolling(ROVER, [0, target, 0, 0]), effort=at(STILL, WHEEL, effort))
    found = first(lambda now: watch.update(command, at(STILL, WHEEL, speed), now))
    if stalls:
        cause = f"right_strut_wheel does not turn, and its target is {target:.1f} rad/s"
        assert found == (approx(0.51, abs=0.006), cause)
    else:
        assert found is None


def test_the_monitor_stops_for_a_stalled_wheel():
    rig = armed(20)
    assert rig.until_fault() == approx(1.5, abs=0.04)  # The slow start comes first.
    assert rig.monitor.fault.name == "not_following"


@pytest.mark.parametrize("error", [1.1, 1.3])
def test_a_slide_that_stays_far_from_its_target_is_not_following(error):
    watch, q = TrackingWatch(ROVER, STAND), at(STAND, STRUT, 0.1 - error * LEVER)
    wobble = at(STILL, STRUT, 0.04 * LEVER)  # so that it is not taken to be still
    found = first(lambda now: watch.update(rolling(ROVER, 0), q + now // 0.1 % 2 * wobble, now))
    assert (found and found[1][:24]) == (None if error < 1.2 else "right_strut is at 0.012 ")


@pytest.mark.parametrize(
    ("profile", "flexing", "follows"),
    [(ROVER, 0.004, True), (ROVER, 0.002, False), (PAIR, 0.02, False)],
)
def test_a_leg_on_a_wheel_may_only_flex_while_its_target_swings(profile, flexing, follows):
    watch, arm = TrackingWatch(profile, STAND), at(STILL, ARM, 1)

    def swing(now):
        wave = np.sin(math.tau * 2 * now) * arm
        command = replace(rolling(profile, 0), position=STAND + 0.5 * wave)
        return watch.update(command, STAND + flexing * wave, now)

    assert (first(swing) is None) == follows


def test_a_slide_that_never_moved_after_its_target_travelled_is_not_following():
    watch, away = TrackingWatch(ROVER, STAND), at(STAND, STRUT, 0.1 - 0.9 * LEVER)
    command = replace(rolling(ROVER, 0), position=away)
    found = first(lambda now: watch.update(command, STAND, now))
    assert found == (0.505, "right_strut is at 0.100 m, its target 0.037")


def test_a_slide_that_claims_to_move_by_a_centimetre_a_second_can_be_frozen():
    rig, random = armed(), np.random.default_rng(0)

    def others_move():
        rig.sense(joint_velocities=at(random.normal(0, 1e-3, 8), STRUT, 0.01))

    assert rig.until_fault(before=others_move) == approx(0.11)
    assert str(rig.monitor.fault) == "frozen_state: right_strut repeats one sample"


def test_a_robot_whose_slide_moves_quickly_is_not_at_rest():
    for speed, rests in ((1.9 * LEVER, True), (2.1 * LEVER, False)):
        rig = armed()
        rig.sense(joint_velocities=at(STILL, STRUT, speed))
        rig.tick()
        assert rig.monitor.inputs.at_rest.outlasts(0.1, rig.now) == rests


def mismatch(joint, position, velocity, seconds=2):
    watch = SensorWatch(ROVER)
    for step in range(200 * seconds):
        time = step * TICK
        q, dq = at(STAND, joint, position(time)), at(STILL, joint, velocity(time))
        watch.observe(Reading(step * 5_000_000, q, dq, imu()))
        if watch.cause:
            return watch.cause
    return None


@pytest.mark.parametrize("span", [math.tau, 4 * math.tau, 1e9])
@pytest.mark.parametrize(
    ("factor", "cause"),
    [(1, None), (-1, "has the opposite sign to its position"), (57.3, "is in deg/s, not rad/s")],
)
def test_a_wheels_velocity_is_checked_wherever_its_angle_wraps(span, factor, cause):
    found = mismatch(WHEEL, lambda t: math.remainder(2e6 + 30 * t, span), lambda _: 30 * factor)
    assert found == (cause and f"the velocity of right_strut_wheel {cause}")


def test_a_wheel_is_checked_again_after_a_broken_sample():
    def angle(time):
        return math.inf if 0.1 < time < 0.2 else 30 * time

    assert "opposite sign" in mismatch(WHEEL, angle, lambda _: -30)


def test_a_wheel_is_checked_again_after_hours_of_rolling(monkeypatch):
    for module in ("sensors", "evidence"):
        monkeypatch.setattr(f"sim2real.safety.{module}.HUGE", 35)
    assert mismatch(WHEEL, lambda t: 30 * t, lambda _: 30, 4) is None
    assert mismatch(WHEEL, lambda t: 30 * t, lambda t: 30 if t < 1.5 else -30, 4)


@pytest.mark.parametrize(("factor", "cause"), [(1, None), (1000, "is in mm/s or cm/s, not m/s")])
def test_a_slides_velocity_is_checked_over_millimetres(factor, cause):
    found = mismatch(STRUT, lambda t: 0.04 * t, lambda _: 0.04 * factor)
    assert found == (cause and f"the velocity of right_strut {cause}")


@pytest.mark.parametrize("load", [0, 15])
@pytest.mark.parametrize("driving", [-2, 2])
def test_wheels_that_drive_hard_are_not_taken_for_weight_or_its_lack(load, driving):
    watch, q = AirborneWatch(ROVER), STAND + 3e6 * ROVER.wheels
    arm = load * 0.15 * math.cos(STAND[ARM]) - driving  # It turns about −y.
    efforts = np.repeat([load, arm, driving, driving], 2)
    for step in range(200):
        watch.observe(Reading(step * 5_000_000, q, STILL, joint_efforts=efforts))
    assert bool(watch.cause) == (not load)


def test_newtons_and_newton_metres_are_not_mixed_in_how_far_an_arm_may_sag():
    carriage, elbow = 1.75 * 1.5 * 9.81, 1.75 * 9.81 * (0.4 * 0.1 + 0.1 * 0.2)
    sag = Hold(LIFT, Limits.of(LIFT)).sag
    assert sag == approx([carriage / 4000, elbow / 30, 0.25 * 20 / 2000], rel=1e-3)


def test_a_sliding_jaw_that_would_reach_into_the_table_lifts_the_hand():
    profile = lift(LIFT_URDF.replace('0.2 0 0"/><axis xyz="0 1 0"', '0.2 0 0"/><axis xyz="0 0 -1"'))
    start, end = np.array([0.005, 0, 0.035]), np.array([0.005, 0, 0.039])
    stops = profile.allowed.lower, profile.allowed.upper
    target = Workspace(profile, profile.hand).slide(start, end, start, *stops)
    rise = profile.hand.position(target) - profile.hand.position(start)
    assert (target[FINGER], rise[2]) == approx((0.039, 0.004), abs=5e-4)


@pytest.mark.parametrize(("speed", "jams"), [(0.008, True), (0.01, False)])
def test_a_slide_that_creeps_by_millimetres_at_full_force_is_jammed(speed, jams):
    q = LIFT.keys.poses.rest
    watch, hold = JamWatch(LIFT, q), Hold(LIFT, Limits.of(LIFT))
    hold.drive(at(q, CARRIAGE, 0.2), LIFT.allowed.torque)
    found = first(lambda now: watch.update(at(q, CARRIAGE, 0.05 + speed * (now - 5)), hold, now))
    assert found == ((0.505, "carriage is at 0.054 m, its target 0.200") if jams else None)


@pytest.mark.parametrize(("limit", "stalls"), [(1.0, True), (2.0, False), (0.0, False)])
def test_a_stall_is_judged_by_the_limit_in_force(limit, stalls):
    watch = WheelWatch(ROVER)
    command = replace(rolling(ROVER, 6), limit=np.full(8, limit))  # It asks for 0.6 N·m.
    assert bool(first(lambda now: watch.update(command, STILL, now))) == stalls


def test_wheels_stop_being_driven_within_the_brace_however_low_the_legs_are():
    last = replace(rolling(ROVER, 20), position=ROVER.keys.poses.rest, effort=np.full(8, 0.5))
    fallback = Fallback(ROVER, Limits.of(ROVER), last)
    fallback.brace(1)
    for now, share in ((1.025, 0.75), (1.1, 0), (1.3, 0)):
        command = fallback.command(now)
        assert (command.velocity[WHEEL], command.effort[WHEEL]) == approx((20 * share, 0.5 * share))
        assert command.effort[ARM] == approx(0.5 * (1 - (now - 1) / 0.5))
    fallback.resume(1.3)
    fallback.brace(1.3)  # at once again, with 0.6 of the pose taken
    assert fallback.command(1.31).velocity[WHEEL] == approx(20 * (1 - 0.62))
    fallback.resume(1.4)
    assert fallback.command(1.45).velocity[WHEEL] == approx(20 * (1 - 0.4))
