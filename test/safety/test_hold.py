"""Holding, as the monitor and the gate each do it. A servo stalls at 2.94 / 17.8 = 0.165 rad."""

import numpy as np
import pytest

from arm_rig import ELBOW, GRIPPER, LIFT, PASSIVE, PERIOD, POSE, ArmRig, ask, moved, six
from sim2real.robot.state import Reading
from sim2real.safety.gate import Gate
from sim2real.safety.hold import Hold
from sim2real.safety.limits import Limits
from sim2real.safety.monitor import Monitor
from sim2real.safety.parts import guard_for

STALL = 2.94 / 17.8
LIMITS = [2, 2, 2, 2, 2, 0.8]
SAGGED = moved(POSE, LIFT, 0.04)


def holds(rig, pose):
    return all(c.position == pytest.approx(pose) for c in (rig.answer, rig.sent))


def gripping(so101, **keys):
    rig = ArmRig(so101)
    rig.command = ask(moved(POSE, GRIPPER, -0.15), **keys)
    rig.run(0.3)
    return rig, rig.command.position


def test_no_torque_is_asked_for_until_a_pose_is_known(so101):
    limits, lost = Limits.of(so101), Reading(1, six(np.nan), six(0))
    monitor, gate = Monitor(so101, guard_for(so101, limits), PERIOD), Gate(so101, limits)
    monitor.observe(lost, 0)
    gate.observe(lost)
    for command in (monitor.answer(), gate.command(0)):
        assert np.isfinite(command.table()).all()
        assert not command.kp.any() and not command.limit.any()


def test_the_first_pose_is_held_with_the_servos_own_gains(so101):
    rig = ArmRig(so101, arm=False)
    rig.q = SAGGED
    rig.run(0.1)
    for command in (rig.answer, rig.sent):
        assert command.table() == pytest.approx(ask(POSE, limit=LIMITS).table())
    assert rig.monitor.limiter.torque == pytest.approx(moved(six(0), LIFT, -0.04 * 17.8))


def test_stops_resets_and_armings_do_not_follow_the_sag(so101):
    rig = ArmRig(so101, arm=False)
    rig.q = SAGGED
    for _ in range(2):
        rig.arm()
        rig.run(0.1)
        assert holds(rig, POSE)
        rig.monitor.stop()
        rig.monitor.reset(rig.now)
        rig.run(0.02)
        assert holds(rig, POSE)


@pytest.mark.parametrize(("behind", "kept"), [(0.08, True), (-0.08, True), (0.09, False)])
def test_an_arm_that_is_far_from_its_target_stops_where_it_is(so101, behind, kept):
    rig = ArmRig(so101)
    rig.run(PERIOD)
    rig.q = stopped = moved(moved(POSE, ELBOW, behind), LIFT, 0.01)
    rig.monitor.stop()
    rig.tick()
    rig.q = moved(stopped, LIFT, 0.1)
    rig.run(0.02)
    assert holds(rig, POSE if kept else stopped)


def test_after_unusable_states_the_arm_does_not_go_back_to_the_last_good_one(so101):
    rig = ArmRig(so101)
    rig.command = ask(target := moved(POSE, ELBOW, 0.12))
    rig.run(0.3)
    rig.q = six(np.nan)
    rig.run(0.05)
    assert rig.monitor.fault.name == "non_finite_state" and holds(rig, target)
    rig.q = moved(target, ELBOW, 0.02)
    rig.tick()
    assert holds(rig, target)


def test_a_grip_and_its_limit_outlast_a_stop_an_arming_and_the_monitor(so101):
    rig, target = gripping(so101, limit=[1.8] * 5 + [0.3])
    assert rig.sent.limit == pytest.approx([1.8] * 5 + [0.3])
    rig.monitor.stop()
    rig.tick()
    assert rig.answer.limit == pytest.approx([2] * 5 + [0.3])
    rig.command = PASSIVE
    rig.arm()
    rig.run(0.1)
    assert holds(rig, target) and rig.sent.limit[GRIPPER] == 0.3
    rig.monitor = None
    rig.run(0.55)
    assert rig.sent.position == pytest.approx(target)
    assert rig.sent.limit == pytest.approx([2] * 5 + [0.3])
    assert rig.gate.hazards(rig.now)["dead_man"].endswith("holds the arm")


def test_a_gate_that_loses_the_monitor_stops_pressing_on_an_obstacle(so101):
    rig = ArmRig(so101)
    rig.command = ask(moved(POSE, ELBOW, 0.25))
    rig.run(0.45)
    assert holds(rig, rig.command.position)
    rig.monitor = None
    rig.run(0.45)
    assert rig.sent.position == pytest.approx(rig.command.position)
    rig.run(0.1)
    assert rig.sent.position == pytest.approx(POSE)


