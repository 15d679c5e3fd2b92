import json
import shlex
import signal
import subprocess
import sys

import pytest

from live_graph import Session
from sim2real.cli.main import main
from sim2real.errors import Refusal
from sim2real.policy.runner import Policy
from sim2real.sim.twin import Twin
from sim2real.tasks.in_hand.turns import Turns

SIM2REAL = [sys.executable, "-m", "sim2real"]


@pytest.mark.parametrize("engine", ["mujoco", "pybullet"])
def test_it_turns_a_cube_on_a_field_hand(leap, engine):
    turn = Turns(Policy.load("leap_rotate"), leap, engine).play(1)
    assert turn.passes and turn.seconds == pytest.approx(turn.turn_seconds + 1, abs=0.011)
    assert turn.clamped_share < 0.1


def test_an_engine_without_a_cube_is_refused(leap):
    with pytest.raises(Refusal, match="No engine 'gazebo' has a cube"):
        Turns(Policy.load("leap_rotate"), leap, "gazebo")


@pytest.mark.slow
def test_it_is_trained_and_fine_tuned_by_the_usual_commands(leap, tmp_path, capsys):

    (twin := tmp_path / "twin.yaml").write_text(Twin.load_or_nominal(None, leap).text)
    run, tuned = tmp_path / "run", tmp_path / "tuned"
    assert main(f"train leap_rotate --out {run} --steps 100 --robots 8 --processes 1".split()) == 0
    capsys.readouterr()
    words = f"finetune {run}/policy.onnx --twin {twin} --out {tuned} --steps 100 --runs 1 --json"
    assert main(words.split()) == 0
    assert json.loads(capsys.readouterr().out)["recommended"] is False
    assert Policy.load(tuned / "policy.onnx").contract.goal.kind == "in_hand"


@pytest.mark.slow
def test_the_graph_turns_the_cube_on_the_emulator(tmp_path):
    emulate = ["emulate", "dynamixel", "--port", tmp_path / "port", "--json"]
    with Session([*SIM2REAL, *emulate], tmp_path) as emulator:
        emulator.probe.wait(lambda: "--arm" in emulator.log or emulator.process.poll(), "its port")
        (line,) = (line for line in emulator.log.splitlines() if "--arm" in line)
        command = [*SIM2REAL, *shlex.split(line)[1:], "--json"]
        run = subprocess.run(
            command, env=emulator.environment, capture_output=True, text=True, timeout=150
        )
        emulator.process.send_signal(signal.SIGINT)
        assert emulator.finish() == 0
    assert run.returncode == 0 and "The hand's torque is off." in run.stderr, run.stderr
    assert json.loads(run.stdout)["score"] == 1
    assert max(emulator.result["peak_torque"].values()) <= 0.28
