"""A biped has no pose that holds, and no gentle way down."""

from dataclasses import replace

import numpy as np
import pytest

from safety_rig import EPOCH, TICK, Rig, command, damps, each, imu, rolled
from sim2real.bench.fuzz.cases import fuzz
from sim2real.robot.state import Reading
from sim2real.safety.airborne import AirborneWatch
from sim2real.safety.gate import Gate
from sim2real.safety.hazards import Hazard
from sim2real.safety.inputs import Inputs
from sim2real.safety.limits import Limits
from sim2real.safety.monitor import Mode

STRIDE = np.tile([0.1, 0.9, -1.4], 4)


@pytest.fixture
def biped(go2):
    """The monitor goes by the lifecycle alone, so the rig's twelve joints will do."""
    return replace(go2, keys=go2.keys.model_copy(update={"lifecycle": "gantry"}))


@pytest.fixture
def rig(biped):
    rig = Rig(biped)
    rig.command = command(STRIDE)
    rig.run(1.2)
    return rig


def keeps_the_stride(answer):
    return np.allclose(answer.position, STRIDE) and (answer.kp == 20).all()


def test_it_keeps_its_last_command_through_a_gap_and_then_takes_a_fresh_one_at_once(rig):
    rig.commands = False
    assert rig.until(lambda: not keeps_the_stride(rig.answer), 0.4) is None
    assert rig.monitor.braced
    rig.commands, rig.command = True, command(STRIDE + 0.05)
    rig.run(0.02)
    assert rig.answer.position == pytest.approx(STRIDE + 0.05) and rig.monitor.mode is Mode.ARMED


def test_a_longer_gap_ends_in_damping_with_no_descent(rig):
    rig.commands = False
    seconds = rig.until(lambda: not keeps_the_stride(rig.answer))
    assert seconds == pytest.approx(0.02 + 0.06 + 0.4, abs=1.1 * TICK)
    assert damps(rig.answer) and rig.monitor.mode is Mode.FAULT


def test_the_gate_does_the_same_without_the_monitor(biped):
    gate = Gate(biped, Limits.of(biped))
    token = gate.open(0.0)
    gate.observe(Reading(EPOCH, STRIDE, each(0), imu()))
    assert gate.offer(command(STRIDE), token, EPOCH, 0.0)
    assert keeps_the_stride(gate.command(0.47))
    assert damps(gate.command(0.49)) and "damps the robot" in gate.hazards(0.49)["dead_man"]


@pytest.mark.parametrize("name", ["wild_output", "airborne", "estop"])
def test_what_would_lower_a_quadruped_damps_it(rig, name):
    rig.monitor.note(Hazard(name, "cause"), rig.now)
    assert damps(rig.monitor.answer()) and rig.monitor.mode is Mode.FAULT


@pytest.mark.parametrize("name", ["slow_state", "clock_jump", "second_publisher", "motor_hot"])
def test_what_a_policy_can_balance_through_does_not_drop_it(rig, name):
    rig.monitor.note(Hazard(name, "cause"), rig.now)
    rig.run(10)
    assert keeps_the_stride(rig.answer) and rig.monitor.sitting
    rig.passive = True
    rig.run(0.02)
    assert (rig.monitor.mode, rig.monitor.fault.name) == (Mode.FAULT, name)


def test_it_is_a_fault_if_nobody_hoists_it_in_two_minutes(rig):
    rig.monitor.sit(rig.now - 119.9)
    assert rig.until(lambda: damps(rig.answer)) == pytest.approx(0.1, abs=2 * TICK)
    assert (rig.monitor.mode, rig.monitor.fault.name) == (Mode.FAULT, "not_hoisted")


def test_a_fall_is_damped_while_it_waits_for_the_rope(rig):
    rig.monitor.sit(rig.now)
    rig.sense(imu=imu(rolled(55)))
    rig.tick()
    assert damps(rig.answer) and rig.monitor.fault.name == "tilt"


def torques(g1, share):
    """By virtual work: what holds the legs' own links, less what the floor lifts at the soles."""
    stand, found = g1.keys.poses.stand, np.zeros(29)

    def energy(q):
        poses = g1.description.poses(dict(zip(g1.joints, q, strict=True)))
        links = zip(g1.description.bodies, poses, strict=True)
        weight = sum(b.inertia.mass * b.inertia.moved(pose).centre[2] for b, pose in links)
        soles = [g1.description.frames[foot] for foot in g1.feet]
        floor = np.mean([(poses[sole.body] @ sole.pose @ (0.06, 0, 0, 1))[2] for sole in soles])
        return 9.81 * (weight - share * g1.description.mass * floor)

    for j, nudge in enumerate(1e-6 * np.eye(29)):
        found[j] = (energy(stand + nudge) - energy(stand)) / 1e-6
    return found


@pytest.mark.parametrize(("share", "hangs"), [(0, True), (0.15, True), (0.3, False), (1, False)])
def test_it_is_airborne_with_under_a_quarter_of_its_weight_on_its_toes(g1, share, hangs):
    watch, efforts = AirborneWatch(g1), torques(g1, share)
    for step in range(35):
        stamp = EPOCH + step * 20_000_000
        watch.observe(Reading(stamp, g1.keys.poses.stand, np.zeros(29), None, efforts))
    assert bool(watch.cause) == hangs


def test_having_hung_before_the_policy_starts_does_not_drop_it(g1):
    inputs, found, rest = Inputs(g1, 0.02, (), (0.5,)), [], np.zeros(29)
    hanging = torques(g1, 0)
    for step in range(320):
        inputs.walking, stamp = step >= 200, EPOCH + step * 5_000_000
        inputs.take_reading(
            Reading(stamp, g1.keys.poses.stand, rest, imu(), hanging), rest, step / 200
        )
        found.append("airborne" in [hazard.name for hazard in inputs.hazards(step / 200)])
    assert 0.3 <= found.index(True) / 200 - 1 <= 0.45


def test_having_stood_since_the_policy_started_earns_no_delay(g1):
    paused, fresh = AirborneWatch(g1), AirborneWatch(g1)
    paused.pause()
    for step, efforts in enumerate([torques(g1, 1)] * 30 + [torques(g1, 0)] * 30):
        for watch in (paused, fresh):
            stamp = EPOCH + step * 20_000_000
            watch.observe(Reading(stamp, g1.keys.poses.stand, np.zeros(29), None, efforts))
        assert paused.cause == fresh.cause
    assert paused.cause


def test_straight_legs_are_never_taken_to_hang(g1):
    watch, straight = AirborneWatch(g1), np.zeros(29)
    for step in range(35):
        watch.observe(Reading(EPOCH + step * 20_000_000, straight, straight, None, straight))
    assert watch.cause is None


def test_fuzzing_breaks_no_promise(g1):
    tally = fuzz(g1, 750)
    assert tally.armed > 500 and not tally.violations
