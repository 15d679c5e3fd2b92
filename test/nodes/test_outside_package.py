"""The guide's package, installed as a stranger's would be."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from live_graph import Session

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/socket_robot"
SIM2REAL = [sys.executable, "-m", "sim2real"]


def test_its_task_is_trained_evaluated_and_run_on_its_driver(go2, tmp_path, monkeypatch):
    source, site = shutil.copytree(EXAMPLE, tmp_path / "source"), tmp_path / "site"
    offline = "--no-deps", "--no-index", "--no-build-isolation", "--quiet"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *offline, "-t", site, source], check=True
    )
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    patient = re.sub(r"(state|command)_timeout: \S+", r"\1_timeout: 5", go2.yaml_text)
    windows = "\nhazards:\n  clock_jump: 5\n  frozen_window: 5\n  tracking: {window: 5}\n"
    (tmp_path / "robot.yaml").write_text(patient.replace("\nhazards:\n", windows))

    def answer(*words):
        command = [*SIM2REAL, *words, "--json"]
        return json.loads(subprocess.check_output(command, cwd=tmp_path, timeout=200))

    answer("train", "source/creep.yaml", "--out", "run", "--steps", "3000", "--processes", "1")
    log = EventAccumulator(str(tmp_path / "run/tensorboard")).Reload()
    assert log.Scalars("reward/stamping")[-1].value < 0
    contract = json.loads(onnx.load(tmp_path / "run/policy.onnx").metadata_props[0].value)
    assert contract["task"] == "creep" and contract["observation"][3]["term"] == "goal_speed"
    scored = answer("eval", "run/policy.onnx", "--robots", "nominal", "--jobs", "1")
    assert (scored["runs"], scored["falls"]) == (1, 0)  # So far it only steps on the spot.

    emulate = [*SIM2REAL, "emulate", "socket", "--socket", "robot", "--json"]
    with Session(emulate, tmp_path) as emulator:
        emulator.probe.wait(lambda: emulator.log or emulator.process.poll(), "the emulator")
        run = [*SIM2REAL, "run", "--backend", "socket", "--robot", "robot.yaml", "--unchecked"]
        run += ["--arm", "--policy", "run/policy.onnx", "--course", "standard"]
        options = {"env": emulator.environment, "cwd": tmp_path, "text": True, "timeout": 200}
        refused = subprocess.run(run, capture_output=True, **options)
        assert (refused.returncode, "Name it with --socket" in refused.stderr) == (2, True)
        done = json.loads(subprocess.check_output([*run, "--socket", "robot", "--json"], **options))
        assert not done["fell"] and done["score"] == pytest.approx(scored["score"], abs=0.25)
        emulator.process.terminate()
        assert emulator.finish() == 0
        assert max(emulator.result["peak_torque"].values()) > 5  # as standing up takes
