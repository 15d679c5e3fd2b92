import json
from dataclasses import replace

import numpy as np
import pytest

from demonstrated_dataset import START, dataset, imitator
from sim2real import Policy, Refusal
from sim2real.bags.lerobot.angles import Angles
from sim2real.bags.lerobot.dataset import Dataset
from sim2real.cli.main import main
from sim2real.evaluate.check.beginnings import KEY, Beginnings, Changes
from sim2real.evaluate.passes import require_pass


@pytest.fixture
def check(so101, tmp_path, capfd, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))

    def run(spoil=lambda moment: moment, **keys):
        (file := tmp_path / "policy.onnx").write_bytes(imitator(so101, **keys).model)
        folder = dataset(tmp_path / "dataset", so101, spoil)
        status = main(["check", str(file), "--against", str(folder), "--json", "--jobs", "1"])
        result = json.loads(capfd.readouterr().out)
        assert status == (not result["ok"])
        return {each["topic"]: f"{each['status']} {each['text']}" for each in result["findings"]}

    return run


def named(findings):
    return [t for t, text in findings.items() if text.startswith("fail") and t != "dataset"]


def swapped(moment):
    return replace(
        moment, pixels={"front": moment.pixels["wrist"], "wrist": moment.pixels["front"]}
    )


def bgr(moment):
    return replace(moment, pixels=moment.pixels | {"wrist": moment.pixels["wrist"][..., ::-1]})


def recalibrated(moment):
    shift = np.radians([0, 0, -12, 0, 0, 0])
    return replace(moment, positions=moment.positions + shift, targets=moment.targets + shift)


def test_a_sound_policy_passes_and_may_run_on_hardware(check, so101, tmp_path):
    findings = check()
    assert findings["dataset"].startswith("ok") and "by 0.0°" in findings["dataset"]
    assert not named(findings) and "rollout" not in findings
    require_pass(Policy.load(tmp_path / "policy.onnx"), so101)


@pytest.mark.parametrize(
    ("mistake", "topic", "words"),
    [
        ({"spoil": swapped}, "cameras", "'front' and 'wrist' are swapped"),
        ({"spoil": bgr}, "colours", "(BGR) in wrist:"),
        ({"units": "range"}, "units", "are in degrees"),
        ({"spoil": recalibrated}, "zeros", "with elbow_flex -12° from"),
    ],
)
def test_a_mistake_is_named_and_bars_hardware(check, so101, tmp_path, mistake, topic, words):
    findings = check(**mistake)
    assert named(findings) == [topic] and words in findings[topic]
    with pytest.raises(Refusal, match="failed its last check"):
        require_pass(Policy.load(tmp_path / "policy.onnx"), so101)


def test_what_the_network_does_not_notice_is_told_from_how_the_episodes_begin(so101, tmp_path):
    def tinted(moment):
        return replace(moment, pixels=moment.pixels | {"front": moment.pixels["front"] // 8})

    spoils = {"then": tinted, "now": lambda moment: recalibrated(swapped(tinted(moment)))}
    then, now = (
        Angles(Dataset(dataset(tmp_path / n, so101, spoil))) for n, spoil in spoils.items()
    )
    contract = imitator(so101, provenance={KEY: Beginnings.of(then).model_dump()}).contract
    cameras, zeros = (changes := Changes(contract, now)).warnings(())
    assert "'front' and 'wrist' are swapped" in cameras.text and "elbow_flex -12°" in zeros.text
    assert not [*Changes(contract, then).warnings(()), *changes.warnings(("cameras", "zeros"))]


def test_a_policy_of_another_task_fails(check):
    findings = check(lambda moment: replace(moment, targets=2 * START - moment.targets))
    assert findings["dataset"].startswith("fail")


def test_it_says_how_much_the_monitor_would_clamp(check, so101):
    def too_wide(moment):  # The gripper is at its stop, which the monitor keeps 0.04 rad from.
        upper = so101.allowed.upper[5]
        return replace(
            moment,
            positions=np.append(moment.positions[:5], upper - 0.1),
            targets=np.append(moment.positions[:5], upper),
        )

    assert "would change 100% of the demonstrated targets" in (text := check(too_wide)["clamps"])
    assert text.startswith("warn") and "position" in text


@pytest.mark.parametrize("command", ["eval", "check"])
def test_without_its_dataset_nothing_scores_it(so101, tmp_path, capfd, command):
    (file := tmp_path / "policy.onnx").write_bytes(imitator(so101).model)
    assert main([command, str(file)]) == 2
    assert "--against DATASET" in capfd.readouterr().err
    assert not (tmp_path / "policy.check.json").exists()
