"""Recovery policies in the engines, under the safety monitor."""

import json

import numpy as np

from safety_rig import with_keys
from sim2real import Policy
from sim2real.cli.main import main
from sim2real.evaluate.check import verdict
from sim2real.evaluate.passes import require_pass
from sim2real.evaluate.workers import Workers
from sim2real.sim.parameters import TUNING
from sim2real.tasks.recovery.examiner import RecoveryExaminer
from sim2real.tasks.recovery.falls import Falls
from tiny_policies import statue


def test_the_shipped_policy_gets_a_field_robot_up_within_the_reduced_torque(go2):
    policy, torques = Policy.load("go2_recover"), []
    require_pass(policy, go2)

    def watch(robot):
        if robot.clearance < 0.2:  # It later stands up, armed.
            torques.append(np.abs(robot.torque / robot.parameters.strength))

    result = Falls(policy, go2, "pybullet", "field", stream=TUNING).play(0, watch)
    assert (result.failure, result.tilt > 50) == (None, True)
    assert (
        np.max(torques[: round(result.seconds * 200)], axis=0) < 0.601 * go2.allowed.torque
    ).all()


def test_a_policy_that_stays_down_runs_out_of_time_and_fails_its_check(go2, monkeypatch):
    monkeypatch.setattr(RecoveryExaminer, "episodes", 1)
    limp = statue(go2, goal={"kind": "recovery"}, kp=0)
    found = verdict.check_policy(limp, with_keys(go2, "recovery", seconds=0.2), Workers(1))
    assert not found.ok
    assert "0 of 1 falls in mujoco (recovery_timeout" in found.findings[-1].text


def test_the_benchmark_reports_its_tries_and_takes_no_walking_policy(capsys):
    assert main(["bench", "recovery", "--runs", "1", "--tuning", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["success"], result["failures"]) == (1, {})
    assert 1 < result["median_seconds"] < 10
    assert main(["bench", "recovery", "go2_walk"]) == 2
    assert "not 'recovery'" in capsys.readouterr().err


def test_a_recovery_policy_is_never_run_as_a_walking_one(capsys):
    assert main(["run", "--policy", "go2_recover"]) == 2
    assert "Pass it as recovery" in capsys.readouterr().err


def test_eval_counts_a_robot_that_stays_down_as_a_fall(go2, tmp_path, capfd, monkeypatch):
    monkeypatch.setattr(
        "sim2real.sim.stage.STAGES", {}
    )  # With no renderer, the report is still made.
    limp, page = tmp_path / "limp.onnx", tmp_path / "page.html"
    limp.write_bytes(statue(go2, goal={"kind": "recovery"}, kp=0).model)
    words = ["eval", "go2_recover", str(limp), "--robots", "nominal", "--runs", "1", "--jobs", "1"]
    assert main([*words, "--json", "--report", str(page)]) == 0
    result = json.loads(capfd.readouterr().out)
    assert (result["score"], result["falls"], result["runs"]) == (1, 0, 1)
    (down,) = result["policies"][1]["results"]
    assert (down["score"], down["falls"], down["failures"]) == (0, 1, {"recovery_timeout": 1})
    assert "limp: not ready" in page.read_text()
