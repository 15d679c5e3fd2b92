import json
from dataclasses import replace

import numpy as np
import pytest

from pages import Page
from sim2real.cli.main import main
from sim2real.evaluate.check.changes import usual_changes
from sim2real.evaluate.check.verdict import check_policy
from sim2real.evaluate.tabletop import Setting, run_episode, score_episodes
from sim2real.evaluate.workers import Workers
from sim2real.sim import tabletop
from sim2real.tasks.tabletop import examiner
from sim2real.tasks.tabletop.examiner import TabletopExaminer
from tiny_arm_policies import ball, reacher

pytest.importorskip("mujoco")


@pytest.fixture
def setting(so101, monkeypatch):
    """Each episode has the one ball that the tiny policy reaches."""
    monkeypatch.setattr(tabletop, "layout", lambda *_: ball(so101))
    return Setting(reacher(so101), so101, "mujoco", "nominal", "plain")


@pytest.fixture
def path(so101, tmp_path):
    (tmp_path / "a&b.onnx").write_bytes(reacher(so101).model)
    return str(tmp_path / "a&b.onnx")


def test_a_policy_that_sees_the_ball_reaches_it_in_the_unseen_world(setting):
    tally = score_episodes(replace(setting, engine="pybullet", robots="field", look="unseen"), 1)
    assert (tally.score, tally.failures, tally.faults) == (1, {}, [])
    assert 0 < tally.error < 0.02


def test_an_episode_repeats_itself_and_standing_up_quickly_changes_little(setting):
    noisy = replace(setting, robots="field", look="random")
    assert noisy.play(1, 0.3).error == noisy.play(1, 0.3).error != noisy.play(2, 0.3).error
    with setting.episode(0) as loop:
        slow = run_episode(loop, seconds=0.3)
    assert setting.play(0, 0.3).error == pytest.approx(slow.error, abs=3e-3)


@pytest.mark.parametrize(("number", "milliseconds"), [(0, 50), (4, 10)])
def test_each_step_sees_a_new_frame_that_is_a_little_old(setting, number, milliseconds):
    ages = []
    with setting.episode(number, quick=True) as loop:
        loop.start()
        loop.listener = lambda now, step, _: step and ages.append(now.stamp - step[0].image.stamp)
        for _ in range(15):
            loop.step()
    assert ages == [milliseconds * 10**6] * 3


def test_a_camera_that_falls_silent_fails_the_episode(setting):
    with setting.episode(0, quick=True) as loop:
        judge = run_episode(loop, lambda _: setattr(loop.camera, "states_per_frame", {"": 10**6}))
    assert judge.failure == "fault" and judge.seconds < 0.8
    assert "camera image" in str(loop.monitor.fault)


def test_the_layouts_goal_reaches_a_policy_that_places(so101):
    region = {"centre": [0.0388, 0], "radius": [0.1, 0.3], "height": 0.0125}
    goal = {"kind": "pick_place", "default": [0.2, 0, 0.0125], "region": region}
    placer = reacher(so101, goal=goal, observation=["goal", "goal"])
    episode = Setting(placer, so101, "mujoco", "nominal", "plain").play(3, seconds=0.1)
    assert placer.observation[:3] == pytest.approx(episode.layout.goal)
    assert episode.failure == "never touched"


def test_eval_scores_an_arm_and_reports_on_it(path, tmp_path, capfd):
    page, clip = tmp_path / "r.html", tmp_path / "c.gif"
    words = ["--robots", "field", "--runs", "1", "--look", "plain", "--jobs", "1", "--json"]
    assert main(["eval", path, *words, "--report", str(page), "--clip", str(clip)]) == 0
    result = json.loads(capfd.readouterr().out)
    assert (result["score"], result["falls"], result["runs"]) == (0, 0, 1)
    assert result["failures"] == {"never arrived": 1}
    assert result["policies"][0]["verdict"] == "not ready"
    html = page.read_text()
    assert "a&amp;b on so101" in html and "a&b" not in html
    assert all(f"data:image/{kind}" in html for kind in ("gif", "png"))
    assert Page(html).plots[0].on("episodes, %")[0][1].tolist() == [0, 100, 100]
    assert clip.read_bytes().startswith(b"GIF")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--sweep", "delay"], "--sweep is for the velocity task"),
        (["--terrain", "rough:0.05"], "--terrain is for the velocity task"),
        (["--engine", "gazebo"], "No engine 'gazebo' has a table"),
        (["--look", "unsen"], "Did you mean 'unseen'?"),
        (["go2_walk"], "is for the robot 'go2'"),
    ],
)
def test_what_makes_no_sense_for_an_arm_is_refused(path, capfd, words, message):
    assert main(["eval", path, *words]) == 2
    assert message in capfd.readouterr().err


def test_a_look_is_refused_for_a_robot_that_walks(capfd):
    assert main(["eval", "go2_walk", "--look", "plain"]) == 2
    assert "--look is for the push or tabletop task" in capfd.readouterr().err


def test_check_passes_a_sound_arm_policy(setting, monkeypatch):
    monkeypatch.setattr(TabletopExaminer, "episodes", 1)
    verdict = check_policy(setting.policy, setting.profile, Workers(1))
    assert [f for f in verdict.findings if f.status != "ok"] == [] and verdict.score == 1


def test_check_rejects_a_wrong_channel_order_and_names_it(setting, monkeypatch):
    usual = TabletopExaminer.changes
    monkeypatch.setattr(
        TabletopExaminer, "changes", lambda *a: [c for c in usual(*a) if "camera" in c.keys]
    )
    monkeypatch.setattr(TabletopExaminer, "episodes", 1)
    monkeypatch.setattr(examiner, "KEPT", (1, 1))
    wrong = reacher(setting.profile, camera={"size": [48, 48], "channels": "bgr"})
    verdict = check_policy(wrong, setting.profile, Workers(1))
    assert not verdict.ok and verdict.remedy.change.advice == "set camera.channels to rgb"


@pytest.mark.parametrize("order", [[5, 4, 3, 2, 1, 0], [0, 2, 1, 3, 4, 5]])
def test_the_usual_changes_undo_an_arms_joint_order(so101, order):
    right = reacher(so101).contract.to_json()
    wrong = reacher(so101, joints=np.array(so101.joints)[order].tolist()).contract
    undoing = [c for c in usual_changes(wrong, so101) if c.apply(wrong).to_json() == right]
    assert [change.cause for change in undoing] == ["joint order"]


def test_the_vision_benchmark_times_steps_and_both_renderers(path, capfd):
    assert main(["bench", "vision", "--policy", path, "--steps", "10", "--json"]) == 0
    result = json.loads(capfd.readouterr().out)
    assert 0 < result["p50_ms"] <= result["p99_ms"]
    assert set(result["frames"]) == {"mujoco", "pybullet"}
