import json

import numpy as np
import pytest

from sim2real.bench.terrain import crossing
from sim2real.cli.main import main
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import TUNING, nominal
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.terrain import Terrain
from sim2real.tasks.velocity.course import Course
from sim2real.tasks.velocity.walk import run_course
from tiny_policies import statue

pytest.importorskip("mujoco")


def test_a_walker_crosses_a_gentle_slope_and_not_a_wall(capfd):
    options = "--policy go2_walk --runs 1 --tuning --terrain slope:4 --terrain steps:0.5 --json"
    assert main(["bench", "terrain", *options.split()]) == 0
    slope, wall = json.loads(capfd.readouterr().out)["terrains"].values()
    assert slope["crossed"] == 1 and slope["seconds"] == pytest.approx(5.7 / 0.6, rel=0.2)
    assert wall["crossed"] == 0 and wall["runs"][0]["reached"] < 0.75


def test_a_robot_that_stands_runs_out_of_time(go2, monkeypatch):
    monkeypatch.setattr(crossing, "PATIENCE", 0.1)
    run = crossing.Crossings(statue(go2), go2, "mujoco", stream=TUNING).play(0)
    assert (run.failure, run.seconds) == ("late", pytest.approx(0.1 * 4.5 / 0.6, abs=0.01))


def test_lying_on_a_hill_is_a_fall(go2):
    hill = {"terrain": Terrain.parse("steps:0.08"), "place": (2.4, 0)}
    robot = SimulatedRobot(find_engine("mujoco"), go2, nominal(go2), **hill)
    limp = statue(go2, kp=1, default_pose=np.array(go2.keys.poses.rest).tolist())
    result = run_course(ControlLoop(robot, limp), Course(((0.5, 0, 0),), 0.5, 1.5))
    assert result.fell and 0.4 < robot.truth.position[2] < 0.4 + 0.13
