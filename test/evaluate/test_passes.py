import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from sim2real import Policy, Refusal
from sim2real.evaluate.passes import record_check, require_pass
from tiny_policies import statue

FORMATS = Path(__file__).parents[1] / "formats"


def saved(policy, path):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(policy.model)
    return Policy.load(path)


def named(profile, name):
    return replace(profile, keys=profile.keys.model_copy(update={"name": name}))


def test_the_shipped_policy_ships_with_its_pass(walker, go2):
    """After replacing the model, run `sim2real check go2_walk` and commit its record too."""
    assert require_pass(walker, go2) is None


def test_a_format_1_record_still_counts(go2):
    assert require_pass(Policy.load(FORMATS / "policy_1.onnx"), named(go2, "arm")) is None


def test_a_pass_is_for_those_bytes_on_that_robot(go2, tmp_path):
    policy = saved(statue(go2), tmp_path / "p.onnx")
    with pytest.raises(Refusal, match=r"no check on record.*sim2real check.*--unchecked"):
        require_pass(policy, go2)
    assert record_check(policy, go2, True, 0.9) == tmp_path / "p.check.json"
    require_pass(policy, go2)
    with pytest.raises(Refusal, match="no check on record for the robot 'go1'"):
        require_pass(policy, named(go2, "go1"))
    with pytest.raises(Refusal, match="has changed since"):
        require_pass(saved(statue(go2, kp=61), tmp_path / "p.onnx"), go2)


def test_a_pass_travels_and_a_later_failure_voids_every_copy(go2, tmp_path):
    policy = saved(statue(go2), tmp_path / "laptop" / "p.onnx")
    record_check(policy, go2, True, 0.9)
    copy = Policy.load(shutil.copytree(tmp_path / "laptop", tmp_path / "robot") / "p.onnx")
    require_pass(copy, go2)
    record_check(policy, go2, False, 0.1)
    for one in (policy, copy):
        with pytest.raises(Refusal, match="failed its last check"):
            require_pass(one, go2)
    record_check(policy, go2, True, 0.9)
    require_pass(copy, go2)


def test_a_folder_that_takes_no_record_falls_back_on_the_users(go2, tmp_path):
    policy = saved(statue(go2), tmp_path / "models" / "p.onnx")
    # Unlike a read-only folder, a path through a file stops root too.
    policy.source = str(tmp_path / "models" / "p.onnx" / "p.onnx")
    assert record_check(policy, go2, True, 0.9).is_relative_to(tmp_path / "state")
    require_pass(policy, go2)


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "corrupt"), ('{"ok": true}', "corrupt"), ('{"format": 2}', "Upgrade")],
)
def test_an_unreadable_record_is_no_pass(go2, tmp_path, text, message):
    (tmp_path / "p.check.json").write_text(text)
    with pytest.raises(Refusal, match=message):
        require_pass(saved(statue(go2), tmp_path / "p.onnx"), go2)


def test_asking_for_a_pass_loads_no_simulator():
    code = "import sys, sim2real.evaluate.passes; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"mujoco", "pybullet", "scipy", "torch", "onnx"} & set(loaded)
