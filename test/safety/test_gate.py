"""The token and the dead-man, on the backend's side."""

import numpy as np
import pytest

from safety_rig import CALF, EPOCH, STAND, Rig, command, damps, each, imu, rolled
from sim2real.robot.state import Reading
from sim2real.safety.gate import Gate
from sim2real.safety.limits import Limits

MS = 1_000_000


@pytest.fixture
def gate(go2):
    gate = Gate(go2, Limits.of(go2).at_power(0.5))
    gate.observe(Reading(EPOCH, STAND, each(0)))
    return gate


def test_a_gate_that_was_never_opened_damps_and_reports_nothing(go2):
    gate = Gate(go2, Limits.of(go2))
    assert not gate.offer(command(), "", 0, 0.0)
    assert damps(gate.command(0.0))
    assert (gate.dropped, gate.hazards(0.0), gate.hazards(99.0)) == (0, {}, {})


def test_no_command_passes_before_the_first_state(go2):
    gate = Gate(go2, Limits.of(go2))
    assert not gate.offer(command(), gate.open(0.0), 0, 0.0)


def test_a_command_with_the_token_passes_but_not_above_the_backends_own_limit(gate):
    assert gate.offer(command(limit=15), gate.open(10.0), EPOCH, 10.0)
    passed = gate.command(10.0)
    assert np.array_equal(passed.table()[:5], command().table()[:5])
    assert passed.limit[:3] == pytest.approx([11.85, 11.85, 15])


def test_each_token_is_new_and_voids_the_last_with_its_command(gate):
    old = gate.open(10.0)
    gate.offer(command(), old, EPOCH, 10.0)
    new = gate.open(10.0)
    assert len(new) == 16
    assert not gate.offer(command(), old, EPOCH, 10.0)
    assert damps(gate.command(10.0))
    assert gate.dropped == 1


def test_closing_damps_and_voids_the_token_without_a_hazard(gate):
    token = gate.open(10.0)
    gate.offer(command(), token, EPOCH, 10.0)
    gate.close()
    assert not gate.offer(command(), token, EPOCH, 10.0)
    assert damps(gate.command(10.0))
    assert gate.hazards(12.0) == {}


@pytest.mark.parametrize(("age", "taken"), [(-1, False), (80 * MS, True), (81 * MS, False)])
def test_a_command_must_answer_a_recent_state(gate, age, taken):
    assert gate.offer(command(), gate.open(10.0), EPOCH - age, 10.0) is taken
    assert gate.dropped == (not taken)


def test_a_state_may_be_answered_twice_but_an_older_one_not_again(gate):
    token = gate.open(10.0)
    stamps = [EPOCH - MS, EPOCH - MS, EPOCH - MS - 1]
    assert [gate.offer(command(), token, stamp, 10.0) for stamp in stamps] == [True, True, False]


def test_a_robot_whose_clock_started_again_can_be_armed_again(gate):
    gate.offer(command(), gate.open(10.0), EPOCH, 10.0)
    gate.observe(Reading(5 * MS, STAND, each(0)))
    assert gate.offer(command(), gate.open(20.0), 5 * MS, 20.0)


def test_refused_commands_neither_pass_nor_feed_the_dead_man(gate):
    token = gate.open(10.0)
    gate.offer(command(), token, EPOCH, 10.0)
    assert not gate.offer(command(kp=np.nan), token, EPOCH, 10.05)
    assert not gate.offer(command(kp=99), "bag", EPOCH, 10.05)
    assert gate.command(10.08).kp == pytest.approx(each(20))
    assert gate.command(10.09).kp == pytest.approx(each(24))
    assert gate.dropped == 2


def standing(gate):
    token = gate.open(10.0)
    gate.offer(command(), token, EPOCH, 10.0)
    return token


def run(gate, start, end):
    return [gate.command(now) for now in np.arange(start, end + 1e-6, 0.01)][-1]


def test_without_commands_it_braces_then_lowers_and_says_so_until_the_robot_is_down(gate):
    token = standing(gate)
    assert (gate.command(10.48).kp, gate.hazards(10.48)) == (pytest.approx(each(60)), {})
    assert not gate.lowering
    assert list(gate.hazards(10.49)) == ["dead_man"]
    assert run(gate, 10.5, 11.49).position[CALF] == pytest.approx(-2.075)
    gate.observe(Reading(EPOCH + MS, STAND, each(0)))
    assert not gate.offer(command(), token, EPOCH + MS, 11.49)
    assert gate.lowering
    assert run(gate, 11.5, 12.8).kd == pytest.approx(each(3))
    assert not gate.lowering
    assert [list(gate.hazards(now)) for now in (13.28, 13.31)] == [["dead_man"], []]


