import json
import math
from pathlib import Path

import pytest

from sim2real.errors import Refusal
from sim2real.hardware.feetech.calibration import Calibration, find_calibration
from sim2real.hardware.feetech.checks import require_setup

SAMPLE = Path(__file__).parents[2] / "formats" / "lerobot_calibration.json"


def test_zero_is_mid_range_and_the_gripper_counts_up_from_closed(so101):
    calibration = Calibration.load(SAMPLE, so101)
    counts = [2050, 2000 + 1024, 2005 - 512, 2025, 2047, 2030 + 1024]
    angles = [0, math.pi / 2, -math.pi / 4, 0, -math.pi / 4096, math.radians(80)]
    assert calibration.angles(counts) == pytest.approx(angles, abs=1e-6)
    assert calibration.counts(calibration.angles(counts)) == counts


def test_motors_match_by_name_in_a_file_that_windows_saved(so101, tmp_path):
    backwards = dict(reversed(json.loads(SAMPLE.read_text()).items()))
    path = tmp_path / "arm.json"
    path.write_text(json.dumps(backwards, indent="\t"), "utf-8-sig", newline="\r\n")
    calibration, plain = Calibration.load(path, so101), Calibration.load(SAMPLE, so101)
    assert (calibration.ids, list(calibration.zeros)) == ([1, 2, 3, 4, 5, 6], list(plain.zeros))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"elbow_flex"', '"elbow"', "no motor elbow_flex"),
        ("{\n", '{"wheel": {},', "motor 'wheel'"),
        ("{\n", '{"gripper": {},', "'gripper' twice"),
        ("{\n", '{"motor_names": [], "calib_mode": [],', "older format"),
        ('"id": 2', '"id": 1', "shoulder_pan and shoulder_lift the same id"),
        ('"id": 2', '"id": true', "shoulder_lift: id should be a number"),
        ('3, "drive_mode": 0', '3, "drive_mode": 1', "reverses elbow_flex"),
        ("3110", "2500", "elbow_flex is 141°, but the joint turns 194°.*both of its stops"),
        ("3110", "4090", "elbow_flex is 280°.*from its middle"),
        ("3110", "100", "range of elbow_flex"),
        ("3110", "5000", "elbow_flex: range_max"),
        ("3110", "NaN", "elbow_flex: range_max"),
        ("3110}", "3110", "not JSON"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(so101, tmp_path, old, new, cause):
    path = tmp_path / "arm.json"
    path.write_text(SAMPLE.read_text().replace(old, new, 1))
    with pytest.raises(Refusal, match=cause):
        Calibration.load(path, so101)


def test_every_bad_joint_is_named_at_once(so101, tmp_path):
    data = json.loads(SAMPLE.read_text())
    data["shoulder_pan"]["range_max"] = 2400
    data["shoulder_lift"] |= {"range_min": 3, "range_max": 4090}
    data["elbow_flex"] |= {"range_min": 0, "range_max": 4095, "drive_mode": 1}
    data["wrist_flex"]["id"] = "four"
    del data["gripper"]
    (path := tmp_path / "arm.json").write_text(json.dumps(data))
    with pytest.raises(Refusal) as refusal:
        Calibration.load(path, so101)
    lines = str(refusal.value).splitlines()[1:-1]
    named = [
        (joint, "wrapped" in line) for line in lines for joint in so101.joints if joint in line
    ]
    assert named == [
        ("shoulder_pan", False),
        ("shoulder_lift", True),
        ("elbow_flex", False),
        ("elbow_flex", True),
        ("wrist_flex", False),
        ("gripper", False),
    ]


def test_a_file_is_found_by_its_id_where_lerobot_keeps_it(so101, tmp_path, monkeypatch):
    def keep(name):
        path = tmp_path / "lerobot/calibration" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(SAMPLE.read_text())
        return path

    for variable in ("HF_LEROBOT_HOME", "HF_LEROBOT_CALIBRATION"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    with pytest.raises(Refusal, match="Run lerobot-calibrate"):
        find_calibration("")
    with pytest.raises(Refusal, match="leader arm's"):
        require_setup(so101, "port", str(keep("teleoperators/so_leader/left.json")))
    assert keep("robots/so101_follower/left.json") == find_calibration("")
    monkeypatch.setenv("HF_HOME", "elsewhere")
    monkeypatch.setenv("HF_LEROBOT_HOME", str(tmp_path / "lerobot"))
    assert keep("robots/so_follower/right.json") == find_calibration("right")
    with pytest.raises(Refusal, match="Choose from: left, right"):
        find_calibration("")
    with pytest.raises(Refusal, match="Did you mean 'right'"):
        find_calibration("rihgt")
