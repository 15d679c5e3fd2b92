"""An arm's hazards."""

import pytest

from arm_rig import ELBOW, GRIPPER, LEVEL, PAN, POSE, TICK, ArmRig, ask, moved, six
from safety_rig import imu, rolled, with_keys
from sim2real.errors import Refusal
from sim2real.robot.state import Reading
from sim2real.safety.monitor import Mode


def turning(rig, speed):
    """Turns the arm, stretched out level, so that the hand has this speed."""
    radius = rig.profile.hand.position(LEVEL)[0] - 0.0388

    def turn():
        rig.q = moved(rig.q, PAN, speed / radius * TICK)

    return turn


@pytest.mark.parametrize(("power", "limit"), [(1, 1.225), (0.2, 0.325)])
def test_a_hand_that_is_clearly_too_fast_is_a_fault(so101, power, limit):
    rig = ArmRig(so101, q=LEVEL, power=power)
    assert rig.until_fault(0.1, turning(rig, 0.99 * limit)) is None
    rig = ArmRig(so101, q=LEVEL, power=power)
    assert rig.until_fault(0.1, turning(rig, -1.01 * limit)) == 0.06
    assert rig.monitor.fault.name == "hand_too_fast"


def test_speed_is_judged_over_50_ms_by_the_stamps(so101):
    rig = ArmRig(so101, q=LEVEL)
    rig.run(0.1)
    assert rig.until_fault(0.1, turning(rig, 1.3)) == 0.05

    def half_the_states():
        rig.ticks += 1
        turning(rig, 2.4)()

    rig = ArmRig(so101, q=LEVEL)
    assert rig.until_fault(0.07, half_the_states) is None


def boxed(so101, gap):
    """With the face that a turn to the left meets this far from the hand."""
    wall = so101.hand.position(LEVEL)[1] + gap
    return ArmRig(with_keys(so101, "hand", workspace=((0, 1), (-1, wall), (0, 1))), q=LEVEL)


@pytest.mark.parametrize(
    ("gap", "seconds", "by"), [(0.011, 0.08, "0.021"), (-0.101, 0.05, "0.121")]
)
def test_a_hand_that_gets_2_cm_out_or_further_out_is_a_fault(so101, gap, seconds, by):
    rig = boxed(so101, gap)
    assert rig.until_fault(0.2, turning(rig, -0.403)) == seconds
    cause = f"outside_workspace: the hand is beyond the high y face of the workspace by {by} m"
    assert str(rig.monitor.fault) == cause
    rig.run(0.52)
    rig.monitor.reset(rig.now)
    rig.arm()
    assert rig.until_fault(0.05) is None


def test_being_far_beyond_one_face_does_not_hide_crossing_another(so101):
    rig = ArmRig(with_keys(so101, "hand", workspace=((0, 0.2), (-1, 0), (0, 1))), q=LEVEL)
    assert rig.until_fault(0.1, turning(rig, -0.42)) == 0.05


def test_a_hand_that_has_come_in_may_not_go_back_out(so101):
    rig = boxed(so101, -0.03)
    rig.run(0.1, turning(rig, 0.4))
    assert rig.until_fault(0.2, turning(rig, -0.4)) == 0.08


@pytest.mark.parametrize(("by", "jams"), [(0.17, True), (-0.17, True), (0.16, False)])
def test_a_joint_that_stalls_for_half_a_second_is_jammed(so101, by, jams):
    rig = ArmRig(so101)
    rig.command = ask(moved(POSE, ELBOW, by))
    while abs(rig.sent.position[ELBOW] - POSE[ELBOW]) < abs(by) - 1e-9:
        rig.tick()
    assert rig.until_fault(0.6) == (0.52 if jams else None)
    if jams:
        cause = f"not_following: elbow_flex is at 0.20 rad, its target {0.2 + by:.2f}"
        assert str(rig.monitor.fault) == cause


