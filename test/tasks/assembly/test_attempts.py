import json
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from contact_rig import UR5
from sim2real import Policy, Refusal
from sim2real.bench.contact.scripts import Rams, Script
from sim2real.cli.main import main
from sim2real.policy.phase import Phase
from sim2real.robot.profile import Profile
from sim2real.sim.parameters import TUNING
from sim2real.sim.twin import Twin
from sim2real.tasks.assembly.attempts import Attempts


def made_for(profile, name="panda_insert"):
    policy = Policy.load(name)
    return Policy(policy.model, name, policy.contract.model_copy(update={"robot": profile.name}))


def attempts(profile, name="panda_insert", kind=Attempts):
    return kind(made_for(profile, name), profile, "pybullet", stream=TUNING)


def until(loop, condition, seconds=15):
    """The tip's path."""
    path, end = [], loop.now + seconds
    while not condition():
        assert loop.now < end
        loop.step()
        path.append(loop.robot.profile.hand.position(loop.robot.joint_positions))
    return np.array(path)


class Beside(Script):
    def aim(self, axes, wrench):
        return np.array([0.011, 0, axes[2] - 0.004, 0, 0, 0])


def test_a_peg_goes_in_stays_in_and_comes_straight_out(panda):
    with attempts(panda).working(0) as loop:
        loop.start()
        sequence, robot = loop.sequence, loop.robot
        until(loop, lambda: sequence.verdict.state != "under_way")
        for _ in range(50):
            loop.step()
        assert sequence.verdict.state == "succeeded" and robot.work.depth >= 0.02
        assert np.linalg.norm(robot.wrench[:3]) < 8
        sequence.stand()
        path = until(loop, lambda: robot.work.depth < -0.002)
        assert np.ptp(path[:, :2], axis=0).max() < 0.003
        assert robot.work.peak < 20 and not loop.monitor.fault


@pytest.mark.parametrize("axis", [3, 4])
def test_a_peg_that_is_cocked_in_its_hole_comes_out(panda, axis):
    """The hand is tipped, and stays so by its joints' friction. The peg then binds on two edges."""
    with attempts(panda).working(3) as loop:
        loop.start()
        sequence, robot = loop.sequence, loop.robot
        until(loop, lambda: sequence.verdict.state != "under_way")
        robot.outside, later = -1.5 * np.eye(6)[axis], loop.now + 1
        until(loop, lambda: loop.now > later)
        robot.outside = np.zeros(6)
        sequence.stand()
        until(loop, lambda: robot.work.depth < -0.002 or loop.monitor.fault)
        assert robot.work.peak < 20 and not loop.monitor.fault


def test_a_tool_that_is_held_fast_is_a_fault(panda):
    with attempts(panda).working(0) as loop:
        loop.start()
        sequence, robot = loop.sequence, loop.robot
        until(loop, lambda: sequence.verdict.state != "under_way")
        robot.outside = np.array([0, 0, -12.0, 0, 0, 0])  # more than the spring's pull
        sequence.stand()
        until(loop, lambda: loop.monitor.fault, seconds=4)
        assert "holds the tool" in str(loop.monitor.fault)


def test_a_screw_is_tightened(panda):
    episode = attempts(panda, "panda_screw").play(0)
    assert (episode.score, episode.failure) == (1, None) and episode.peak < 20


def test_a_failure_is_told_and_the_arm_backs_out_by_itself(panda, monkeypatch):
    usual = Policy.load("panda_insert")
    hasty = usual.contract.part.model_copy(update={"seconds": 1.5})
    policy = Policy(usual.model, "hasty", usual.contract.model_copy(update={"part": hasty}))
    monkeypatch.setattr(Attempts, "steering", lambda self, number: Beside(policy, 0))
    with replace(attempts(panda), policy=policy).working(0) as loop:
        loop.start()
        until(loop, lambda: loop.sequence.verdict.state != "under_way")
        assert loop.sequence.verdict == ("failed", "it is not done after 1.5 s")
        path = until(loop, lambda: loop.sequence.phase is Phase.STANDING)
        assert path[-1] == approx(panda.hand.position(panda.keys.poses.stand), abs=0.008)
        assert np.abs(loop.robot.wrench).max() < 0.1 and not loop.monitor.fault


def test_an_approach_that_is_called_off_and_on_again_still_ends_over_the_hole(panda):
    with attempts(panda).working(0) as loop:
        sequence, goal = loop.sequence, np.array(loop.sequence.policy.contract.goal.default)
        until(loop, lambda: loop.now > 0.5)
        loop.monitor.arm(loop.now)
        sequence.set_armed(True)
        sequence.stand()
        sequence.start()
        until(loop, lambda: sequence.verdict.state == "under_way")
        for call in (sequence.stand, sequence.start):
            for _ in range(20):
                loop.step()
            call()
        path = until(loop, lambda: sequence.phase is Phase.RUNNING)
        assert path[-1] - goal == approx([0, 0, 0.007], abs=0.004)


@pytest.mark.parametrize(("robot", "number"), [("panda", 1), (UR5, 0)])
def test_a_policy_that_rams_the_part_stays_within_the_limit(panda, robot, number, monkeypatch):
    monkeypatch.setattr("sim2real.bench.contact.scripts.RAMMING", 2.5)
    assert 5 < attempts(Profile.load(robot), kind=Rams).play(number).peak < 20


def test_an_arm_must_give_way_for_it_and_takes_no_other_policy(panda, so101):
    with pytest.raises(Refusal, match="does not give way"):
        made_for(so101).contract.require_fit(so101, "It")
    with pytest.raises(Refusal, match="those of 'panda' give way"):
        made_for(panda, "so101_reach").contract.require_fit(panda, "It")


@pytest.mark.slow
def test_a_part_of_one_s_own_is_trained_for_and_fine_tuned(panda, tmp_path, capsys):
    (task := tmp_path / "pin.yaml").write_text("extends: panda_insert\npart: {diameter: 0.012}")
    (twin := tmp_path / "twin.yaml").write_text(Twin.load_or_nominal(None, panda).text)
    run, tuned = tmp_path / "run", tmp_path / "tuned"
    assert main(f"train {task} --out {run} --steps 100 --robots 16 --processes 1".split()) == 0
    capsys.readouterr()
    words = f"finetune {run}/policy.onnx --twin {twin} --out {tuned} --steps 100 --runs 1 --json"
    assert main(words.split()) == 0
    assert json.loads(capsys.readouterr().out)["recommended"] is False
    assert Policy.load(tuned / "policy.onnx").contract.part.diameter == 0.012
