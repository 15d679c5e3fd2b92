"""Modes, and what latches."""

import numpy as np
import pytest

from safety_rig import STAND, TICK, Rig, but, command, damps, each, imu, rolled
from sim2real.errors import NotReady, Refusal
from sim2real.robot.state import Reading
from sim2real.safety.hazards import Hazard
from sim2real.safety.limits import Limits
from sim2real.safety.monitor import Mode, Monitor
from sim2real.safety.parts import guard_for

ESTOP = {"estop": "pressed"}


def test_a_new_monitor_is_disarmed_and_cannot_be_armed_blind(go2):
    monitor = Monitor(go2, guard_for(go2, Limits.of(go2)), 0.02)
    assert (monitor.mode, monitor.fault, monitor.sitting) == (Mode.DISARMED, None, False)
    assert [hazard.name for hazard in monitor.hazards] == [
        "stale_state",
        "stale_imu",
        "stale_command",
    ]
    assert damps(monitor.answer())
    with pytest.raises(Refusal, match=r"Cannot arm .*no fresh joint state yet"):
        monitor.arm(0.0)


def test_commands_reach_the_motors_only_while_armed(go2):
    rig = Rig(go2, arm=False)
    rig.run(0.04)
    assert damps(rig.answer)
    rig.monitor.arm(rig.now)
    assert damps(rig.monitor.answer()), "a command from before the arming was used"
    rig.run(0.02)
    assert rig.answer.kp == pytest.approx(each(20))
    rig.monitor.stop()
    assert (rig.monitor.mode, damps(rig.monitor.answer())) == (Mode.DISARMED, True)
    rig.monitor.arm(rig.now)
    assert damps(rig.monitor.answer()), "a command from the last arming was used"


def test_a_disarmed_robot_is_not_expected_to_follow(go2):
    rig = Rig(go2, arm=False)
    rig.command = command(STAND + 2)
    rig.run(1.5)
    assert rig.hazards == []


def test_only_armed_states_are_counted(go2):
    rig = Rig(go2)
    rig.run(0.02)
    rig.monitor.stop()
    rig.run(0.02)
    assert rig.monitor.limiter.states == 4


def test_arming_looks_at_the_present_and_not_at_the_last_check(go2):
    rig = Rig(go2, arm=False)
    with pytest.raises(Refusal, match="stale_state"):
        rig.monitor.arm(rig.now + 0.1)


def test_an_armed_robot_can_be_neither_armed_nor_reset(go2):
    rig = Rig(go2)
    with pytest.raises(Refusal, match="armed already"):
        rig.monitor.arm(rig.now)
    with pytest.raises(Refusal, match="no fault to reset"):
        rig.monitor.reset(rig.now)
    assert rig.monitor.mode is Mode.ARMED


def test_a_fault_outlives_its_cause_and_a_stop_until_it_is_reset(go2):
    rig = Rig(go2)
    rig.sense(imu=imu(rolled(180)))
    rig.tick()
    rig.sense(imu=imu())
    rig.run(0.04)
    rig.monitor.stop()
    rig.monitor.sit(rig.now)
    assert (rig.monitor.mode, rig.hazards, rig.monitor.sitting) == (Mode.FAULT, [], False)
    assert damps(rig.answer)
    with pytest.raises(Refusal, match=r"latched \(tilt: the base leans 180°"):
        rig.monitor.arm(rig.now)
    rig.monitor.reset(rig.now)
    rig.run(0.04)
    assert (rig.monitor.mode, rig.monitor.fault, damps(rig.answer)) == (Mode.DISARMED, None, True)


def test_a_fault_keeps_its_first_cause_and_any_other_bars_the_reset(go2):
    rig = Rig(go2)
    rig.sense(imu=imu(rolled(90)))
    rig.tick()
    rig.sense(imu=imu())
    rig.monitor.report("topic", ESTOP, rig.now)
    rig.tick()
    with pytest.raises(Refusal, match=r"Cannot reset .*estop"):
        rig.monitor.reset(rig.now)
    assert rig.monitor.fault.name == "tilt"
    rig.monitor.report("topic", {}, rig.now)
    with pytest.raises(Refusal, match="stale_state"):
        rig.monitor.reset(rig.now + 0.1)


def test_a_passing_hazard_bars_the_reset_for_half_a_second(go2):
    rig = Rig(go2, start=7.0)
    rig.monitor.note(Hazard("malformed_command", "a row is missing"), rig.now)
    assert rig.monitor.mode is Mode.FAULT
    assert rig.until(lambda: not rig.hazards) == 0.5 + TICK


@pytest.mark.parametrize("armed", [True, False])
def test_an_estop_latches_in_any_mode_and_its_release_clears_nothing(go2, armed):
    rig = Rig(go2, arm=armed)
    rig.monitor.report("topic", ESTOP, rig.now)
    assert (rig.monitor.mode, damps(rig.monitor.answer())) == (Mode.FAULT, True)
    rig.monitor.report("topic", {}, rig.now)
    assert (rig.monitor.mode, rig.hazards) == (Mode.FAULT, [])


def test_one_source_cannot_release_anothers_estop(go2):
    rig = Rig(go2)
    rig.monitor.report("backend", ESTOP, rig.now)
    rig.monitor.report("topic", {}, rig.now)
    with pytest.raises(Refusal, match="estop"):
        rig.monitor.reset(rig.now)


