"""What a race shows a policy in training, and how it ends."""

import math
from types import SimpleNamespace

import numpy as np
from pytest import approx

from sim2real.learn.recipe import Recipe
from sim2real.policy.flight_terms import nearest_obstacle
from sim2real.robot import rotations
from sim2real.robot.flight.track import ahead_of
from sim2real.safety.flight import RESCUES


def races(robots):
    return Recipe.load("crazyflie_race").environment(np.random.default_rng(0), robots)


def test_a_robot_that_leans_is_expected_where_its_turn_takes_it():
    """At 45°, it gains 1 g to the left: 0.44 m in 0.3 s. A pole stands 0.1 m beyond that."""
    lean, place = rotations.from_rpy(-math.pi / 4, 0, 0)[None], np.array([[0.0, 0, 1]])
    gates, poles = np.array([[[9.0, 9, 1, 0]]]), np.array([[[0.7, 9.81 * 0.3**2 / 2]]])
    track = ahead_of(gates, poles, np.zeros(1, int), place, np.zeros((2, 3)))
    velocity = np.array([[2.0, 0, 0]])
    inputs = SimpleNamespace(
        position=place, orientation=lean, linear_velocity=velocity, track=track
    )
    near = math.exp(-0.1 / 0.2) * 0.1 / 0.12
    assert nearest_obstacle(inputs, [0.3], curved=True)[0] == approx([near, 0, 0], abs=2e-3)
    assert 0 < nearest_obstacle(inputs, [0.3])[0, 1] < near / 5


def test_a_race_is_lost_before_the_monitor_would_land_it():
    env = races(2)
    env.braked[:], env.before = (True, False), env.positions
    for _ in range(round(RESCUES / env.period) - 1):
        env.command.measure()
    assert env.command.crashed.tolist() == [True, False]


def test_half_of_the_crashes_are_tried_again_with_the_true_places_untold():
    env, everyone = races(400), np.arange(400)
    race = env.command
    before, passed, env.struck = race.true.gates.copy(), race.passed.copy(), everyone < 200
    race.told.gates[:] = before
    race.succeeded(everyone)
    race.start(everyone)
    again = (race.true.gates == before).all(axis=(1, 2))
    assert 80 < again[:200].sum() < 120 and not again[200:].any()
    assert set((passed - race.passed)[again]) == {0, 1}
    assert (race.told.gates != race.true.gates).all()
