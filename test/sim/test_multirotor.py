"""The model of a multirotor, against values that are worked out by hand."""

import math
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from sim2real.errors import Refusal
from sim2real.learn.recipe import Recipe
from sim2real.robot.flight.motion import command_of
from sim2real.robot.flight.track import clearance, passes
from sim2real.robot.profile import Profile
from sim2real.sim.engine import find_engine
from sim2real.sim.flight.multirotor import SimulatedMultirotor
from sim2real.sim.flight.rotors import Rotors
from sim2real.sim.parameters import nominal
from sim2real.sim.worlds.loading import load_world

MASS, HOVER = 0.0434, math.sqrt(0.0434 * 9.81 / 0.8)


def fly(profile, engine, setpoint, seconds):
    robot = SimulatedMultirotor(find_engine(engine), profile, nominal(profile), height=50.0)
    with closing(robot):
        robot.rotors.speeds[:] = HOVER
        robot.write(command_of(np.array(setpoint, float)))
        for _ in range(round(100 * seconds)):
            reading = robot.step()
    return robot.truth, reading


@pytest.mark.parametrize("engine", ["mujoco", "pybullet"])
def test_it_climbs_at_the_speed_at_which_drag_takes_the_spare_thrust(crazyflie, engine):
    truth, reading = fly(crazyflie, engine, (0.5, 0, 0, 0), 2)
    final, time = (0.5 - MASS * 9.81) / 0.0248, MASS / 0.0248
    assert truth.linear_velocity == approx([0, 0, final * (1 - math.exp(-1.94 / time))], abs=0.02)
    assert reading.battery == approx(1 - 2 * (0.5 / 0.4) / 600, abs=1e-4)


@pytest.mark.parametrize("axis", range(3))
def test_engines_and_training_follow_a_rate_alike(crazyflie, axis):
    setpoint = np.append(0.45, 1.2 * np.eye(3)[axis])
    truths = [fly(crazyflie, engine, setpoint, 0.5)[0] for engine in ("mujoco", "pybullet")]
    assert truths[0].angular_velocity == approx(setpoint[1:], abs=0.2)
    assert truths[0].position == approx(truths[1].position, abs=1e-3)
    exact = {"randomization": {"field": False, "ranges": {"sensor_delay": 0}}}
    env = Recipe.load("crazyflie_hover", changes=exact).environment(np.random.default_rng(0), 2)
    env.place(np.arange(2), np.array([[0, 0, 1.0]] * 2), np.zeros((2, 3)), np.zeros((2, 3)))
    for _ in range(25):
        env._move(np.array([setpoint] * 2))
    assert env.positions[0] == approx(truths[0].position - (0, 0, 49), abs=0.006)


@pytest.mark.parametrize(("charge", "thrust"), [(1, 0.8), (0, 0.693)])
def test_a_flat_battery_sags_under_full_throttle(crazyflie, charge, thrust):
    """At 87% of the thrust it gives 3.4 - 0.52 V, or 0.923 of 3.12: 0.45 × that + 0.55 × that²."""
    rotors = Rotors(crazyflie.rotors, replace(nominal(crazyflie), charge=np.array(charge)), MASS)
    rotors.throttles = np.ones(4)
    forces = [rotors.step(np.zeros(3), 0.01)[0][2] for _ in range(100)]
    assert forces[-1] == approx(thrust, abs=0.015)
    assert not charge or forces[5] == approx(0.8 * (1 - 1 / math.e) ** 2)


def test_a_track_is_the_same_to_training_as_to_an_engine():
    world, random = load_world("track:3"), np.random.default_rng(0)
    gates, poles, _ = world.track
    places = np.repeat(gates[:, :3], 100, axis=0) + random.uniform(-0.55, 0.55, (400, 3))
    solid = world.solids.distances(places, 9).min(axis=1)
    assert clearance(gates[None], poles[None], places).clip(0) == approx(solid, abs=0.016)
    assert 0 < np.abs(gates - world.plan.gates).max() <= 0.2


@pytest.mark.parametrize(
    ("before", "after", "passed"),
    [
        ((1, -0.1, 1), (1.15, 0.1, 1.1), True),
        ((1, 0.1, 1), (1, -0.1, 1), False),
        ((1.25, -0.1, 1), (1.25, 0.1, 1), False),
    ],
)
def test_a_gate_is_passed_through_its_opening_along_its_yaw(before, after, passed):
    assert passes(np.array([1, 0, 1, math.pi / 2]), np.array(before), np.array(after)) == passed


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("[0.125, 0.73]", "[0.125, 0.5]", "flight.thrust must"),
        ("[0, 2]]", "[0, 2000]]", "from 1 to 200 m"),
        ("[0, 2]]", "[0.5, 2]]", "begins at the floor"),
        ("rates: [5, 5, 1.5]", "rates: [300, 300, 90]", "rates"),
        ("[0.03536, 0.03536]]", "[35.36, 35.36]]", "rotors.places"),
        ("spins: [1, -1, 1, -1]", "spins: [1, 1, 1, -1]", "as many 1 as -1"),
        ("state_rate: 100", "joints: [a]\nstate_rate: 100", "'joints' means nothing"),
    ],
)
def test_a_profile_that_cannot_fly_is_refused(crazyflie, old, new, words):
    with pytest.raises(Refusal, match=words):
        Profile.parse(crazyflie.yaml_text.replace(old, new), crazyflie.urdf_text, "mine.yaml")
