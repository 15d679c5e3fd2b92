"""The monitor's graded answer to silence: brace, then go down gently."""

from dataclasses import replace

import numpy as np
import pytest

from arm_rig import ELBOW, POSE, ArmRig, ask, moved
from safety_rig import CALF, STAND, TICK, Rig, but, command, damps, each, imu, rolled
from sim2real.errors import Refusal
from sim2real.robot.state import Reading
from sim2real.safety.monitor import Mode

SILENCES = {
    "stale_state": lambda rig, on: vars(rig).update(states=not on, commands=not on),
    "stale_imu": lambda rig, on: rig.sense(imu=None if on else imu()),
    "stale_command": lambda rig, on: vars(rig).update(commands=not on),
}


def standing(profile, **options):
    rig = Rig(profile, **options)
    rig.run(0.02)
    return rig


def follow(rig):
    return lambda: rig.sense(
        joint_velocities=(rig.answer.position - rig.sensed["joint_positions"]) / TICK,
        joint_positions=rig.answer.position,
    )


def lowering(profile):
    rig = standing(profile, start=5.0)
    rig.monitor.report("backend", {"dead_man": "late"}, rig.now)
    return rig


@pytest.mark.parametrize("start", [0.0, 2_592_000.1], ids=["at boot", "after a month"])
@pytest.mark.parametrize("name", SILENCES)
def test_a_silence_is_braced_for_as_its_window_ends_and_lowered_for_if_it_lasts(go2, name, start):
    rig = standing(go2, start=start)
    SILENCES[name](rig, True)
    assert rig.until(lambda: rig.monitor.braced) == 0.08 + TICK
    assert (rig.monitor.mode, rig.monitor.fault) == (Mode.ARMED, None)
    assert rig.answer.kp == pytest.approx(each(22))
    assert rig.until_fault() == 0.4
    assert (rig.monitor.mode, rig.monitor.fault.name) == (Mode.LOWERING, name)
    assert (rig.answer.kp, rig.monitor.braced) == (pytest.approx(each(60)), False)


@pytest.mark.parametrize("name", SILENCES)
def test_a_short_gap_leaves_no_trace_but_its_count(go2, name):
    rig = standing(go2)
    SILENCES[name](rig, True)
    rig.run(0.46)
    SILENCES[name](rig, False)
    rig.run(0.32)
    assert (rig.monitor.mode, rig.monitor.fault, rig.hazards) == (Mode.ARMED, None, [])
    assert rig.answer.table()[:5] == pytest.approx(command().table()[:5])
    assert rig.monitor.gaps == 1


@pytest.mark.parametrize(("between", "gaps"), [(0.02, 3), (0.26, 7), (0.34, 9)])
def test_gaps_add_up_and_are_forgotten_at_half_the_pace(go2, between, gaps):
    """Each adds 0.2 s. Until the next, which is 0.06 s more than between, 0.04, 0.16 or 0.2 go."""
    rig = standing(go2)
    rig.run(1.0)
    while not rig.monitor.fault and rig.monitor.gaps < 9:
        rig.commands = False
        rig.run(0.26)
        rig.commands = True
        rig.run(between)
    assert rig.monitor.gaps == gaps


def test_each_arming_starts_with_no_gaps_behind_it(go2):
    rig = standing(go2)
    for _ in range(2):
        rig.commands = False
        rig.run(0.46)
        rig.monitor.stop()
        rig.commands = True
        rig.run(0.02)
        rig.monitor.arm(rig.now)
    assert rig.monitor.fault is None


@pytest.mark.parametrize(("paused", "mode"), [(0.48, Mode.ARMED), (0.49, Mode.LOWERING)])
def test_the_monitors_own_pause_counts_from_when_the_gap_began(go2, paused, mode):
    for late in ("state", "command"):
        rig = standing(go2)
        if late == "state":
            rig.monitor.observe(Reading(rig.stamp + 1, **rig.sensed), rig.now + paused)
        else:
            rig.monitor.receive(command(), rig.stamp + 1, rig.now + paused)
        assert (rig.monitor.mode, rig.monitor.answer().kp) == (mode, pytest.approx(each(60)))


def test_a_late_message_does_not_hide_the_gap_that_it_ends(go2):
    slow = Rig(go2, period=0.5)  # Its commands are not yet due.
    slow.monitor.observe(Reading(slow.stamp + 1, **slow.sensed), slow.now + 0.2)
    rig = standing(go2)
    rig.commands = False
    rig.run(0.08)
    rig.monitor.receive(command(), rig.stamp, rig.now + 0.004)
    assert (slow.monitor.gaps, rig.monitor.gaps) == (1, 1)


def test_a_silence_that_another_node_reports_is_ridden_out_no_longer(go2):
    rig = standing(go2)
    rig.monitor.report("policy", {"stale_image": "none comes"}, rig.now)
    assert rig.monitor.inputs.overdue(rig.now) == 0
    assert rig.until_fault() == 0.4 + TICK


