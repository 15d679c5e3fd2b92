"""A simulated walk under policies of different rates, gains and limits, and its bag."""

import contextlib
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from sim2real import Policy
from sim2real.bags.bag import Bag
from sim2real.bags.log import open_log, read_log
from sim2real.cli.main import main
from sim2real.evaluate import provenance
from sim2real.evaluate.bag_report.survey import Survey
from sim2real.evaluate.recording import record
from sim2real.policy.contract import Contract
from sim2real.runtime.loop import ControlLoop
from sim2real.sim import parameters
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import SimulatedRobot
from tiny_policies import statue

pytest.importorskip("pybullet")


def play(profile, folder, policies, script):
    """`script` has a policy's name or a call, and for how many states to go on after it."""
    robot = SimulatedRobot(find_engine("pybullet"), profile, parameters.nominal(profile))
    loop, limits = ControlLoop(robot, policies[0], 0.8, others=policies[1:]), {}
    loop.watch = lambda _: limits.update(
        {loop.sequence.active: loop.monitor.limiter.command.limit[0]}
    )
    with contextlib.closing(robot), record(loop, folder):
        loop.start()
        for word, states in script:
            sequence = loop.sequence
            sequence.select(word) if word in sequence.names else getattr(sequence, word)()
            for _ in range(states):
                loop.step((0.4, 0, 0))
    return SimpleNamespace(folder=folder, monitor=loop.monitor, limits=limits, policies=policies)


@pytest.fixture(scope="module")
def run(go2, tmp_path_factory):
    rough = Policy.load("go2_rough")
    contract = Contract.parse(rough.contract.to_data() | {"period": 0.015}, "the test")
    # Its period is longer than the first policy's and the monitor's patience together.
    slow = statue(go2, period=0.1, torque_limit=20, default_pose=[0, 0.9, -1.7] * 4)
    policies = Policy.load("go2_walk"), Policy(rough.model, "quick", contract), slow
    script = ("start", 160), ("quick", 150), ("go2_walk", 150), ("stand", 200), ("tiny", 340)
    script += ("start", 100), ("quick", 90)
    return play(go2, tmp_path_factory.mktemp("several") / "bag", policies, script)


def test_each_runs_at_its_own_rate_and_limit_and_the_monitor_sees_no_gap(run):
    assert (run.monitor.fault, run.monitor.gaps) == (None, 0)
    assert run.limits == pytest.approx({0: 0.8 * 23.7, 1: 0.8 * 23.7, 2: 0.8 * 20})
    (segment,) = read_log(run.folder).segments
    whose, states = segment.steps.extras["policy"][:-1], np.diff(segment.steps.rows)
    assert set(zip(whose, states, strict=True)) == {(0, 4), (1, 3), (2, 20)}


def test_the_bag_replays_exactly_and_says_who_ran(run, capfd):
    assert main(["replay", str(run.folder), "--json"]) == 0
    result = json.loads(capfd.readouterr().out)
    assert (result["ok"], result["max_error"], result["faults"]) == (True, 0, [])
    assert result["policy"]["compared"] == result["steps"] and result["monitor"]["compared"] > 1500
    names = [turn["policy"] for turn in result["turns"]]
    assert names == ["go2_walk", "quick", "go2_walk", "tiny", "quick"]


def test_the_report_covers_one_policys_steps_and_says_so(run):
    steps = read_log(run.folder).segments[0].steps
    steered = np.isin(steps.phases, ("running", "stopping"))
    for index, name in ((0, "go2_walk"), (2, "tiny")):
        survey = Survey(open_log(run.folder), run.policies[index] if index else None)
        assert survey.observations.seen.count[0] == sum(steered & (steps.extras["policy"] == index))
        assert any(f"steps of {name} alone" in finding for finding in survey.findings())


def test_a_policy_too_large_for_the_bag_is_asked_for(go2, walker, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(provenance, "LARGEST_STORED_POLICY", 0)
    (file := tmp_path / "still.onnx").write_bytes(statue(go2).model)
    play(go2, bag := tmp_path / "bag", (walker, Policy.load(file)), [("still", 100)])
    assert main(["replay", str(bag)]) == 2
    assert "does not hold the policy still" in capfd.readouterr().err
    assert main(["replay", str(bag), "--policy", str(file), "--policy", "go2_rough"]) == 2
    assert main(["replay", str(bag), "--policy", str(file)]) == 0
    assert "are reproduced" in capfd.readouterr().out


def test_a_bag_of_the_second_format_still_holds_each_policy():
    bag = Bag(Path(__file__).parents[1] / "formats/bag-2")
    assert [each.name for each in provenance.loaded_in(bag.provenance)] == ["tall", "low"]
    assert [provenance.recorded_policy(bag, i).period for i in range(2)] == [0.02, 0.025]
