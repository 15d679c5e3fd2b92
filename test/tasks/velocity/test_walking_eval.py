import json
from dataclasses import replace

import numpy as np
import pytest

from sim2real.cli.main import main
from sim2real.evaluate.evaluation import Plan, evaluation_of
from sim2real.evaluate.workers import Workers
from sim2real.sim import parameters
from sim2real.tasks.velocity.course import Course
from sim2real.tasks.velocity.troubles.catalogue import find_sweeps
from sim2real.tasks.velocity.walk import Walking
from tiny_policies import statue

pytest.importorskip("mujoco")
BRIEF = Course(((0.5, 0, 0),), lead_in=0.3, goal_seconds=1.5)


def briefly(walker, go2, robots, runs=None):
    plan = Plan({"w": walker}, go2, ("mujoco",), robots, runs, stream=parameters.TUNING)
    evaluation = evaluation_of(plan)
    evaluation.course = BRIEF
    return evaluation


def test_results_depend_on_the_robots_and_not_on_the_workers(walker, go2):
    evaluation = briefly(walker, go2, "field", 2)
    (alone,) = evaluation.results(Workers(1))
    with Workers(2) as workers:
        (shared,) = evaluation.results(workers)
    assert alone.to_json() == shared.to_json()
    assert len({alone.headline.reference, *alone.cells[0].scores}) == 3


def test_a_robot_that_stands_scores_nothing_and_does_almost_no_work(go2):
    walk = Walking(statue(go2), go2, "mujoco", "nominal", BRIEF).play(0)
    assert not walk.stopped and walk.score < 0.02 and walk.energy < 1
    assert np.diff(walk.times[1:]) == pytest.approx(0.025)
    assert walk.contacts.all() and np.abs(walk.attitudes).max() < 0.1


def test_robots_beyond_the_field_are_scored_and_not_judged(walker, go2):
    (result,) = briefly(walker, go2, "beyond", 1).results(Workers(1))
    assert (result.headline.scenario.robots, result.verdict.grade) == ("beyond", "not judged")
    assert 0 < result.headline.score != result.headline.reference


def test_a_sweep_finds_where_a_policy_breaks(walker, go2):
    (strength,) = find_sweeps(["strength"], go2)
    evaluation = briefly(walker, go2, "nominal")
    evaluation.sweeps = (replace(strength, levels=(100, 90, 5)),)
    (curve,) = evaluation.results(Workers(1))[0].curves
    assert curve.describe() == "holds at 90 %, breaks at 5 %"
    assert curve.walks[-1].fell


def test_each_sweep_starts_at_the_nominal_robot_and_changes_one_thing(walker, go2):
    nominal = parameters.nominal(go2)
    for sweep in find_sweeps(["all"], go2):
        for level, count in ((sweep.levels[0], 0), (sweep.levels[-1], 1)):
            swept = Walking(walker, go2, "mujoco", "nominal", trouble=sweep, level=level)
            robot, names = swept.setup(0).parameters, (*parameters.DRAWN, "push")
            assert sum(np.any(getattr(robot, n) != getattr(nominal, n)) for n in names) == count


def test_the_command_prints_one_object_and_writes_its_files(capfd, tmp_path, monkeypatch):
    pytest.importorskip("pybullet")
    pytest.importorskip("plotly")
    monkeypatch.setattr("sim2real.tasks.velocity.clip.MOMENT", 0.1)
    page, clip = tmp_path / "report.html", tmp_path / "clip.gif"
    options = "--engine pybullet --robots field --runs 1 --course short --jobs 1 --json"
    assert main(["eval", "go2_walk", *options.split(), f"--report={page}", f"--clip={clip}"]) == 0
    result = json.loads(capfd.readouterr().out)
    assert (result["runs"], result["falls"]) == (1, 0) and result["score"] > 0.6
    assert result["transfer"] == result["score"] / result["policies"][0]["reference"]
    assert f"{result['score']:.2f}" in page.read_text()
    assert clip.read_bytes().startswith(b"GIF")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--engine", "mujoko"], "Did you mean 'mujoco'"),
        (["--sweep", "delay,weight"], "no sweep 'weight'"),
        (["--robots", "troubles", "--troubles", "rampe"], "Did you mean 'ramp'"),
        (["--robots", "troubles", "--terrain", "slope:5"], "Leave out --terrain"),
        (["--troubles", "ramp"], "needs --robots troubles"),
        (["--course", "long"], "no course 'long'"),
        (["--terrain", "stairs:0.1"], "no terrain 'stairs'"),
        (["go2_walk"], "listed twice"),
        (["go2_recover"], "do different tasks"),
        (["--clip", __file__], "already exists"),
        (["--clip", f"{__file__}/clip.gif"], "no writable folder"),
        (["--video", "walk.avi"], "end the name of walk.avi with .mp4"),
        (["--video", f"{__file__}/walk.mp4"], "no writable folder"),
        (["--video", "walk.mp4", "--clip", "./walk.mp4"], "named for two"),
    ],
)
def test_bad_options_are_refused_before_any_run(capfd, arguments, message):
    assert main(["eval", "go2_walk", *arguments]) == 2
    assert message in capfd.readouterr().err