def test_a_restarted_monitor_takes_over_from_the_gates_target(so101):
    rig, target = gripping(so101)
    rig.monitor, rig.q, rig.command = None, SAGGED, PASSIVE
    rig.run(0.65)
    rig.monitor = Monitor(so101, guard_for(so101, rig.limits), PERIOD)
    rig.run(0.1)
    rig.arm()
    rig.run(0.1)
    assert rig.answer.position == pytest.approx(SAGGED)
    assert rig.sent.position == pytest.approx(target)
    rig.command = ask(moved(SAGGED, ELBOW, 0.01))
    rig.run(0.1)
    assert rig.sent.position - rig.answer.position == pytest.approx(0.8 * (target - SAGGED))


def test_a_new_gate_keeps_the_target_and_the_grip_that_the_servos_have(so101):
    rig, target = ArmRig(so101, q=SAGGED), moved(POSE, GRIPPER, -0.15)
    rig.run(PERIOD)
    rig.monitor.stop()
    rig.gate.inherit(target)
    rig.tick()  # The old token is void.
    assert rig.sent.position == pytest.approx(target)
    rig.arm()
    rig.run(0.1)
    assert rig.answer.position == pytest.approx(SAGGED)
    assert rig.sent.position == pytest.approx(target)


def test_a_jaw_that_went_limp_does_not_snap_to_its_old_grip_at_arming(so101):
    rig, _ = gripping(so101)
    rig.monitor.stop()
    rig.q, rig.command = moved(POSE, GRIPPER, 0.3), PASSIVE
    rig.run(0.1)
    rig.gate.inherit(rig.q)
    rig.arm()
    rig.run(0.1)
    assert rig.sent.position == pytest.approx(rig.q)


def test_a_gate_hides_no_first_command_that_is_far_from_the_arm(so101):
    rig = ArmRig(so101)
    far = POSE + six([-0.1, 0.1, 0.01, 0, 0, 0])
    rig.gate.offer(ask(far), rig.token, rig.stamp, rig.now)
    assert rig.gate.command(rig.now).position == pytest.approx(moved(far, ELBOW, -0.01))


@pytest.mark.parametrize("by", [0.5, -0.5])
def test_an_arm_that_was_moved_by_hand_is_armed_where_it_is(so101, by):
    rig = ArmRig(so101, arm=False)
    rig.q = POSE + by * np.array([0, 0, 1, 0, 1, 1])
    rig.tick()
    assert holds(rig, rig.q - np.sign(rig.q - POSE) * STALL)
    rig.arm()
    assert rig.gate.command(rig.now).position == pytest.approx(rig.q)
    rig.run(0.1)
    assert holds(rig, rig.q)


@pytest.mark.parametrize(
    ("before", "driven", "follows"),
    [(0, False, True), (0.1, True, True), (0, True, False)],
    ids=["never on", "switched off", "a driver that always says zero"],
)
def test_servos_that_report_no_effort_are_off_and_their_hold_follows(
    so101, before, driven, follows
):
    hold = Hold(so101, Limits.of(so101))
    hold.observe(Reading(1, POSE, six(0), joint_efforts=moved(six(0), LIFT, before)), holding=True)
    if driven:
        hold.drive(POSE, six(1))
    hold.observe(Reading(2, SAGGED, six(0), joint_efforts=six(0)), holding=False)
    assert hold.target == pytest.approx(POSE)
    hold.observe(Reading(3, SAGGED, six(0), joint_efforts=six(0)), holding=True)
    assert hold.target == pytest.approx(SAGGED if follows else POSE)


def test_one_loaded_servo_shows_that_the_arm_is_on(so101):
    rig = ArmRig(so101, arm=False)
    rig.q, rig.efforts = SAGGED, moved(six(0), LIFT, -0.7)
    rig.tick()
    assert holds(rig, POSE)


@pytest.mark.parametrize("lean", [1, -1], ids=["forwards", "backwards"])
@pytest.mark.parametrize(("share", "kept"), [(0.99, True), (1.01, False), (-0.99, False)])
def test_an_outstretched_arm_keeps_the_target_that_weak_servos_need(so101, lean, share, kept):
    hold, pose = Hold(so101, Limits.of(so101)), np.array([0, 1.4 * lean, -1.4, 0, 0, 0.5])
    load = so101.outline.load(pose)[LIFT]
    assert 0.7 < -lean * load < 0.9
    target = moved(pose, LIFT, share * load / (0.4 * 17.8))
    hold.observe(Reading(1, pose, six(0)), holding=False)
    hold.drive(target, hold.limit)
    hold.latch()
    assert hold.target == pytest.approx(target if kept else pose)


def test_a_disarmed_arms_states_do_not_count_as_armed_ones(so101):
    assert ArmRig(so101, arm=False).monitor.limiter.states == 0
