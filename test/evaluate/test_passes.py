import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from pydantic import Field

from sim2real import Policy, Refusal
from sim2real.evaluate.check import inspection
from sim2real.evaluate.fingerprint import fingerprint
from sim2real.evaluate.passes import record_check, require_pass
from sim2real.robot.profile import Profile
from sim2real.robot.profile_schema import Hazards, PositiveAmounts, ProfileKeys
from sim2real.schema import parse_yaml, validate
from tiny_policies import statue

FORMATS = Path(__file__).parents[1] / "formats"
SHIPPED = sorted(path.stem for path in (Path(__file__).parents[2] / "models").glob("*.onnx"))


@pytest.fixture(autouse=True)
def own_records(own_state, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


def saved(policy, path):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(policy.model)
    return Policy.load(path)


def named(profile, name):
    return replace(profile, keys=profile.keys.model_copy(update={"name": name}))


def edited(profile, old="", new="", urdf=("", "")):
    assert old in profile.yaml_text and urdf[0] in profile.urdf_text
    texts = profile.yaml_text.replace(old, new, 1), profile.urdf_text.replace(*urdf, 1)
    return Profile.parse(*texts, "edited")


@pytest.mark.parametrize("name", SHIPPED)
def test_each_shipped_policy_ships_with_its_pass(name, request):
    """After changing a model or a profile, run `sim2real check NAME` and commit the record."""
    profile = request.getfixturevalue(name.split("_")[0])
    assert require_pass(Policy.load(name), profile) is None


@pytest.mark.parametrize("name", SHIPPED)
def test_each_shipped_policy_can_be_inspected(name, request):
    policy, profile = Policy.load(name), request.getfixturevalue(name.split("_")[0])
    found = [inspection.names(policy, profile), *inspection.ranges(policy.contract, profile)]
    assert "fail" not in {finding.status for finding in found}
    assert "on this computer" in inspection.inference(policy).text


def test_a_format_1_pass_opens_but_vouches_for_no_profile(go2):
    with pytest.raises(Refusal, match=r"earlier release.*sim2real check"):
        require_pass(Policy.load(FORMATS / "policy_1.onnx"), named(go2, "arm"))


def test_a_later_format_1_failure_voids_a_pass(go2, tmp_path):
    policy = saved(statue(go2), tmp_path / "p.onnx")
    record_check(policy, go2, True, 0.9)
    old = json.loads((FORMATS / "policy_1.check.json").read_text())
    old |= {"sha256": policy.sha256, "robot": "go2", "ok": False, "checked": "2999-01-01T00:00:00Z"}
    (tmp_path / "state/sim2real/checks").mkdir(parents=True)
    (tmp_path / f"state/sim2real/checks/{policy.sha256}.check.json").write_text(json.dumps(old))
    with pytest.raises(Refusal, match="failed its last check, on 2999"):
        require_pass(policy, go2)


def test_a_format_2_pass_still_counts(tmp_path):
    shutil.copy(FORMATS / "policy_2.check.json", tmp_path / "p.check.json")
    policy = saved(Policy.load(FORMATS / "policy_1.onnx"), tmp_path / "p.onnx")
    assert require_pass(policy, Profile.load(FORMATS / "profile_1.yaml")) is None


@pytest.mark.parametrize(
    ("change", "part"),
    [
        ({"old": "  kp: 100", "new": "  kp: 90"}, "limits"),
        ({"old": "tilt_degrees: 50", "new": "tilt_degrees: 45"}, "hazards"),
        ({"old": "rpy: [0, 0, 0]", "new": "rpy: [0, 0, 3.1416]"}, "imu"),
        ({"urdf": ('<axis xyz="0 1 0"', '<axis xyz="0 -1 0"')}, "urdf"),
        ({"urdf": ('<mass value="', '<mass value="1')}, "urdf"),
        ({"urdf": ('effort="23.7"', 'effort="23.8"')}, "urdf"),
    ],
)
def test_a_pass_ends_with_a_change_of_the_profile_or_the_urdf(go2, tmp_path, change, part):
    policy = saved(statue(go2), tmp_path / "p.onnx")
    record_check(policy, go2, True, 0.9)
    with pytest.raises(Refusal, match=rf"differs from this one in: {part}\."):
        require_pass(policy, edited(go2, **change))


def test_how_a_profile_is_written_makes_no_difference(go2):
    data = parse_yaml(go2.yaml_text, "")
    data |= {"urdf": "moved.urdf", "estimator": {"gyro": "5e-2"}, "base": "floating"}
    data["limits"]["kp"] = [100.0] * 12
    del data["recovery"], data["format"]  # They hold their defaults.
    robot = ElementTree.fromstring(go2.urdf_text)
    robot[:] = robot[::-1]
    text = "# Mine.\n" + json.dumps(dict(reversed(data.items())))
    other = Profile.parse(text, ElementTree.tostring(robot, encoding="unicode"), "other")
    assert fingerprint(other) == fingerprint(go2)


def test_a_key_that_a_later_release_adds_makes_no_difference(go2):
    class LaterHazards(Hazards):
        patience: float = 0.3

    class LaterKeys(ProfileKeys):
        hazards: LaterHazards = LaterHazards()
        brakes: PositiveAmounts = Field(default=2)

    keys = validate(LaterKeys, parse_yaml(go2.yaml_text, ""), "")
    assert fingerprint(replace(go2, keys=keys)) == fingerprint(go2)


def test_each_profile_keeps_its_own_verdict(go2, tmp_path):
    policy, other = saved(statue(go2), tmp_path / "p.onnx"), edited(go2, "  kp: 100", "  kp: 90")
    record_check(policy, go2, True, 0.9)
    record_check(policy, other, False, 0.1)
    require_pass(policy, go2)
    with pytest.raises(Refusal, match="failed its last check"):
        require_pass(policy, other)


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
    [("", "corrupt"), ('{"ok": true}', "corrupt"), ('{"format": 3}', "Upgrade")],
)
def test_an_unreadable_record_is_no_pass(go2, tmp_path, text, message):
    (tmp_path / "p.check.json").write_text(text)
    with pytest.raises(Refusal, match=message):
        require_pass(saved(statue(go2), tmp_path / "p.onnx"), go2)


def test_asking_for_a_pass_loads_no_simulator():
    code = "import sys, sim2real.evaluate.passes; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"mujoco", "pybullet", "scipy", "torch", "onnx"} & set(loaded)
