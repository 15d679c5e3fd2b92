"""A policy's height scan through the stack: what it reads, when the robot stops, and its bag."""

import contextlib
import json
import math
from types import SimpleNamespace

import numpy as np
import pytest

from sim2real.bags.log import open_log
from sim2real.cli.main import main
from sim2real.errors import Refusal
from sim2real.evaluate.bag_report.survey import Survey
from sim2real.evaluate.check import inspection
from sim2real.evaluate.recording import record
from sim2real.policy.height_map import HeightMap
from sim2real.policy.phase import Phase
from sim2real.policy.runner import Policy
from sim2real.robot import rotations
from sim2real.runtime.loop import ControlLoop
from sim2real.runtime.scanning import Scanning
from sim2real.runtime.switching import require_switchable
from sim2real.safety.monitor import Mode
from sim2real.sim import parameters
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.terrain import Terrain
from tiny_policies import contract, scanning, statue

MS = 1_000_000
PLACES = np.mgrid[-1.01:1.5:0.04, -1:1:0.04].reshape(2, -1).T
STEP = np.column_stack([PLACES, 0.15 * (PLACES[:, 0] > 0.7)])


class Walker:
    def __init__(self, go2, phase=Phase.PASSIVE):
        self.sequence = SimpleNamespace(phase=phase, recovering=False)
        self.scanning = Scanning(go2, scanning(go2).contract.height_scan, self.sequence)
        self._pose, self.height = go2.keys.poses.stand, go2.base_height(go2.keys.poses.stand)

    def step(self, time, points=None, x=0.0, roll=0.0, age=0):
        if points is not None:
            self.scanning.offer(HeightMap((time - age) * MS, points))
        place, turn = np.array([x, 0, self.height]), rotations.from_rpy(roll, 0, 0)
        return self.scanning.step(time * MS, place, turn, self._pose)


def test_the_robot_moves_over_its_last_map_until_that_is_stale(go2):
    walker = Walker(go2)
    assert walker.step(0) is None and "yet" in walker.scanning.hazards["stale_scan"]
    assert walker.step(20, STEP) + walker.height == pytest.approx([0] * 6)
    assert walker.step(520, x=0.2) + walker.height == pytest.approx([0, 0, 0.15] * 2)
    assert not walker.scanning.hazards
    assert np.isfinite(walker.step(540, x=9)).all()
    assert walker.scanning.hazards == {"stale_scan": "no fresh height map for 0.5 s"}
    walker.step(560, roll=math.pi)
    assert not walker.scanning.hazards


@pytest.mark.parametrize(
    ("x", "roll", "hazard"),
    [(0.3, 0, "stale_scan"), (0.7, 0, "scan_lost"), (0.3, 0.3, "scan_lost")],
)
def test_without_maps_it_halts_and_sits_only_on_level_ground(go2, x, roll, hazard):
    walker = Walker(go2, Phase.RUNNING)
    walker.step(0, STEP)
    held = walker.step(1500, x=x, roll=roll)
    assert walker.sequence.halted and list(walker.scanning.hazards) == ["scan_lost"]
    assert walker.step(9000, x=-0.5, roll=roll).tolist() == held.tolist()
    assert list(walker.scanning.hazards) == [hazard]
    walker.step(9020, STEP)
    assert not walker.sequence.halted and not walker.scanning.hazards


@pytest.mark.parametrize(
    ("points", "age", "cause"),
    [
        (STEP[:0], 0, "less than half"),
        (STEP[STEP[:, 0] > 0.4], 0, "less than half"),
        (STEP - np.array([0, 0, 0.3]), 0, "far below the feet"),
        (STEP + np.array([0, 0, 0.15]), 0, "far above the feet"),
        (STEP, 550, "too long after their stamps"),
    ],
)
def test_a_bad_map_is_not_read_and_is_named(go2, points, age, cause):
    walker = Walker(go2)
    good = walker.step(0, STEP)
    assert walker.step(600, points, age=age).tolist() == good.tolist()
    assert cause in walker.scanning.hazards["stale_scan"]


def test_policies_of_one_run_share_a_grid(go2):
    own, blind = scanning(go2), Policy(statue(go2).model, "blind")
    require_switchable([blind, own], go2)
    grid = {"height_scan": {"x": [0, 0.1], "y": [-0.1, 0, 0.1]}}
    other = Policy(own.model, "other", contract(**own.contract.to_data() | grid))
    with pytest.raises(Refusal, match="one grid"):
        require_switchable([blind, own, other], go2)


def test_check_can_step_it(go2):
    assert inspection.inference(scanning(go2)).status != "fail"


def before_stairs(go2):
    """The first riser is 0.45 m ahead."""
    pytest.importorskip("pybullet")
    start = {"terrain": Terrain("steps", 0.15), "place": (0.3, 0.0)}
    return SimulatedRobot(find_engine("pybullet"), go2, parameters.nominal(go2), **start)


def test_without_a_map_it_is_not_armed(go2, monkeypatch):
    monkeypatch.setattr("sim2real.runtime.loop.START_TIMEOUT", 0.5)
    with contextlib.closing(before_stairs(go2)) as robot:
        loop = ControlLoop(robot, scanning(go2))
        loop.maps.mapper.step = lambda: None
        assert not loop.start()
    assert loop.monitor.fault.name == "stale_scan"


@pytest.fixture(scope="module")
def run(go2, tmp_path_factory):
    """It runs for a second, and then the mapper dies."""
    folder, scans, phases = tmp_path_factory.mktemp("scan") / "bag", [], {}
    with contextlib.closing(before_stairs(go2)) as robot:
        loop = ControlLoop(robot, scanning(go2))
        with record(loop, folder):
            assert loop.start()
            for _ in range(200):
                loop.step()
                scans.append(loop.sequence.policy.observation + 0.3 - robot.truth.position[2])
            loop.maps.mapper.step, died = lambda: None, loop.now
            moving = 0.0
            while loop.monitor.mode is Mode.ARMED and loop.now < died + 6:
                loop.step((0.3, 0, 0))
                phases.setdefault(loop.sequence.phase, loop.now - died)
                moving = loop.now - died if loop.sequence.goals.goal.any() else moving
    return folder, loop.monitor, np.array(scans[10:]), phases, moving


def test_the_policy_reads_the_riser_with_errors(run):
    assert np.median(run[2], axis=0) == pytest.approx([0, 0, -0.15] * 2, abs=0.05)
    assert run[2].std(axis=0).min() > 1e-3


def test_when_the_mapper_dies_it_stops_and_sits_under_its_own_control(run):
    _, monitor, _, phases, moving = run
    assert 0.4 < moving < 0.65
    assert list(phases) == [Phase.RUNNING, Phase.STOPPING, Phase.SITTING_DOWN, Phase.PASSIVE]
    assert 1.35 < phases[Phase.STOPPING] < 1.55
    assert (monitor.mode, monitor.fault.name, monitor.gaps) == (Mode.FAULT, "stale_scan", 0)


def test_its_bag_replays_and_is_reported(run, capsys):
    assert main(["replay", str(run[0]), "--json"]) == 0
    replayed = json.loads(capsys.readouterr().out)
    assert replayed["policy"] == {"compared": replayed["steps"], "max_error": 0, "rms": 0}
    seen = Survey(open_log(run[0])).observations
    assert seen.labels[2] == ("height_scan", "(0.6, -0.1)")
    assert seen.seen.mean[2] - seen.seen.mean[0] == pytest.approx(-0.15, abs=0.05)
