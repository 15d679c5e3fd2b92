"""What becomes of a multirotor when its policy, its pose, its link or a process fails."""

import math
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from flight_rig import FlightRig
from sim2real.bench.fuzz.flight import fuzz_flights
from sim2real.errors import Refusal
from sim2real.robot import rotations
from sim2real.robot.flight.motion import CUT, Motion, command_of
from sim2real.safety.envelope import Envelope
from sim2real.safety.hazards import Hazard
from sim2real.safety.limits import Limits
from sim2real.safety.monitor import Mode

WEIGHT, STILL = 0.0434 * 9.81, np.zeros(3)


@pytest.fixture
def flying(crazyflie):
    return FlightRig(crazyflie).take_off()


def bound(profile, wanted, place=(0, 0, 1), velocity=STILL, roll=0.0, power=1.0):
    turn = rotations.matrix(rotations.from_rpy(math.radians(roll), 0, 0))
    motion = Motion(np.array(place, float), np.array(velocity, float), turn, STILL)
    return Envelope(profile, power).bound(np.array(wanted, float), motion)


def test_thrust_and_rates_are_clipped_and_a_sound_command_is_not(crazyflie):
    assert bound(crazyflie, (9, 1, -2, 9)).setpoint == approx([0.73, 1, -2, 1.5])
    assert bound(crazyflie, (0, -9, 0, 0)).setpoint == approx([0.125, -5, 0, 0])
    sound = bound(crazyflie, (WEIGHT, 1, 2, 1), velocity=(2, 0, 0), roll=20)
    assert sound.setpoint == approx([WEIGHT, 1, 2, 1]) and not any(sound[1:])


def test_at_its_largest_tilt_it_may_only_come_back(crazyflie):
    assert bound(crazyflie, (0.6, 3, 0, 0), roll=55).setpoint[1] == approx(0, abs=1e-6)
    assert bound(crazyflie, (0.6, -3, 0, 0), roll=55).setpoint[1] == -3
    assert bound(crazyflie, (0.6, 3, 0, 0), roll=70).setpoint[1] < -1


@pytest.mark.parametrize(("x", "braked"), [(1.6, False), (1.75, True)])
def test_it_is_braked_where_it_could_just_still_stop(crazyflie, x, braked):
    """From 2 m/s it goes on for 0.125 s and brakes at 4.5 m/s²: 0.69 m, to a wall at 2.38."""
    own = bound(crazyflie, (WEIGHT, 0, 0, 0), (x, 0, 1), (2, 0, 0))
    assert own.fence == braked and (own.setpoint[2] < -3) == braked


def test_near_the_floor_it_is_braked_before_it_sinks_fast(crazyflie):
    low = {"place": (0, 0, 0.17), "velocity": (0, 0, -0.3)}
    assert bound(crazyflie, (WEIGHT / 2, 0, 0, 0), roll=42, **low).fence
    assert not bound(crazyflie, (WEIGHT, 0, 0, 0), **low).fence
    assert not bound(crazyflie, (0.01, 0, 0, 0), place=(0, 0, 0.01)).fence


def test_power_lowers_its_speed_and_not_its_thrust(crazyflie):
    assert Limits.of(crazyflie).at_power(0.5).torque[0] == approx(0.73)
    for power, braked in ((1, False), (0.5, True)):
        assert (
            bound(crazyflie, (WEIGHT, 0, 0, 0), (-2, 0, 1), (2.2, 0, 0), 0, power).speed == braked
        )


@pytest.mark.parametrize(
    ("start", "words"),
    [
        ({"place": (2.4, 0)}, "well inside the fence"),
        ({"height": 1.0, "fixed_base": True}, "on the floor"),
        ({"orientation": rotations.from_rpy(math.pi, 0, 0)}, "level"),
    ],
)
def test_it_is_armed_only_where_it_can_take_off(crazyflie, start, words):
    with pytest.raises(Refusal, match=words):
        FlightRig(crazyflie, **start).take_off()


def test_without_a_pose_it_is_not_armed(crazyflie):
    (rig := FlightRig(crazyflie)).failed.add("pose")
    with pytest.raises(Refusal, match="stale_pose"):
        rig.run(0.3).take_off()


@pytest.mark.parametrize(
    ("failed", "fault", "gently"),
    [
        ("policy", "stale_command", 0.7),
        ("monitor", None, 0.7),
        ("pose", "stale_pose", 1.0),
        ("states", "stale_state", 1.3),
    ],
)
def test_whatever_is_lost_at_speed_it_lands(crazyflie, failed, fault, gently):
    rig = FlightRig(crazyflie).take_off((1.5, 0, 1), 1.6)
    rig.failed.add(failed)
    assert rig.motion.velocity[0] > 0.4 and rig.lands(gently)
    assert not fault or rig.monitor.fault.name == fault
    rig.failed.clear()
    assert not rig.run(0.5).sent.effort.any()


