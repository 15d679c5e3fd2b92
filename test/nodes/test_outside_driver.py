"""The guide's package, installed as a stranger's would be."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from live_graph import Session

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/socket_robot"
SIM2REAL = [sys.executable, "-m", "sim2real"]


def test_its_driver_is_emulated_and_walks_a_course(go2, tmp_path, monkeypatch):
    source, site = shutil.copytree(EXAMPLE, tmp_path / "source"), tmp_path / "site"
    offline = "--no-deps", "--no-index", "--no-build-isolation", "--quiet"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *offline, "-t", site, source], check=True
    )
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    patient = re.sub(r"(state|command)_timeout: \S+", r"\1_timeout: 5", go2.yaml_text)
    windows = "\nhazards:\n  clock_jump: 5\n  frozen_window: 5\n  tracking: {window: 5}\n"
    (tmp_path / "robot.yaml").write_text(patient.replace("\nhazards:\n", windows))

    emulate = [*SIM2REAL, "emulate", "socket", "--socket", "robot", "--json"]
    with Session(emulate, tmp_path) as emulator:
        emulator.probe.wait(lambda: emulator.log or emulator.process.poll(), "the emulator")
        run = [*SIM2REAL, "run", "--backend", "socket", "--robot", "robot.yaml", "--unchecked"]
        run += ["--arm", "--course", "short"]
        options = {"env": emulator.environment, "cwd": tmp_path, "text": True, "timeout": 200}
        refused = subprocess.run(run, capture_output=True, **options)
        assert (refused.returncode, "Name it with --socket" in refused.stderr) == (2, True)
        done = subprocess.run([*run, "--socket", "robot"], stdout=subprocess.PIPE, **options)
        assert (done.returncode, done.stdout.endswith("course, no fall.\n")) == (0, True)
        emulator.process.terminate()
        assert emulator.finish() == 0
        assert max(emulator.result["peak_torque"].values()) > 5  # as standing up takes
