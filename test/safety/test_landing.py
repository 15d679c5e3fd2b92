"""A multirotor's limiter and landing, on a motion that is dictated. It has 43.4 g."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx

from sim2real.robot import rotations
from sim2real.robot.flight.motion import CUT, Motion, command_of, levels, setpoint_of
from sim2real.robot.state import Fix, Imu, Reading
from sim2real.safety.flight import FlightLimiter, Landing
from sim2real.safety.gate import Gate
from sim2real.safety.limits import Limits
from sim2real.safety.monitor import Mode, Monitor
from sim2real.safety.parts import guard_for

WEIGHT, ZEROS = 0.0434 * 9.81, np.zeros(4)
HOVER = command_of(np.array([WEIGHT, 0, 0, 0]))


def moving(place=(0, 0, 1), velocity=(0, 0, 0), roll=0.0):
    turn = rotations.matrix(rotations.from_rpy(math.radians(roll), 0, 0))
    return Motion(np.array(place, float), np.array(velocity, float), turn, np.zeros(3))


@pytest.fixture
def fusion():
    return SimpleNamespace(motion=moving(), blind=0.0, stamp=10**9, mass=0.0434, weighed=0.0)


@pytest.fixture
def limiter(crazyflie, fusion):
    return FlightLimiter(crazyflie, Limits.of(crazyflie), fusion)


@pytest.fixture
def landing(crazyflie, fusion):
    return Landing(crazyflie, fusion, HOVER)


def send(limiter, *setpoint):
    limiter.admit(command_of(np.array(setpoint, float)), ZEROS, 0.01)
    return setpoint_of(limiter.apply(ZEROS, ZEROS))


def fault(limiter, armed=True):
    return (hazard := limiter.hazard(armed)) and hazard.name


def test_it_begins_with_its_motors_off_and_no_fault(limiter):
    assert limiter.command is CUT and limiter.torque.tolist() == [0] * 4 and not fault(limiter)


@pytest.mark.parametrize(
    ("height", "speed", "flies"), [(0.16, 0, 1), (0.14, 0, 0), (0.05, 1.1, 1), (0.05, 0.9, 0)]
)
def test_a_cut_is_a_fault_only_in_flight(limiter, fusion, height, speed, flies):
    fusion.motion = moving((0, 0, height), (speed, 0, 0))
    send(limiter, WEIGHT, 0, 0, 0)
    assert not fault(limiter)
    limiter.admit(command_of(np.array([0.0, 1, 0, 0])), ZEROS, 0.01)
    assert setpoint_of(limiter.command) == approx([0.001 * flies, flies, 0, 0])
    assert fault(limiter) == ("no_thrust" if flies else None)


def test_motors_that_are_off_stay_off_in_a_hand(limiter):
    assert not send(limiter, 0, 0, 0, 0).any() and not fault(limiter)


def test_without_a_motion_nothing_is_passed_on(limiter, fusion):
    fusion.motion = None
    assert not send(limiter, WEIGHT, 0, 0, 0).any() and fault(limiter) == "stale_pose"


def test_a_landing_s_command_is_clipped_and_not_braked(limiter, fusion):
    fusion.motion = moving((2.3, 0, 1), (2, 0, 0))
    own = limiter.bound(command_of(np.array([9.0, 9, 0, 0])), ZEROS, ZEROS)
    assert setpoint_of(own) == approx([0.73, 5, 0, 0]) and not limiter.clamped_states
    level = command_of(np.array([0.1, 0, 0, 0]), level=True)
    assert limiter.bound(level, ZEROS, ZEROS) is level


def test_each_clamp_is_counted(limiter):
    for setpoint in ((WEIGHT, 0, 0, 0), (0.8, 0, 0, 0), (0.8, 0, 0, 2)):
        send(limiter, *setpoint)
    assert limiter.clamps == {"thrust": 2, "rate": 1, "tilt": 0, "speed": 0, "fence": 0}
    assert (limiter.states, limiter.clamped_states) == (3, 2)


@pytest.mark.parametrize(
    "motion", [moving((2.3, 0, 1), (2, 0, 0)), moving((-2, 0, 1), (4.1, 0, 0))]
)
@pytest.mark.parametrize(("free", "more"), [(0, 3), (40, 5), (300, 13)])
def test_braking_for_120_ms_lands_it_and_is_slowly_forgotten(limiter, fusion, motion, free, more):
    """A state that is braked adds 9.5 ms, and a free one takes off 0.5."""
    found = []
    for own in [motion] * 10 + [moving()] * free + [motion] * more:
        fusion.motion = own
        send(limiter, WEIGHT, 0, 0, 0)
        found.append(fault(limiter))
    assert found == [None] * (9 + free + more) + ["geofence"]


@pytest.mark.parametrize(("blind", "name"), [(0.15, None), (0.16, "stale_pose")])
def test_a_pose_is_stale_after_its_timeout(limiter, fusion, blind, name):
    fusion.blind = blind
    assert fault(limiter) == name


@pytest.mark.parametrize(
    ("place", "roll", "fit"),
    [
        *(((2.06 * s, 1.06 * s, 0.14 * s), 19, True) for s in (-1, 1)),
        *(((2.08 * s, 0, 0), 0, False) for s in (-1, 1)),
        *(((0, 1.08 * s, 0), 0, False) for s in (-1, 1)),
        *(((0, 0, 0.16 * s), 0, False) for s in (-1, 1)),
        ((0, 0, 0), 21, False),
    ],
)
def test_it_must_stand_43_cm_inside_the_fence_and_within_20_degrees(
    limiter, fusion, place, roll, fit
):
    fusion.motion = moving(place, roll=roll)
    assert fault(limiter, armed=False) == (None if fit else "misplaced")


def hear(landing, fusion, now, seconds=0.01):
    fusion.stamp += round(seconds * 1e9)
    return setpoint_of(landing.command(now))


def test_commands_pass_until_it_is_braced_and_once_they_resume(landing, fusion):
    assert landing.command(0) is HOVER and not (landing.braced or landing.lowering or landing.down)
    landing.brace(1)
    assert landing.braced and landing.command(1) is not HOVER and not landing.down
    landing.resume(1)
    assert not landing.braced and landing.command(2) is HOVER


def test_braced_it_returns_to_where_it_first_was(landing, fusion):
    """From 10 cm lower it wants 0.2 m/s, at a gain of 6/s and with a trim of 8/s²."""
    landing.brace(1)
    fusion.motion = moving((0, 0, 0.9))
    landing.brace(1.01)
    trim = 0
    for seconds, counted in ((0.01, 0.01), (5, 0.02), (-0.01, 0.01)):
        trim += 8 * 0.2 * counted
        assert hear(landing, fusion, 1, seconds) == approx(
            [WEIGHT + 0.0434 * (1.2 + trim), 0, 0, 0]
        )


def test_its_own_commands_are_clipped(landing, fusion):
    fusion.mass = 0.1
    landing.brace(1)
    assert hear(landing, fusion, 1)[0] == approx(0.73)


@pytest.mark.parametrize(("weighed", "share"), [(0, 0.8), (0.5, 0.865), (1, 0.93)])
def test_without_states_for_60_ms_it_sinks_level(landing, fusion, weighed, share):
    fusion.weighed, fusion.stamp = weighed, 2 * 10**9
    landing.brace(1)
    assert levels(landing.command(1))
    assert hear(landing, fusion, 2)[0] == approx(WEIGHT) and not levels(landing.command(2.059))
    for now in (2.06, 99):
        own = landing.command(now)
        assert levels(own) and setpoint_of(own) == approx([share * WEIGHT, 0, 0, 0])


def test_a_deaf_landing_ends_after_four_and_a_half_seconds(landing, fusion):
    landing.lower(1)
    hear(landing, fusion, 2)
    assert landing.command(6.49) is not CUT and not landing.down
    assert landing.command(6.51) is CUT and landing.down
    assert not hear(landing, fusion, 6.52).any()


def test_it_sinks_at_half_a_metre_a_second_and_is_cut_on_the_floor(landing, fusion):
    fusion.motion = moving(velocity=(0, 0, -0.5))
    landing.lower(1)
    assert hear(landing, fusion, 1) == approx([WEIGHT, 0, 0, 0])
    for height, down in ((0.028, False), (0.026, True)):  # It rests at 12 mm.
        fusion.motion = moving((0, 0, height))
        assert hear(landing, fusion, 1).any() != down and landing.down == down


@pytest.mark.parametrize(("step", "steps"), [(0.015, 733), (1.0, 549)])
def test_no_landing_under_a_fence_of_2_m_outlasts_11_s_and_a_pause_counts_as_20_ms(
    landing, step, steps
):
    for now in range(100):
        landing.advance(now)
    landing.lower(100)
    for k in range(1, steps + 1):
        landing.lower(100 + k * step)
        landing.advance(100 + k * step)
    assert not landing.down
    for k in (1, 2):
        landing.advance(100 + (steps + k) * step)
        assert landing.down or (step, k) == (1, 1)
    assert landing.down


def test_with_its_motors_off_or_no_pose_it_is_down_at_once(crazyflie, fusion, landing):
    (limp := Landing(crazyflie, fusion, CUT)).lower(1)
    assert limp.down and not hear(limp, fusion, 1).any()
    fusion.motion = None
    landing.lower(1)
    assert landing.down


def sensed(tick, height, orientation=(0, 0, 0, 1.0)):
    """Of one that hangs still, each 10 ms."""
    stamp, level = 10**9 + tick * 10**7, np.array([0, 0, 0, 1.0])
    imu = Imu(np.array(orientation), np.zeros(3), np.array([0, 0, 9.81]))
    fix = Fix(stamp=stamp, position=np.array([0.1, 0, height]), orientation=level)
    return Reading(stamp, ZEROS, ZEROS, imu, fix=fix)


@pytest.mark.parametrize(("thrust", "limit", "sent"), [(0.4, 0.1, 0.4), (9, 9, 0.73)])
def test_the_gate_bounds_a_thrust_by_the_profile_alone(crazyflie, thrust, limit, sent):
    gate, reading = Gate(crazyflie, Limits.of(crazyflie)), sensed(0, 1)
    gate.observe(reading)
    command = replace(command_of(np.array([thrust, 0, 0, 0.0])), limit=np.full(4, float(limit)))
    assert gate.offer(command, gate.open(0), reading.stamp, 0)
    assert setpoint_of(gate.command(0))[0] == approx(sent)


@pytest.mark.parametrize(("height", "down"), [(1, False), (0.012, True)])
def test_a_halted_gate_closes_once_it_has_landed(crazyflie, height, down):
    gate = Gate(crazyflie, Limits.of(crazyflie))
    gate.observe(reading := sensed(0, height))
    gate.offer(HOVER, gate.open(0), reading.stamp, 0)
    gate.halt(0)
    for tick in (1, 2):
        gate.observe(sensed(tick, height))
        sent = gate.command(0.01 * tick)
    assert gate.closed == down and sent.effort.any() != down


def test_an_unusable_imu_sample_does_not_reach_the_monitor_s_estimate(crazyflie):
    monitor = Monitor(crazyflie, guard_for(crazyflie, Limits.of(crazyflie)), 0.01)
    monitor.observe(sensed(0, 0.012, orientation=(0, 0, 0, 3.0)), 0)
    assert "stale_pose" in [hazard.name for hazard in monitor.hazards]


@pytest.mark.parametrize(
    ("name", "mode"), [("anything", Mode.LOWERING), ("motors_off", Mode.FAULT), ("", Mode.LOWERING)]
)
def test_in_flight_only_a_few_hazards_cut_the_motors_and_a_halt_does_not(crazyflie, name, mode):
    monitor = Monitor(crazyflie, guard_for(crazyflie, Limits.of(crazyflie)), 0.01)
    for tick in range(4):
        monitor.observe(reading := sensed(tick, 0.012), now := 0.01 * tick)
        monitor.receive(HOVER, reading.stamp, now)
        if tick == 1:
            monitor.arm(now)
    assert setpoint_of(monitor.answer())[0] == approx(WEIGHT)
    if name:
        monitor.report("driver", {name: "it says so"}, now)
    else:
        monitor.halt(now)
    assert monitor.mode is mode
    monitor.stop()
    monitor.halt(now)  # It must not start the motors again, to land.
    assert not monitor.mode.moving and not monitor.answer().effort.any()


def test_a_multirotor_has_no_joints_to_watch(crazyflie):
    monitor = Monitor(crazyflie, guard_for(crazyflie, Limits.of(crazyflie)), 0.01)
    for tick in range(150):
        joints = {"motor_temperatures": np.full(4, 99.0), "joint_velocities": np.ones(4)}
        reading = replace(sensed(tick, 0.012), **joints)
        monitor.observe(reading, 0.01 * tick)
    assert [hazard.name for hazard in monitor.hazards] == ["stale_command"]