@pytest.mark.parametrize("failed", ["policy", "monitor", "states"])
def test_it_hovers_through_a_pause_and_goes_on(flying, failed):
    flying.failed.add(failed)
    flying.run(0.3).failed.clear()
    assert flying.run(1).monitor.mode is Mode.ARMED
    assert flying.motion.position == approx([0, 0, 0.8], abs=0.1)


def test_after_a_gap_in_a_turn_its_pose_is_believed_again(flying):
    ask, flying.ask = flying.ask, lambda: command_of(np.array([0.5, 0, 4, 0]))
    flying.run(0.12).failed.add("states")
    flying.ask = ask
    flying.run(0.3).failed.clear()
    assert flying.run(2).monitor.mode is Mode.ARMED


@pytest.mark.parametrize(
    ("shift", "turn"), [((0, 3, 0), STILL), ((0, 0, -0.5), STILL), (STILL, (0, 0, 1.57))]
)
def test_a_pose_that_jumps_is_not_followed_however_long_it_stays(flying, shift, turn):
    def jumped(fix):
        turned = rotations.multiply(fix.orientation, rotations.from_rpy(*turn))
        return replace(fix, position=fix.position + shift, orientation=turned)

    flying.spoil = lambda reading: replace(reading, fix=jumped(reading.fix))
    assert flying.lands(1.0) and flying.monitor.fault.name == "stale_pose"
    assert abs(flying.motion.position[1]) < 0.4


@pytest.mark.parametrize("number", range(4))
@pytest.mark.parametrize(("failed", "seconds"), [("pose", 2.5), ("states", 0.4)])
def test_no_bias_and_no_weight_lets_a_blind_landing_fly_away(crazyflie, number, failed, seconds):
    rig = FlightRig(crazyflie, number).take_off((0, 0, 1.4), seconds)
    rig.failed.add(failed)
    assert rig.lands(1.6)


@pytest.mark.parametrize(
    ("command", "fault"),
    [
        (CUT, "no_thrust"),
        (command_of(np.array([9.0, 0, 0, 0])), "geofence"),
        (command_of(np.full(4, math.nan)), "non_finite_command"),
    ],
)
def test_no_command_drops_it_or_takes_it_out(flying, command, fault):
    flying.ask = lambda: command
    assert flying.lands() and flying.monitor.fault.name == fault


def test_a_hazard_that_would_stop_another_robot_lands_it(flying):
    flying.monitor.note(Hazard("anything", "a driver's own"), flying.now)
    assert flying.lands() and flying.monitor.mode is Mode.FAULT


@pytest.mark.parametrize("part", ["monitor", "gate"])
def test_a_stop_lands_it(flying, part):
    getattr(flying, part).halt(flying.now)
    assert flying.lands()


def test_a_gate_that_has_had_no_command_closes_at_a_stop(crazyflie):
    rig = FlightRig(crazyflie)
    rig.gate.open(rig.now)
    assert not rig.gate.closed
    rig.gate.halt(rig.now)
    assert rig.gate.closed


def test_one_broken_sample_of_the_imu_does_not_spoil_its_estimate(flying):
    flying.spoil = lambda r: replace(r, imu=replace(r.imu, angular_velocity=np.full(3, math.nan)))
    flying.run(0.01).spoil = lambda reading: reading
    flying.monitor.halt(flying.now)
    assert flying.lands()


def test_on_the_floor_a_stop_is_at_once(crazyflie):
    rig = FlightRig(crazyflie)
    rig.monitor.arm(rig.now)
    rig.token = rig.gate.open(rig.now)
    rig.run(0.1).monitor.halt(rig.now)
    assert rig.monitor.mode is Mode.DISARMED
    rig.failed.add("monitor")
    assert not any(rig.run(0.01).sent.effort.any() for _ in range(80))


@pytest.mark.parametrize("part", ["monitor", "gate"])
def test_an_estop_cuts_the_motors_for_good(flying, part):
    if part == "gate":
        flying.gate.estop("pressed", flying.now)
    else:
        flying.monitor.note(Hazard("estop", "pressed"), flying.now)
    assert not flying.run(0.01).sent.effort.any()
    flying.failed.add("monitor")
    assert not any(flying.run(0.01).sent.effort.any() for _ in range(80))


def test_hostile_flights_break_no_promise(crazyflie):
    tally = fuzz_flights(crazyflie, 1500, seed=1)
    assert tally.flights > 1 and tally.clamps["fence"] and not tally.violations
