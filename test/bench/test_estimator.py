"""The estimator on simulated robots, judged as `sim2real bench estimator` judges it."""

import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sim2real import Policy
from sim2real.bench.estimator import scoring as benchmark
from sim2real.cli.main import main
from sim2real.robot.state import Imu
from sim2real.runtime.loop import ControlLoop
from sim2real.sim import parameters
from sim2real.sim.engine import BaseState, find_engine
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.tasks.velocity.course import Course

SHORT = Course(((0.7, 0, 0), (0.6, 0.2, -0.6)), lead_in=0, goal_seconds=2)


@pytest.fixture(scope="module", params=["mujoco", "pybullet"])
def walk(request, go2):
    policy = Policy.load("go2_walk")
    walk = benchmark.record(go2, policy, request.param, 1, stream=parameters.TUNING, route=SHORT)
    assert walk.completed
    return walk


@pytest.mark.parametrize("sensors", benchmark.SENSORS)
def test_a_field_robot_is_tracked_with_honest_covariances(go2, walk, sensors):
    accuracy = benchmark.judge(go2, walk, sensors)
    assert 1.5 < accuracy.distance < 3.2
    assert accuracy.velocity_rmse < (0.05 if sensors == "all" else 0.08)
    assert accuracy.drift < (0.04 if sensors == "all" else 0.1)
    assert accuracy.tilt_rmse < 0.03
    low, high = (0.2, 2) if sensors == "all" else (0.1, 4)
    assert low < accuracy.velocity_nees < high


def test_a_climb_is_not_flattened(go2, walk):
    """The same walk in a world that is tipped by 10°, so that the floor is a ramp."""
    tip, gravity = Rotation.from_euler("y", -10, degrees=True), np.array([0, 0, 9.81])

    def tipped(things):
        return (tip * Rotation.from_quat([thing.orientation for thing in things])).as_quat()

    imus = [reading.imu for reading in walk.readings]
    level = Rotation.from_quat([true.orientation for true in walk.truths])
    changes = level.inv().apply(tip.inv().apply(gravity) - gravity)
    readings = [
        replace(reading, imu=Imu(turn, imu.angular_velocity, imu.linear_acceleration + change))
        for reading, imu, turn, change in zip(
            walk.readings, imus, tipped(imus), changes, strict=True
        )
    ]
    ramp = tip.as_matrix()
    truths = [
        BaseState(ramp @ true.position, turn, ramp @ true.linear_velocity, np.zeros(3))
        for true, turn in zip(walk.truths, tipped(walk.truths), strict=True)
    ]
    accuracy = benchmark.judge(go2, replace(walk, readings=readings, truths=truths))
    climbed = truths[-1].position[2] - truths[walk.start].position[2]
    assert accuracy.drift * accuracy.distance < 0.7 * climbed


def test_a_known_error_is_reported(go2, walk):
    shift, truths = np.array([0, 0, 1.0]), list(walk.truths)
    for i in range(walk.start, len(truths)):
        true = truths[i]
        moved = {"position": true.position + shift, "linear_velocity": true.linear_velocity + shift}
        truths[i] = replace(true, **moved)
    accuracy = benchmark.judge(go2, replace(walk, truths=truths))
    assert accuracy.velocity_rmse == pytest.approx(1, abs=0.03)
    assert accuracy.drift * accuracy.distance == pytest.approx(1, abs=0.05)


def test_a_hanging_robot_that_runs_its_policy_goes_nowhere(go2, walker):
    own = parameters.field(go2, 0, parameters.TUNING)
    loop = ControlLoop(SimulatedRobot(find_engine("mujoco"), go2, own, fixed_base=True), walker)
    assert loop.start()
    for _ in range(300):
        loop.step((0.5, 0, 0))
        assert np.abs(loop.estimate.linear_velocity).max() < 0.1


def test_the_command_prints_one_object(monkeypatch, capfd):
    second = Course(((0.5, 0, 0),), lead_in=0, goal_seconds=1.2)
    monkeypatch.setattr(benchmark, "record", partial(benchmark.record, route=second))
    assert main(["bench", "estimator", "--engine", "mujoco", "--runs", "1", "--json"]) == 0
    result = json.loads(capfd.readouterr().out)
    assert result["completed"] == 1
    assert 0 < result["velocity_rmse"] == result["worst_velocity_rmse"] < 0.1


@pytest.mark.parametrize("words", [["--runs", "0"], ["--engine", "bullet"], ["--policy", "none"]])
def test_bad_arguments_are_refused(words):
    assert main(["bench", "estimator", *words]) == 2