def test_a_silence_says_how_long_it_has_lasted(go2):
    rig = standing(go2)
    rig.monitor.check(rig.now + 0.25)
    assert rig.monitor.hazards[0].cause == "no fresh joint state for 250 ms"


def test_the_longest_silence_is_the_one_that_counts(go2):
    rig = standing(go2)
    rig.commands = False
    rig.run(0.07)
    rig.monitor.check(rig.now + 0.42)
    assert rig.monitor.mode is Mode.LOWERING


def test_the_states_that_queued_up_in_a_pause_are_no_jump_and_no_frozen_sensor(go2):
    rig = standing(go2)
    rig.sense(joint_velocities=each(1), imu=imu(gyro=(0, 0.1, 0)))
    rig.run(0.04)
    for ticks in range(1, 81):
        stamp = rig.stamp + ticks * 5_000_000
        rig.monitor.observe(Reading(stamp, **rig.sensed), rig.now + 0.4)
    rig.monitor.receive(command(), stamp, rig.now + 0.4)
    assert (rig.monitor.mode, rig.hazards) == (Mode.ARMED, [])


def test_a_stale_command_is_never_acted_on(go2):
    rig = standing(go2)
    rig.commands = False
    rig.run(0.2)
    rig.monitor.receive(command(STAND + 1), rig.stamp - 81_000_000, rig.now)
    assert rig.monitor.limiter.command.position == pytest.approx(STAND)
    rig.monitor.receive(command(STAND + 0.001), rig.stamp - 80_000_000, rig.now)
    assert rig.monitor.limiter.command.position == pytest.approx(STAND + 0.001)


def test_a_gap_bars_arming_and_latches_nothing(go2):
    rig = Rig(go2, arm=False)
    rig.commands = False
    rig.run(1.0)
    with pytest.raises(Refusal, match=r"Cannot arm .*stale_command"):
        rig.monitor.arm(rig.now)
    assert (rig.monitor.mode, rig.monitor.gaps, rig.monitor.braced) == (Mode.DISARMED, 0, False)


def test_the_descent_ignores_the_policy_node_and_ends_in_the_fault_that_began_it(go2):
    rig = lowering(go2)
    rig.command, rig.passive = command(kp=0), True
    rig.monitor.sit(rig.now)
    rig.monitor.report("backend", {"driver_stalled": "too", "battery_empty": "and"}, rig.now)
    rig.run(1.0, follow(rig))
    assert rig.answer.position[CALF] == pytest.approx(-2.075)
    for service in (rig.monitor.reset, rig.monitor.arm, rig.monitor.recover):
        with pytest.raises(Refusal, match="The robot is lowering"):
            service(rig.now)
    assert rig.until(lambda: damps(rig.answer), before=follow(rig)) in (1.3, 1.3 + TICK)
    rig.tick()
    assert (rig.monitor.mode, rig.monitor.fault.name) == (Mode.FAULT, "dead_man")


def test_a_descent_cuts_sitting_short_and_is_not_timed_by_its_deadline(go2):
    rig = standing(go2)
    rig.monitor.sit(rig.now)
    rig.monitor.report("backend", {"dead_man": "late"}, rig.now)
    assert (rig.monitor.mode, rig.monitor.sitting) == (Mode.LOWERING, False)


def test_the_descent_keeps_to_the_torque_limit(go2):
    rig = lowering(go2)
    rig.run(1.5)
    assert rig.answer.torque(STAND, each(0))[CALF] == pytest.approx(-45.43)


def test_a_leg_that_jams_on_the_way_down_is_damped(go2):
    rig = lowering(go2)
    rig.until(lambda: damps(rig.answer), 2.2)
    assert rig.monitor.fault.name == "not_following"


@pytest.mark.parametrize(
    "cause",
    [
        lambda rig: rig.monitor.report("topic", {"estop": "pressed"}, rig.now),
        lambda rig: rig.monitor.stop(),
        lambda rig: rig.sense(imu=imu(rolled(60))) or rig.tick(),
    ],
    ids=["estop", "stop", "tilt"],
)
def test_a_stop_cuts_a_descent_short(go2, cause):
    rig = lowering(go2)
    rig.run(0.5)
    cause(rig)
    assert (rig.monitor.mode, damps(rig.monitor.answer())) == (Mode.FAULT, True)


def test_without_states_the_monitor_waits_for_the_backends_descent_and_no_longer(go2):
    rig = lowering(go2)
    rig.states = rig.commands = False
    assert rig.until(lambda: rig.monitor.mode is Mode.FAULT, 5) == 4 + TICK
    rig = standing(go2)
    rig.states = rig.commands = False
    rig.until_fault()
    assert rig.until(lambda: rig.monitor.mode is Mode.FAULT, 5) == 4


def test_no_gap_in_a_descent_makes_the_monitor_let_go_early(go2):
    rig = lowering(go2)
    rig.monitor.check(rig.now + 60)
    assert rig.monitor.mode is Mode.LOWERING
    rig = lowering(go2)
    for _ in range(3):
        rig.states = False
        rig.run(1.5)
        rig.stamp -= 10**9
        rig.states = True
        rig.tick()
    assert rig.monitor.mode is Mode.LOWERING


