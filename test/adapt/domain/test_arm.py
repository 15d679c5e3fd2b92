import json
from dataclasses import replace

import numpy as np
import pytest

from sim2real import Policy, Refusal
from sim2real.adapt.domain.gaps import Gaps
from sim2real.adapt.finetune.choices import Choices
from sim2real.adapt.finetune.comparison import Comparison
from sim2real.adapt.finetune.finetuning import Hooks
from sim2real.bags.log import read_log
from sim2real.cli.main import main
from sim2real.evaluate.gap.footage import Footage
from sim2real.evaluate.gap.measure import Gap
from sim2real.evaluate.gap.posing import Stage
from sim2real.evaluate.recording import record
from sim2real.evaluate.tabletop import Setting, run_episode
from sim2real.evaluate.tally import Episode, Tally
from sim2real.tasks.tabletop.adaptation import encoder_alignment, tuning
from sim2real.tasks.tabletop.adaptation.adaptation import ArmAdaptation, Sight
from sim2real.tasks.tabletop.adaptation.experience import read_experience
from sim2real.tasks.tabletop.adaptation.retouching import Donors


@pytest.fixture(scope="module")
def reacher(so101):
    return Policy.load("so101_reach")


@pytest.fixture(scope="module")
def bag(so101, reacher, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unseen") / "reach"
    with Setting(reacher, so101).episode(0, quick=True) as loop, record(loop, folder):
        run_episode(loop)
    return folder


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    for name, value in {"robots": 4, "batch": 8, "reuse": 1}.items():
        monkeypatch.setitem(tuning.STUDENT, name, value)
    monkeypatch.setattr(encoder_alignment, "UPDATES", 3)


def test_the_frames_that_judge_are_not_learned_from(reacher, bag):
    lessons, held_out = read_experience(reacher, [read_log(bag)])
    assert not set(lessons.footage.times) & set(held_out.footage.times)
    assert len(lessons.footage) / len(held_out.footage) == pytest.approx(4, 0.15)


def test_a_donor_gives_its_scenery_without_the_object_and_the_objects_colour(so101, reacher):
    frame = np.full((1, 64, 64, 3), (40, 90, 160), np.uint8)
    frame[0, 8:14, 8:14] = (204, 0, 0)
    with Stage(reacher.contract, so101) as stage:
        donors = Donors.of(Footage(np.zeros(1), so101.keys.poses.stand[None], frame), stage)
    assert (donors.scenery == (40, 90, 160)).all()
    assert donors.objects[0] == pytest.approx((0.8, 0, 0))


def test_the_command_writes_a_child_that_names_its_parent_and_bag(reacher, bag, tmp_path, capfd):
    words = ["finetune", "so101_reach", "--bag", bag, "--method", "mmd", "--pixel", "--steps", 16]
    words = list(map(str, [*words, "--runs", 1, "--jobs", 1, "--out", tmp_path / "out", "--json"]))
    assert main(words) == 0
    result, child = json.loads(capfd.readouterr().out), Policy.load(tmp_path / "out/policy.onnx")
    made = child.contract.provenance["finetune"]
    assert (made["method"], made["pixel"], made["steps"]) == ("mmd", True, 16)
    assert made["parent"]["sha256"] == reacher.sha256 != child.sha256
    assert [entry["sha256"] for entry in made["data"]] == [read_log(bag).digest]
    assert made["recommended"] == result["recommended"] and result["before"]["score"] == 1
    assert result["gap"].keys() == {"images", "proprioception"} and result["found"]["before"] > 0.9
    assert child.contract.model_copy(update={"provenance": {}}).to_data() == (
        reacher.contract.model_copy(update={"provenance": {}}).to_data()
    )
    assert main(words) == 2


def test_a_child_that_has_learned_nothing_acts_as_its_parent(so101, reacher, bag):
    adaptation = ArmAdaptation(reacher, so101, [read_log(bag)], Choices("adversarial"))
    adaptation.iterate = lambda _: {}
    sight = adaptation.evidence(adaptation.learn(Hooks(stop=lambda: True)))
    assert sight.gaps.after == sight.gaps.before
    assert "no narrower" in sight.objection


@pytest.mark.parametrize(
    ("policy", "more", "cause"),
    [
        ("so101_reach", [], "Choose from: imitate, adversarial, mmd, pixel"),
        ("so101_reach", ["--method", "mmd", "--twin", "twin.yaml"], "Leave --twin out"),
        ("go2_walk", ["--method", "mmd"], "for the robot 'go2', not 'so101'"),
        ("go2_walk", ["--pixel"], "--pixel is for"),
    ],
)
def test_what_does_not_fit_is_refused(bag, tmp_path, monkeypatch, capsys, policy, more, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "twin.yaml").write_text("parameters: {delay: 0.01}")
    assert main(["finetune", policy, "--bag", str(bag), "--out", str(tmp_path / "o"), *more]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "o").exists()


def test_a_bag_of_a_few_frames_is_refused(so101, reacher, tmp_path):
    with Setting(reacher, so101).episode(0, quick=True) as loop, record(loop, tmp_path / "bag"):
        run_episode(loop, seconds=0.2)
    with pytest.raises(Refusal, match=r"only \d+ frames"):
        read_experience(reacher, [read_log(tmp_path / "bag")])


def test_a_child_is_recommended_only_if_nothing_got_worse():
    def tally(*failures, fault=None):
        return Tally(None, [Episode(score=not f, failure=f, fault=fault) for f in failures])

    wide, narrow = ({"images": Gap(distance, 0, (1, 1))} for distance in (3, 2))
    sight = Sight(Gaps(wide, narrow), (0.5, 0.9))
    good = Comparison(*[tally(*[None] * 36, *["missed"] * 4)] * 2, 40, False, "", sight)
    stopped = tally(*[None] * 40, fault="workspace")
    assert good.objection is None
    for change, words in (
        ({"after": tally("missed", "missed")}, "scores less"),
        ({"after": tally(None, None, fault="workspace")}, "stopped more often"),
        (dict.fromkeys(("before", "after"), tally(*[None, "missed"] * 20)), "under the 0.6"),
        (dict.fromkeys(("before", "after"), stopped), "still falls or is stopped"),
        (dict.fromkeys(("before", "after"), tally(*[None] * 39)), "needs --runs 40"),
        ({"evidence": replace(sight, found=None)}, "no held-out frame"),
        ({"evidence": replace(sight, found=(0.9, 0.5))}, "fewer of the recorded frames"),
        ({"evidence": replace(sight, gaps=Gaps(narrow, wide))}, "no narrower"),
    ):
        assert words in replace(good, **change).objection


def test_the_report_shows_the_frames_and_both_gaps(bag, tmp_path, capfd):
    assert main(["report", str(bag), "-o", str(tmp_path / "page.html"), "--json"]) == 0
    result, page = json.loads(capfd.readouterr().out), (tmp_path / "page.html").read_text()
    assert result["camera"]["rate"] == pytest.approx(20, 0.01)
    assert result["gap"].keys() == {"images", "proprioception"}
    assert f"<td>{result['gap']['images']['distance']:.1f}</td>" in page
