"""The driver on a server of the protocol that others wrote, with their model of an FR3."""

import importlib.util
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

ALONE = 'ip link set lo up; [ "$(ip -o link | wc -l)" = 1 ]; exec "$@"'
INSIDE = ["unshare", "--map-root-user", "--net", "sh", "-ec", ALONE, "sh"]


def test_it_drives_franky_sim(arm, tmp_path):
    if not importlib.util.find_spec("franky_sim"):
        pytest.skip("franky-sim is not installed")
    if not shutil.which("unshare") or subprocess.run([*INSIDE, "true"], check=False).returncode:
        pytest.skip("franky-sim binds every interface, and no loopback-only namespace can be made")
    command = [*INSIDE, sys.executable, Path(__file__).with_name("franky_trial.py")]
    seen = json.loads(subprocess.check_output(command, cwd=tmp_path, timeout=300).splitlines()[-1])
    assert seen["mismatch"] == approx([0, 0], abs=1e-4)
    assert seen["unarmed"] == approx([0.45, 0, 0.09], abs=0.002)
    assert seen["armed"] == approx([0.45, 0.45 * 0.04, 0.09], abs=0.003)
    assert seen["modes"] == ["kMove", "kIdle", "kMove", "kIdle"]
    assert (seen["hazards"], seen["status"]) == ({}, 0)