@pytest.mark.parametrize(("calf", "speed"), [(-2.72, -14), (-2.66, -2)])
def test_a_passive_robot_is_answered_with_damping_alone_however_it_is_braked(go2, calf, speed):
    rig = Rig(go2, joint_positions=but(STAND, CALF, calf), joint_velocities=each(speed))
    rig.command = command(kp=0, kd=0.1, limit=9)
    rig.run(0.02)
    assert damps(rig.answer) and rig.monitor.limiter.clamps["position"]


def test_an_arm_does_not_leap_to_where_a_paused_monitor_has_got(so101):
    rig = ArmRig(so101)
    rig.run(0.05)
    answer, rig.monitor = rig.answer, None
    rig.run(0.2)
    sent = []
    for _ in range(120):
        rig.tick()
        further = replace(answer, position=moved(POSE, ELBOW, 0.1))
        rig.gate.offer(further, rig.token, rig.stamp, rig.now)
        sent.append(rig.gate.command(rig.now).position[ELBOW] - POSE[ELBOW])
    assert [sent[k] for k in (0, 25, 100, 119)] == pytest.approx([0, 0.025, 0.1, 0.1])


def test_nor_does_it_step_after_a_gap_if_the_monitor_holds_another_target(so101):
    rig = ArmRig(so101)
    other = replace(rig.answer, position=moved(POSE, ELBOW, 0.03))
    rig.monitor = None
    for _ in range(2):
        rig.tick()
        assert rig.gate.offer(other, rig.token, rig.stamp, rig.now)
        assert rig.gate.command(rig.now).position == pytest.approx(POSE)
        rig.run(0.2)


def test_a_robot_can_be_armed_again_after_a_descent(go2):
    rig = lowering(go2)
    rig.monitor.report("backend", {}, rig.now)
    rig.run(2.4, follow(rig))
    rig.sense(joint_positions=STAND, joint_velocities=each(0))
    rig.monitor.reset(rig.now)
    rig.monitor.arm(rig.now)
    rig.run(1.5)
    assert (rig.monitor.mode, rig.answer.kp) == (Mode.ARMED, pytest.approx(each(20)))
    rig.monitor.report("backend", {"dead_man": "again"}, rig.now)
    assert rig.until(lambda: damps(rig.answer), 3, follow(rig)) in (2.3, 2.305)


def test_a_limp_robot_has_no_descent_to_wait_for(go2):
    rig = Rig(go2)
    rig.monitor.report("backend", {"dead_man": "late"}, rig.now)
    assert rig.monitor.mode is Mode.FAULT


def test_an_arm_keeps_its_target_through_a_gap_and_holds_if_it_lasts(so101):
    rig = ArmRig(so101, cameras=[""], arm=False)
    rig.monitor.see_image(rig.stamp, rig.now)
    rig.arm()
    rig.command = ask(moved(POSE, ELBOW, 0.3))
    rig.run(0.31)
    kept = rig.answer.position
    rig.run(0.3)
    assert np.array_equal(rig.answer.position, kept) and kept[ELBOW] > POSE[ELBOW]
    assert rig.until_fault() == 0.1
    assert (rig.monitor.mode, rig.monitor.fault.name) == (Mode.FAULT, "stale_image")


def test_states_at_half_their_rate_are_a_hazard_within_a_second_and_until_they_mend(go2):
    rig = Rig(go2, arm=False)

    def alternate():
        rig.states = not rig.states

    assert rig.until(lambda: rig.hazards, before=alternate) == 1.01
    assert str(rig.monitor.hazards[0]) == (
        "slow_state: states come at 100 Hz, and the profile's state_rate is 200"
    )
    rig.states = True
    rig.monitor.inputs.excused = ("slow_state",)
    assert rig.monitor.inputs.hazards(rig.now) == []
    rig.monitor.inputs.excused = ()
    assert rig.until(lambda: not rig.hazards) == 1.005


def test_sensors_that_disagree_bar_arming(go2):
    rig = Rig(go2, arm=False, imu=imu(force=(0, 0, 1)))
    rig.run(0.5)
    with pytest.raises(Refusal, match=r"sensor_mismatch: .* in g, not m/s²"):
        rig.monitor.arm(rig.now)


def test_the_sensors_of_an_emulator_that_falls_behind_are_not_blamed(go2):
    rig = Rig(go2, arm=False)
    for step in range(1, 90):
        q, dq = STAND + 0.004 * step, each(2 + 1e-3 * step)  # 2 ms of physics in 10 of stamps
        rig.monitor.observe(Reading(rig.stamp + step * 10**7, q, dq, imu()), rig.now + step / 100)
    assert "sensor_mismatch" not in rig.hazards


def test_a_robot_may_hang_until_its_policy_runs(go2):
    rig = Rig(go2, joint_efforts=each(0))
    assert rig.until_fault(1.0) is None
    rig.monitor.inputs.walking = True
    assert rig.until_fault() == TICK
    assert (rig.monitor.mode, rig.monitor.fault.name) == (Mode.LOWERING, "airborne")