@pytest.mark.parametrize(("speed", "jams"), [(0.08, False), (-0.08, False), (0.04, True)])
def test_a_joint_that_trails_its_target_but_moves_is_not_jammed(so101, speed, jams):
    rig = ArmRig(so101)
    rig.command = ask(moved(POSE, ELBOW, 0.5))

    def creep():
        rig.q = moved(rig.q, ELBOW, speed * TICK)

    assert bool(rig.until_fault(0.9, creep)) is jams


def test_a_grip_and_a_still_arm_with_coarse_encoders_are_no_fault(so101):
    rig = ArmRig(so101)
    rig.command, rig.dq = ask(moved(POSE, GRIPPER, -0.6)), six(0.15)
    assert rig.until_fault(1) is None
    rig.dq = moved(six(0), ELBOW, 0.23)
    assert rig.until_fault() == 0.12 and rig.monitor.fault.name == "frozen_state"


def test_a_fixed_base_needs_no_imu_heeds_none_and_has_nothing_to_recover_from(so101):
    rig = ArmRig(so101, arm=False)
    rig.monitor.observe(Reading(rig.stamp + 1, POSE, six(0), imu(rolled(180))), rig.now)
    assert rig.monitor.hazards == []
    with pytest.raises(Refusal, match="fixed base cannot fall"):
        rig.monitor.recover(rig.now)


def test_an_arm_at_half_power_gets_twice_as_long_to_sit_down(so101):
    rig = ArmRig(with_keys(so101, "hazards", sit_timeout=0.1), power=0.5)
    rig.command = ask(POSE)
    rig.monitor.sit(rig.now)
    rig.run(0.2)
    assert rig.monitor.mode is Mode.ARMED
    rig.tick()
    assert rig.monitor.mode is Mode.DISARMED


def test_each_named_camera_must_be_fresh(so101):
    rig = ArmRig(so101, arm=False, cameras=["front", "wrist"])
    for name in ("front", "", "top"):
        rig.monitor.see_image(rig.stamp, rig.now, name)
    assert list(map(str, rig.monitor.hazards)) == ["stale_image: no fresh wrist camera image yet"]
    rig.monitor.see_image(rig.stamp, rig.now, "wrist")
    assert rig.monitor.hazards == []


@pytest.mark.parametrize(("period", "interval"), [(1 / 30, 0.04), (0.025, 0.03), (0.05, 0.05)])
def test_a_command_is_awaited_for_a_whole_number_of_states(so101, period, interval):
    inputs = ArmRig(so101, arm=False).monitor.inputs
    inputs.period = period
    assert inputs.interval == pytest.approx(interval)


def seeing(so101):
    rig = ArmRig(so101, arm=False, cameras=[""])
    with pytest.raises(Refusal, match="stale_image: no fresh camera image yet"):
        rig.monitor.arm(rig.now)
    rig.monitor.see_image(rig.stamp, rig.now)
    assert rig.monitor.hazards == []
    rig.arm()
    return rig


@pytest.mark.parametrize(
    ("stamp", "seconds"),
    [
        (lambda now: now, None),
        (lambda now: now - 280_000_000, None),
        (lambda now: now - 310_000_000, 0.01),
        (lambda now: 10**12, 0.31),
    ],
    ids=["live", "late", "too late", "frozen stamp"],
)
def test_frames_must_be_new_and_recent(so101, stamp, seconds):
    rig = seeing(so101)
    found = rig.until_fault(0.8, lambda: rig.monitor.see_image(stamp(rig.stamp), rig.now))
    assert found == (seconds and pytest.approx(seconds + 0.4))
    assert seconds is None or rig.monitor.fault.name == "stale_image"


def test_a_silent_camera_is_a_fault_even_if_a_late_frame_comes_before_the_next_check(so101):
    assert seeing(so101).until_fault() == 0.71
    rig = seeing(so101)
    rig.run(0.7)
    rig.monitor.see_image(rig.stamp, rig.now + 0.005)
    assert rig.monitor.fault.name == "stale_image"