def test_after_a_gap_only_the_answer_to_a_new_state_takes_over_and_gradually(gate):
    token = standing(gate)
    assert not gate.offer(command(), token, EPOCH, 10.27)
    gate.observe(Reading(EPOCH + 1, STAND, each(0)))
    assert gate.offer(command(kp=30), token, EPOCH + 1, 10.28)
    assert gate.command(10.33).kp == pytest.approx(each(52.5))


@pytest.mark.parametrize("now", [10.2, 11.0], ids=["braced", "lowering"])
def test_the_monitors_stop_is_never_too_late_and_no_other_command_is_one(gate, now):
    token = standing(gate)
    for stray in ((command(kp=0), "bag"), (command(kp=0, kd=-1), token), (command(kp=1), token)):
        gate.offer(*stray, EPOCH - 999 * MS, now)
        assert gate.command(now).kp == pytest.approx(each(60))
    gate.offer(command(kp=0, kd=99), token, EPOCH - 999 * MS, now)
    assert damps(gate.command(now)) and gate.command(now).kd == pytest.approx(each(3))


def test_an_old_limp_command_does_not_drop_a_robot_that_gets_fresh_ones(gate):
    token = gate.open(10.0)
    assert not gate.offer(command(kp=0), token, EPOCH - 99 * MS, 10.0)
    gate.offer(command(), token, EPOCH, 10.0)
    gate.offer(command(kp=0), token, EPOCH - 99 * MS, 10.0)
    assert gate.command(10.0).kp == pytest.approx(each(20))


@pytest.mark.parametrize("when", [10.0, 11.0], ids=["before the gap", "on the way down"])
def test_a_fallen_robot_is_not_held_stiff_without_the_monitor(gate, when):
    standing(gate)
    gate.command(when)
    gate.observe(Reading(EPOCH, STAND, each(0), imu(rolled(51))))
    gate.observe(Reading(EPOCH, STAND, each(0), imu(gyro=(np.nan, 0, 0))))
    assert gate.command(10.08 if when == 10 else when).kp.any() == (when == 10)
    assert damps(gate.command(when + 0.09))
    assert list(gate.hazards(when + 0.09)) == ["dead_man"]


def test_it_follows_the_tilt_of_an_imu_without_fusion(gate):
    """50° at 4 rad/s is 10.9 steps of 20 ms, and the accelerometer, here level, takes 5% off."""
    for states, fallen in ((12, False), (13, True)):
        for step in range(states):
            sample = imu(None, (4, 0, 0))
            gate.observe(Reading(EPOCH + (1000 * states + 20 * step) * MS, STAND, each(0), sample))
        gate.offer(command(), gate.open(10.0), EPOCH + (1020 * states - 20) * MS, 10.0)
        assert damps(gate.command(10.1)) == fallen


def test_an_estop_damps_at_once_and_is_passed_on_for_half_a_second(gate):
    token = standing(gate)
    gate.estop("a button", 10.0)
    assert not gate.offer(command(), token, EPOCH, 10.0)
    assert damps(gate.command(10.0))
    assert (gate.hazards(10.5), gate.hazards(10.51)) == ({"estop": "a button"}, {})


def test_an_unused_token_lapses_after_a_second(gate):
    gate.open(10.0)
    assert (gate.hazards(11.0), list(gate.hazards(11.01))) == ({}, ["dead_man"])


def test_damping_is_bounded_by_the_last_believable_speed(gate):
    gate.observe(Reading(EPOCH, STAND, each(10)))
    gate.observe(Reading(EPOCH, STAND, each(np.nan)))
    assert gate.command(0.0).kd[:3] == pytest.approx([1.185, 1.185, 2.2715])


def test_the_dead_man_says_what_the_robot_does(gate):
    gate.open(0)
    assert gate.hazards(1.1)["dead_man"].endswith("lowers the robot")


@pytest.mark.parametrize(
    ("sensed", "limp"),
    [
        ({}, False),
        ({"imu": imu(rolled(60))}, True),
        ({"joint_velocities": each(np.nan)}, False),
    ],
)
def test_a_gate_that_takes_the_monitors_verdict_acts_as_one_that_judges(go2, sensed, limp):
    rig, gates = Rig(go2, arm=False), [Gate(go2, Limits.of(go2)) for _ in range(2)]
    rig.sense(**sensed)
    rig.tick()
    reading, inputs = Reading(rig.stamp, **rig.sensed), rig.monitor.inputs
    gates[0].observe(reading)
    gates[1].take_judged(reading, inputs.believed, inputs.fallen)
    assert np.array_equal(*(gate.command(0.0).table() for gate in gates))
    for gate in gates:
        assert gate.offer(command(), gate.open(0.0), rig.stamp, 0.0)
        assert damps(gate.command(0.1)) == limp
