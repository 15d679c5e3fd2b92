"""The flat world that a policy learns to navigate in, and its fit to a robot."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx

from sim2real import Policy, Refusal, RobotState
from sim2real.learn.learner import Learner
from sim2real.learn.recipe import Recipe
from sim2real.policy.depth_rays import DepthRays
from sim2real.sim.worlds.generated import standing
from sim2real.tasks.navigation.learning.atlas import NOWHERE, POINTS, Atlas, at, outlines
from sim2real.tasks.navigation.learning.keys import CameraKeys
from sim2real.tasks.navigation.learning.response import fit_response
from sim2real.tasks.navigation.learning.sight import Sight
from sim2real.tasks.navigation.learning.terms import lingering


def test_the_way_leads_round_a_wall_and_not_through_a_gap_that_is_too_narrow():
    spans = (-2, -0.5), (0, 5)  # of y
    walls = [standing("box", (0.02, high - low, 1), 5, (low + high) / 2) for low, high in spans]
    atlas = Atlas(lambda _: outlines(walls), 0.28, np.random.default_rng(0))
    world, start, corner = int(np.argmax(atlas.goals.real)), np.array([1 - 0.25j]), 5 - 2.45j
    length = abs(corner - start) + abs(atlas.goals[world] - corner)
    assert at(atlas.way, world, start) == approx(length, rel=0.04)
    assert at(atlas.room, world, np.array([4.27 + 1.13j])) == approx(0.72, abs=0.01)


def test_the_camera_knows_what_was_in_view_and_not_hidden():
    rays = DepthRays(field_of_view=90)
    sight = Sight(CameraKeys(), rays, 0.3, 1, np.random.default_rng(0))
    points = np.full((1, POINTS), NOWHERE, np.complex64)
    points[0, :5] = 1.3 + 0.02j, 2.3 + 0.04j, 1.3 + 0.9j, 1.3 + 1.1j, -1
    sight.reset(np.zeros(1, int), points)
    assert (sight.look(np.zeros(1, complex), np.zeros(1)) == 3).all()
    assert sight.known[0, :5].tolist() == [1, 0, 1, 0, 0]
    (behind,) = sight.look(np.zeros(1, complex), np.array([math.pi]))
    assert behind[0] == approx(1.3, abs=0.01)


def test_the_shipped_policy_arrives_where_one_that_walks_straight_on_is_braked():
    policy, recipe = Policy.load("go2_navigate"), Recipe.load("go2_navigate")

    def metrics(act):
        env = recipe.environment(np.random.default_rng(0), 12, staggered=False)
        for _ in range(200):
            env.step(np.concatenate([act(row[None]) for row in env.actor_input]))
        return env.command.metrics(), env.holding.mean()

    assert metrics(lambda row: policy.infer(row, {}))[0]["arrivals"] > 0.85
    blind, held = metrics(lambda _: np.array([[1.0, 0, 0]]))
    assert held > 0.5 and blind["arrivals"] < 0.2  # The others slide along a wall.


def test_standing_costs_more_with_each_second_after_the_first():
    env = Recipe.load("go2_navigate").environment(np.random.default_rng(0), 2, staggered=False)
    costs = []
    for _ in range(8):
        for _ in range(10):
            env.step(np.zeros((2, 3)))
        costs.append(lingering(env)[0])
    assert costs == [0, 1, 2, 3, 4, 5, 5, 5]


def test_what_is_trained_turns_alike_to_both_sides():
    small = {"ppo": {"robots": 8, "horizon": 8}, "network": {"actor": [16], "critic": [8]}}
    learner = Learner(Recipe.load("go2_navigate", changes=small), 0)
    learner.iterate(0)
    policy, random = Policy(learner.export(), "trained"), np.random.default_rng(0)
    steps, rays = random.normal(size=(12, 3, 3)), random.uniform(0.3, 3, 64)
    answers = []
    for side in (1, -1):
        policy.reset()
        for pose, velocity, goal in steps * (1, side, side):
            command = policy.act(RobotState(pose, velocity, depth_rays=rays[::side]), goal)
        answers.append(command.velocity * (1, side, side))
    assert answers[0] == approx(answers[1], abs=1e-5) and abs(answers[0][2]) > 1e-3


def walk(seconds, gain, lag):
    """A log of a robot that follows its goals so, at 10 Hz."""
    goals = np.repeat(np.random.default_rng(0).uniform(-1, 1, (seconds, 3)), 10, axis=0) * (1, 0, 1)
    velocities = np.zeros_like(goals)
    for n in range(1, len(goals)):
        velocities[n] = (lag * velocities[n - 1] + 0.1 * np.multiply(gain, goals[n])) / (lag + 0.1)
    states = RobotState(None, None, None, velocities, velocities)
    rows, phases = np.arange(len(goals)), np.full(len(goals), "running", object)
    steps = SimpleNamespace(rows=rows, states=states, goals=goals, phases=phases)
    return SimpleNamespace(segments=[SimpleNamespace(times=rows / 10, steps=steps)])


def test_a_robots_response_is_found_on_the_axes_that_it_used():
    found = fit_response([walk(20, (0.6, 5, 0.8), 0.4)], 0.1)
    assert found["gain"] == approx([0.6 * 0.85, 0.8 * 1.15], abs=1e-3)
    assert found["lag"] == approx([0.34, 0.46], abs=1e-3)


@pytest.mark.parametrize(
    ("log", "words"), [(walk(3, 1, 0.1), "under 5 s"), (walk(20, -1, 0.1), "does not follow")]
)
def test_a_log_that_shows_no_response_is_refused(log, words):
    with pytest.raises(Refusal, match=words):
        fit_response([log], 0.1)
