"""Getting up after a fall: who may start it, its limits, and each way in which it ends."""

import numpy as np
import pytest

from safety_rig import CALF, HIP, STAND, TICK, Rig, but, command, damps, each, imu, rolled
from sim2real.errors import Refusal
from sim2real.safety.hazards import Hazard
from sim2real.safety.limits import Limits
from sim2real.safety.monitor import Mode

ESTOP = {"estop": "pressed"}


def fallen(profile, arm=True):
    """At rest on its back. Armed before it fell, it has a tilt latched."""
    rig = Rig(profile, arm=arm, start=50.0)
    rig.passive = True
    rig.sense(imu=imu(rolled(180)))
    rig.run(1.02)
    return rig


def getting_up(profile):
    rig = fallen(profile)
    rig.monitor.recover(rig.now)
    rig.passive = False
    return rig


def press_and_release(rig):
    rig.monitor.report("topic", ESTOP, rig.now)
    rig.monitor.report("topic", {}, rig.now)


@pytest.mark.parametrize(("armed", "mode"), [(True, Mode.FAULT), (False, Mode.DISARMED)])
def test_a_fallen_robot_gets_up_only_when_asked(go2, armed, mode):
    rig = fallen(go2, armed)
    assert (rig.monitor.mode, damps(rig.answer)) == (mode, True)
    rig.monitor.recover(rig.now)
    rig.run(0.04)  # The policy node has yet to hear of it.
    rig.passive = False
    rig.run(0.04)
    assert (rig.monitor.mode, rig.monitor.fault, rig.hazards) == (Mode.RECOVERING, None, ["tilt"])
    assert rig.answer.kp == pytest.approx(each(20))


def test_a_recovery_has_less_torque_and_speed_and_the_next_arming_has_all_again(go2):
    rig = getting_up(go2)
    rig.run(1.1)
    rig.command = command(but(STAND, HIP, -0.6), kp=50)
    rig.run(0.02)
    assert rig.answer.limit[[HIP, CALF]] == pytest.approx([0.6 * 23.7, 0.6 * 45.43])
    assert rig.answer.torque(STAND, each(0))[HIP] == pytest.approx(-0.6 * 23.7)
    rig.sense(joint_velocities=but(0, HIP, -8))
    rig.tick()
    assert rig.answer.torque(STAND, but(0, HIP, -8))[HIP] == pytest.approx(0)
    rig.monitor.stop()
    rig.sense(imu=imu(), joint_velocities=each(0))
    rig.tick()
    rig.monitor.arm(rig.now)
    rig.run(0.02)
    assert rig.answer.limit[HIP] == 23.7


@pytest.mark.parametrize(("power", "share"), [(1, 0.6), (0.7, 0.6), (0.5, 0.5)])
def test_a_recovery_loosens_no_tighter_limit(go2, power, share):
    limits = Limits.of(go2).tightened(speed=but(99, HIP, 3)).at_power(power).for_recovery(go2)
    assert limits.torque == pytest.approx(share * go2.allowed.torque)
    assert limits.speed == pytest.approx(but(8, HIP, 3))


def test_it_starts_slowly(go2):
    rig = getting_up(go2)
    rig.command = command(STAND + 0.5)
    rig.run(0.02)
    assert rig.answer.position == pytest.approx(STAND + 3 * 0.02)


@pytest.mark.parametrize(
    ("sensed", "rests"),
    [
        ({"joint_velocities": but(0, CALF, -2.01)}, False),
        ({"joint_velocities": but(0, CALF, -2)}, True),
        ({"imu": imu(rolled(180), gyro=(0, -0.31, 0))}, False),
        ({"imu": imu(rolled(180), gyro=(0, -0.3, 0))}, True),
    ],
)
def test_a_robot_that_moved_must_rest_for_a_second_first(go2, sensed, rests):
    rig = fallen(go2)
    still = dict(rig.sensed)
    rig.sense(**sensed)
    rig.tick()
    rig.sense(**still)
    if not rests:
        rig.run(1 + TICK)
        with pytest.raises(Refusal, match="at rest for 1 s"):
            rig.monitor.recover(rig.now)
        rig.tick()
    rig.monitor.recover(rig.now)
    assert rig.monitor.mode is Mode.RECOVERING


@pytest.mark.parametrize(
    ("sensed", "words"),
    [
        ({"battery": 0.05}, "battery_empty"),
        ({"imu": None}, "stale_imu"),
        ({"imu": imu(None, force=(0, 0, 0))}, "does not feel gravity"),
    ],
)
def test_any_other_hazard_bars_it(go2, sensed, words):
    rig = fallen(go2)
    rig.sense(**sensed)
    rig.run(2)
    with pytest.raises(Refusal, match=f"Cannot recover .*{words}"):
        rig.monitor.recover(rig.now)
    assert rig.monitor.mode is Mode.FAULT


def test_time_without_states_is_no_rest(go2):
    rig = fallen(go2)
    rig.states = False
    rig.run(0.1)
    rig.states = True
    rig.run(0.9)
    with pytest.raises(Refusal, match="at rest"):
        rig.monitor.recover(rig.now)


def test_a_warning_neither_bars_nor_ends_it(go2):
    rig = fallen(go2)
    rig.sense(battery=0.15)
    rig.tick()
    rig.monitor.recover(rig.now)
    rig.run(0.04)
    assert rig.monitor.mode is Mode.RECOVERING


