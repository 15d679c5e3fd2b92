"""The shipped policies through the whole stack, and where they may be sent."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from sim2real import Policy, RobotState
from sim2real.cli.main import main
from sim2real.evaluate.tally import monitored
from sim2real.learn.learner import Learner
from sim2real.learn.recipe import Recipe
from sim2real.policy.contract import Goal
from sim2real.policy.flight_goals import FlightGoals
from sim2real.policy.phase import Phase
from sim2real.robot import rotations
from sim2real.robot.flight.track import ahead_of
from sim2real.sim.parameters import TUNING
from sim2real.sim.worlds.loading import load_world
from sim2real.sim.worlds.tracks import STANDARD
from sim2real.tasks.hover.holds import Holds
from sim2real.tasks.race.races import Races

TRACK = Path(__file__).parents[2] / "formats" / "track_1.yaml"
FENCE = np.array([[-2.5, -1.5, 0], [2.5, 1.5, 2]])


def evaluate(capsys, words):
    assert not main(["eval", *words.split(), "--robots", "field", "--jobs", "1", "--json"])
    return json.loads(capsys.readouterr().out)


def test_it_races_and_hovers(capsys):
    race = evaluate(capsys, "crazyflie_race --engine pybullet --runs 4")
    assert race["score"] >= 0.75 and 3 < race["lap_seconds"] < 5.5
    assert evaluate(capsys, "crazyflie_hover --runs 1")["errors"][0] < 0.05


def test_after_a_track_of_ones_own_it_stops_hovers_and_lands(crazyflie):
    world = load_world(str(TRACK))
    with Races(Policy.load("crazyflie_race"), crazyflie, "mujoco").flying(0, world) as loop:
        loop.sequence.goals.take_gates(world.plan.gates)
        assert loop.start()
        while loop.sequence.phase is not Phase.STANDING and loop.now < 15:
            loop.step()
        assert loop.sequence.goals.passed == 2 and loop.robot.truth.position[2] > 0.7
        loop.monitor.sit(loop.now)
        while loop.monitor.mode.moving and loop.now < 30:
            loop.step()
    assert not loop.monitor.fault and loop.robot.truth.position[2] < 0.04


@pytest.mark.parametrize(("number", "height"), [(72, None), (72, 0.01), (47, 0.01)])
def test_a_heavy_robot_lands_and_goes_to_the_lowest_goal_unbraked(crazyflie, number, height):
    """Robot 72 is the heaviest for its thrust of the first 200."""
    holds = Holds(Policy.load("crazyflie_hover"), crazyflie, "mujoco", "field", stream=TUNING)
    with holds.flying(number, holds.world) as loop:
        assert loop.start()
        for goal, seconds in [(1.6, 2), (height, 4)] if height else [(0.6, 0.5)]:
            end = loop.now + seconds
            while loop.now < end:
                loop.step((0, 0, goal))
        assert loop.robot.truth.position[2] == approx(0.3 if height else 0.6, abs=0.05)
        loop.sequence.sit()
        while loop.sequence.phase is not Phase.PASSIVE and loop.now < 20:
            loop.step()
    assert not loop.monitor.fault and loop.robot.truth.position[2] < 0.04
    assert monitored(loop)["clamps"]["fence"] == 0


def test_a_goal_stays_inside_the_fence_and_ends_with_its_run():
    goals = FlightGoals(Goal(kind="hover"), FENCE, FENCE * 0.8 + (0, 0, 0.3))
    goals.request((1, 1, 1))
    goals.begin(np.array([0, 0, 0.6]))
    assert goals.goal == approx([0, 0, 0.6])
    goals.request((9, -1, 0))
    assert goals.goal == approx([2, -1, 0.6]) and "fence" in goals.problem
    goals.take_gates(np.array([[500.0, 250, 700, 0]]))
    assert not len(goals.gates)


@pytest.fixture
def trained():
    small = {"ppo": {"robots": 8, "horizon": 8}, "network": {"actor": [16], "critic": [8]}}
    learner = Learner(Recipe.load("crazyflie_race", changes=small), 0)
    learner.iterate(0)
    return Policy(learner.export(), "trained")


def test_what_is_trained_leans_the_same_way_in_the_room_wherever_its_nose_points(trained):
    place, answers = np.array([0.3, 0.4, 0.8]), []
    track = ahead_of(STANDARD.gates, STANDARD.poles, np.array(1), place, FENCE)
    for yaw in (0, 0.9, -2.4):
        nose = rotations.matrix(rotations.from_rpy(0, 0, yaw))
        turn = rotations.matrix(rotations.from_rpy(0.3, -0.2, 0)) @ nose
        own = rotations.quaternion(turn), (1, 0.5, 0.2) @ turn, (1, 0.4, 0.1) @ turn
        trained.reset()
        for _ in range(3):  # so that it also sees its own commands
            command = trained.act(RobotState(*np.zeros((2, 4)), *own, position=place, track=track))
        answers.append([command.effort[0], *turn @ command.velocity[1:]])
    assert np.ptp(answers, axis=0).max() < 1e-5 < np.abs(answers[0][1:]).min()


def test_what_is_trained_flies_a_turned_or_mirrored_track_alike(trained):
    policy, answers = trained, []
    for turn, side in ((1, 1), (-1, 1), (1, -1)):  # The second is by half a turn.
        flip, yaw = np.array([turn, turn * side, 1]), np.pi * (turn < 0)
        gates, place = STANDARD.gates * (*flip, side) + (0, 0, 0, yaw), flip * (0.3, 0.4, 0.8)
        track = ahead_of(gates, STANDARD.poles * flip[:2], np.array(1), place, FENCE)
        attitude = rotations.from_rpy(0.2 * side, 0.1, 0.7 * side + yaw)
        own = attitude, np.array([side, 0.5, 0.2 * side]), np.array([1, 0.4 * side, 0.1])
        policy.reset()
        command = policy.act(RobotState(*np.zeros((2, 4)), *own, position=place, track=track))
        answers.append((command.effort + command.velocity) * (1, side, 1, side))
    assert np.ptp(answers, axis=0).max() < 1e-5 < np.abs(answers[0][1:]).min()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("run --policy crazyflie_race --backend gazebo", "does not fly"),
        ("run --policy crazyflie_hover --backend go2 --interface lo", "does not fly"),
        ("run --backend crazyflie", "Give the whole address"),
        ("run --backend crazyflie --uri udp://192.0.2.1:19850", "Give the whole address"),
        ("run --robot crazyflie --exploration 0.05", "not for a robot that flies"),
        ("run --world race", "for a robot that flies"),
        ("eval crazyflie_race --world clutter:1", "is a track"),
        ("eval crazyflie_race --world race:x", "with any seed"),
        ("train crazyflie_hover --robot go2 --out unused", "has no rotors"),
        ("train go2_flat --robot crazyflie --out unused", "crazyflie"),
    ],
)
def test_a_mistake_is_named(capsys, monkeypatch, tmp_path, words, said):
    monkeypatch.chdir(tmp_path)
    assert main(words.split()) == 2
    assert said in capsys.readouterr().err