@pytest.mark.parametrize("sensed", [{"imu": imu(rolled(90))}, {"battery": 0.05}])
def test_other_hazards_bar_arming_but_latch_nothing_while_disarmed(go2, sensed):
    rig = Rig(go2, arm=False, **sensed)
    with pytest.raises(Refusal, match="Cannot arm"):
        rig.monitor.arm(rig.now)
    rig.monitor.reset(rig.now)
    assert (rig.monitor.mode, rig.monitor.fault) == (Mode.DISARMED, None)


def test_a_warning_bars_neither_reset_nor_arming(go2):
    rig = Rig(go2, battery=0.15)
    rig.monitor.report("service", ESTOP, rig.now)
    rig.monitor.report("service", {}, rig.now)
    rig.monitor.reset(rig.now)
    rig.monitor.arm(rig.now)
    assert (rig.monitor.mode, rig.hazards) == (Mode.ARMED, ["battery_low"])


def test_sitting_ends_disarmed_once_the_policy_node_is_passive(go2):
    rig = Rig(go2)
    rig.passive = True
    rig.run(0.02)
    assert rig.monitor.mode is Mode.ARMED
    rig.passive = False
    rig.monitor.sit(rig.now)
    rig.run(0.02)
    rig.monitor.receive(command(), rig.stamp + 1, rig.now)
    assert (rig.monitor.mode, rig.monitor.sitting) == (Mode.ARMED, True)
    rig.passive = True
    rig.run(0.02)
    assert (rig.monitor.mode, rig.monitor.sitting) == (Mode.DISARMED, False)


def test_a_robot_that_does_not_sit_is_lowered_at_the_deadline_though_the_cause_went(go2):
    rig = Rig(go2, start=3.0)
    rig.sense(battery=0.1)
    rig.tick()
    rig.sense(battery=0.5, motor_temperatures=each(86))
    assert rig.until(lambda: not rig.monitor.sitting, 6) == 5 + TICK
    assert (rig.monitor.mode, rig.monitor.fault.name) == (Mode.LOWERING, "battery_empty")


def test_a_grave_hazard_cuts_sitting_short(go2):
    rig = Rig(go2)
    rig.sense(battery=0.1)
    rig.tick()
    rig.monitor.report("topic", ESTOP, rig.now)
    assert (rig.monitor.mode, rig.monitor.sitting) == (Mode.FAULT, False)
    assert rig.monitor.fault.name == "estop"


def test_a_bad_message_latches_before_the_call_returns(go2):
    rig = Rig(go2)
    rig.monitor.receive(command(np.nan), rig.stamp + 1, rig.now)
    assert rig.monitor.mode is Mode.FAULT
    rig = Rig(go2)
    rig.monitor.observe(Reading(rig.stamp + 1, each(np.nan), each(0)), rig.now)
    assert rig.monitor.mode is Mode.FAULT


def test_each_arming_starts_slowly_from_where_the_robot_then_is(go2):
    rig = Rig(go2)
    rig.run(1.1)
    rig.monitor.stop()
    rig.sense(joint_positions=STAND - 0.5)
    rig.run(0.02)
    rig.monitor.arm(rig.now)
    rig.run(0.02)
    assert rig.answer.position == pytest.approx(STAND - 0.5 + 3 * 0.02)


def test_a_jam_is_timed_afresh_at_each_arming(go2):
    rig = Rig(go2)
    rig.command = command(STAND + 1.3)
    rig.run(0.7)
    rig.monitor.stop()
    rig.monitor.arm(rig.now)
    rig.monitor.receive(rig.command, rig.stamp + 1, rig.now)
    assert rig.until_fault() == pytest.approx(0.24 + 0.5, abs=0.015)


@pytest.mark.parametrize(("apart", "step"), [(0.001, 0.003), (0.02, 0.06), (0.07, 0.06)])
def test_neither_a_burst_nor_a_pause_raises_the_target_rate(go2, apart, step):
    rig = Rig(go2)
    rig.monitor.receive(command(but(STAND, 0, 1)), rig.stamp + round(apart * 1e9), rig.now)
    assert rig.monitor.answer().position[0] == pytest.approx(step)


def test_the_first_state_cools_no_motor_that_an_earlier_run_left_warm(go2):
    monitor = Monitor(go2, guard_for(go2, Limits.of(go2)), 0.02)
    monitor.inputs.heat.temperatures = each(70)
    monitor.observe(Reading(1, STAND, each(0)), 1000.0)
    assert monitor.inputs.heat.temperatures == pytest.approx(each(70))


@pytest.mark.parametrize(
    ("sensed", "reported", "passes"),
    [
        ({"imu": None}, {}, True),
        ({"imu": imu(None, force=(0, 0, 0)), "battery": 0.15}, {}, True),
        ({}, {"no_controller": "it is still loading"}, True),
        ({"imu": imu(rolled(180))}, {}, False),
        ({"imu": None, "battery": 0.05}, {}, False),
        ({"joint_positions": each(np.nan)}, {}, False),
        ({}, {"of_a_new_driver": "a loose plug"}, False),
    ],
)
def test_only_a_graph_that_is_coming_up_is_worth_asking_again(go2, sensed, reported, passes):
    rig = Rig(go2, arm=False, **sensed)
    rig.monitor.report("backend", reported, rig.now)
    with pytest.raises(Refusal) as refusal:
        rig.monitor.arm(rig.now)
    assert isinstance(refusal.value, NotReady) is passes
    assert str(refusal.value).startswith("not_ready: Cannot arm") is passes