@pytest.mark.parametrize("first", ["estop", "tilt", "dead_man"])
def test_it_clears_no_fault_but_a_tilt_and_a_reset_clears_the_others(go2, first):
    rig = Rig(go2)
    if first != "tilt":
        rig.monitor.note(Hazard(first, "it happened"), rig.now)
    rig.sense(imu=imu(rolled(180)))
    rig.run(1.1)
    if first == "tilt":
        press_and_release(rig)
    with pytest.raises(Refusal, match=r"latched \((estop|dead_man).*safety/reset"):
        rig.monitor.recover(rig.now)
    with pytest.raises(Refusal, match=r"Cannot reset .*leans 180°.*safety/recover"):
        rig.monitor.reset(rig.now)
    assert (rig.monitor.mode, rig.monitor.fault.name) == (Mode.FAULT, "tilt")
    rig.monitor.recover(rig.now)
    assert rig.monitor.mode is Mode.RECOVERING


def test_one_mode_at_a_time(go2):
    rig = getting_up(go2)
    for call in (rig.monitor.arm, rig.monitor.recover, rig.monitor.reset):
        with pytest.raises(Refusal, match="is recovering"):
            call(rig.now)
    rig = Rig(go2)
    rig.run(1.1)
    with pytest.raises(Refusal, match="armed already"):
        rig.monitor.recover(rig.now)


def test_upright_for_a_second_it_sits_and_is_disarmed(go2):
    rig = getting_up(go2)
    rig.monitor.inputs.excused = ("sensor_mismatch",)  # This base turns without its gyro.
    for degrees, seconds in ((25.1, 1.1), (24.9, 0.9), (26, TICK)):
        rig.sense(imu=imu(rolled(degrees)))
        rig.run(seconds)
    rig.sense(imu=imu(rolled(24.9)))
    assert rig.until(lambda: rig.monitor.sitting) == 1 + 2 * TICK
    rig.monitor.sit(rig.now)
    rig.run(0.04)
    assert (rig.monitor.mode, rig.answer.limit[HIP]) == (Mode.RECOVERING, 0.6 * 23.7)
    rig.passive = True
    rig.run(0.02)
    assert (rig.monitor.mode, rig.monitor.fault, damps(rig.answer)) == (Mode.DISARMED, None, True)
    rig.passive = False
    with pytest.raises(Refusal, match="is upright"):
        rig.monitor.recover(rig.now)
    rig.sense(imu=imu(rolled(25.1)))
    rig.tick()
    rig.monitor.recover(rig.now)
    rig.sense(imu=imu())
    assert rig.until(lambda: rig.monitor.sitting) == 1 + 2 * TICK, "the last one's second counted"


def test_once_it_sits_a_tilt_is_a_fault_again_and_the_sit_has_its_own_deadline(go2):
    for tips in (True, False):
        rig = getting_up(go2)
        rig.run(8.5)
        rig.sense(imu=imu())
        rig.until(lambda rig=rig: rig.monitor.sitting)
        rig.sense(imu=imu(rolled(60 * tips)))
        took = rig.until(lambda rig=rig: not rig.monitor.mode.driven, 6)
        assert (took, rig.monitor.mode) == ((TICK, Mode.FAULT) if tips else (5.005, Mode.LOWERING))


@pytest.mark.parametrize("name", ["stale_command", "dead_man"])
def test_a_robot_that_is_getting_up_is_neither_braced_nor_lowered(go2, name):
    rig = getting_up(go2)
    rig.run(0.04)
    rig.monitor.report("elsewhere", {name: "a cause"}, rig.now)
    assert (rig.monitor.mode, rig.monitor.fault.name) == (Mode.FAULT, name)


def test_it_ends_in_a_fault_at_the_time_limit_and_the_next_try_needs_a_reset(go2):
    rig = getting_up(go2)
    assert rig.until_fault(11) == 10 + TICK
    assert (rig.monitor.fault.name, damps(rig.answer)) == ("recovery_timeout", True)
    with pytest.raises(Refusal, match="recovery_timeout"):
        rig.monitor.recover(rig.now)


@pytest.mark.parametrize(
    ("happen", "name"),
    [
        (press_and_release, "estop"),
        (lambda rig: rig.sense(battery=0.05), "battery_empty"),
        (lambda rig: rig.sense(joint_positions=each(np.nan)), "non_finite_state"),
        (lambda rig: setattr(rig, "commands", False), "stale_command"),
        (lambda rig: setattr(rig, "command", command(but(STAND, CALF, -3))), "not_following"),
        (lambda rig: rig.sense(imu=imu(None, force=(0, 0, 0))), "tilt"),
    ],
)
def test_any_other_hazard_ends_it_in_the_safe_state_without_a_sit(go2, happen, name):
    rig = getting_up(go2)
    rig.run(0.04)
    happen(rig)
    rig.until_fault()
    assert (rig.monitor.mode, rig.monitor.fault.name) == (Mode.FAULT, name)
    assert damps(rig.answer)


@pytest.mark.parametrize(
    "call_off",
    [
        lambda rig: rig.monitor.stop(),
        lambda rig: rig.monitor.sit(rig.now),
        lambda rig: setattr(rig, "passive", True),
    ],
)
def test_an_operator_can_call_it_off_and_try_again(go2, call_off):
    rig = getting_up(go2)
    rig.run(0.04)
    call_off(rig)
    rig.run(0.02)
    assert (rig.monitor.mode, damps(rig.answer)) == (Mode.DISARMED, True)
    with pytest.raises(Refusal, match=r"Cannot arm .*tilt"):
        rig.monitor.arm(rig.now)
    rig.passive = True
    rig.monitor.recover(rig.now)
    rig.run(0.04)
    assert rig.monitor.mode is Mode.RECOVERING


def test_an_armed_robot_that_goes_passive_stays_armed(go2):
    rig = Rig(go2)
    rig.run(0.04)
    rig.passive = True
    rig.run(0.04)
    assert rig.monitor.mode is Mode.ARMED
