"""Tasks of another package, found by their entry points."""

import json
import sys
import textwrap

import numpy as np
import onnx
import pytest

from sim2real import Policy
from sim2real.cli.main import main
from sim2real.evaluate.pilot import BaseTruth, Route
from sim2real.evaluate.recording import record
from sim2real.evaluate.task import TASKS, task_of
from sim2real.policy.contract import Contract
from sim2real.robot.state import level
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import nominal
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.terrain import FLAT
from tiny_policies import policy

pytest.importorskip("mujoco")
PACKAGE = """
    from sim2real.evaluate.scenario import Scenario
    from sim2real.evaluate.tally import Episode
    from sim2real.evaluate.task import Task
    from sim2real.tasks.velocity.course import Course
    from sim2real.tasks.velocity.plugin import Velocity

    class Dash(Course):
        def score(self, times, goals, velocities):
            return min(super().score(times, goals, velocities), 0.875)

    class Sprint(Velocity):
        def courses(self):
            return {"standard": Dash(((0.6, 0, 0),), lead_in=0.3, goal_seconds=1.5)}

    class Tosses(Scenario):
        def play(self, number):
            return Episode(score=1) if number % 4 else Episode(score=0, failure="tails", fell=True)

    class Coin(Task):
        def scenario(self, policy, profile, engine):
            return Tosses(policy, profile, engine)

    SPRINT, COIN = Sprint(), Coin()
"""


@pytest.fixture
def for_task(walker, tmp_path, monkeypatch):
    """Installs the package, and gives the path of a policy for a task."""
    (tmp_path / "outside.py").write_text(textwrap.dedent(PACKAGE))
    (about := tmp_path / "outside-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: outside\n")
    entries = "[sim2real.tasks]\nsprint = outside:SPRINT\ncoin = outside:COIN\n"
    (about / "entry_points.txt").write_text(entries)
    monkeypatch.syspath_prepend(tmp_path)
    vars(TASKS).pop("_entries", None)

    def write(name):
        contract = Contract.parse(walker.contract.to_data() | {"task": name}, "")
        (path := tmp_path / "p.onnx").write_bytes(
            policy(onnx.load_from_string(walker.model), contract).model
        )
        return str(path)

    yield write
    vars(TASKS).pop("_entries", None)
    sys.modules.pop("outside", None)


def answer(capfd, *words):
    return main([*words, "--jobs", "1", "--json"]), json.loads(capfd.readouterr().out)


def test_a_variant_of_a_shipped_task_is_scored_by_its_own_course(for_task, go2, capfd):
    path = for_task("sprint")
    _, result = answer(capfd, "eval", path, "--runs", "1")
    assert (result["score"], result["falls"], result["runs"]) == (0.875, 0, 1)
    status, result = answer(capfd, "check", path)
    assert (status, result["score"]) == (0, 0.875)

    pilot = task_of(Policy.load(path)).pilot(Route("standard", "velocity", go2, FLAT, True))
    pilot.begin(10**9)
    for stamp in range(10**9, 3 * 10**9, 10**8):
        pilot.see_base(BaseTruth(stamp, [0, 0, 0.3], level(), [0.6, 0, 0], np.zeros(3)))
    assert pilot.goal(1.0).tolist() == [0.6, 0, 0] and pilot.is_over(1.8)
    assert pilot.result(True) == {"score": 0.875, "fell": False}


def test_a_task_that_shows_no_episode_is_refused_a_video_and_gets_a_report(
    for_task, capfd, tmp_path
):
    pytest.importorskip("av")
    words = ["eval", for_task("coin"), "--runs=2", "--jobs=1"]
    assert main([*words, f"--video={tmp_path / 'coin.mp4'}"]) == 2
    out, err = capfd.readouterr()
    assert "watched()" in err and "Success" not in out
    assert main([*words, f"--report={tmp_path / 'coin.html'}"]) == 0
    assert "no clips" in capfd.readouterr().out
    assert "tails" in (tmp_path / "coin.html").read_text()


def test_a_task_that_only_plays_episodes_is_evaluated_and_checked(for_task, capfd):
    path = for_task("coin")
    _, result = answer(capfd, "eval", path, "--runs", "8")
    assert (result["score"], result["falls"], result["runs"]) == (0.75, 2, 8)
    assert (result["failures"], result["policies"][0]["verdict"]) == ({"tails": 2}, "not ready")
    status, result = answer(capfd, "check", path)
    assert status == 1 and "7 of 10 episodes of coin" in result["findings"][-1]["text"]
    pytest.importorskip("rclpy")
    assert main(["run", "--policy", path, "--course", "short"]) == 2
    assert "has no course" in capfd.readouterr().err


@pytest.mark.parametrize("command", ["eval", "check", "run --policy"])
def test_a_policy_whose_task_is_not_installed_gets_one_message(for_task, capfd, command):
    assert main([*command.split(), for_task("slalom")]) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert "the task 'slalom', which is not installed" in line


@pytest.mark.parametrize("command", ["eval", "check", "run --course short --policy"])
def test_a_task_is_refused_a_goal_of_another_kind(for_task, capfd, command):
    assert main([*command.split(), for_task("tabletop")]) == 2
    assert "its task 'tabletop' takes reach or pick_place" in capfd.readouterr().err


def test_a_bag_is_replayed_and_reported_without_its_tasks_package(for_task, go2, tmp_path, capfd):
    pytest.importorskip("plotly")
    robot = SimulatedRobot(find_engine("mujoco"), go2, nominal(go2))
    loop, bag = ControlLoop(robot, Policy.load(for_task("slalom"))), tmp_path / "bag"
    with record(loop, bag):
        assert loop.start()
    assert main(["replay", str(bag), "--json"]) == 0 and json.loads(capfd.readouterr().out)["ok"]
    assert main(["report", str(bag), "-o", str(tmp_path / "page.html")]) == 0


@pytest.mark.parametrize(
    ("name", "task"),
    [("go2_walk", "velocity"), ("go2_recover", "recovery"), ("so101_reach", "tabletop")],
)
def test_a_shipped_task_is_not_written_into_the_contract(name, task):
    stored = Policy.load(name).contract
    named = Contract.parse(stored.to_data() | {"task": task}, "")
    assert stored.task_name == task and named.to_json() == stored.to_json()
