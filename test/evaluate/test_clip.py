import io
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from sim2real import Policy, Refusal
from sim2real.evaluate.report import clip
from sim2real.evaluate.report.camera import pictures
from sim2real.evaluate.snapshot import Snapshot
from sim2real.evaluate.tabletop import Setting
from sim2real.robot.profile import Profile
from sim2real.robot.state import level
from sim2real.sim import stage
from sim2real.sim.terrain import FLAT, Terrain
from sim2real.tasks.velocity.clip import WalkTake
from sim2real.tasks.velocity.course import Course
from sim2real.tasks.velocity.walk import Walking

pytest.importorskip("mujoco")
SIZE = (160, 90)


@pytest.fixture
def boxy(go2, tmp_path):
    """Of its own primitives, which draw quickly. It is orange."""
    text = re.sub(r"visuals:.*\n", "", go2.yaml_text).replace("go2.urdf", "boxy.urdf")
    (tmp_path / "boxy.urdf").write_text(re.sub(r'rgba="[^"]*"', 'rgba="1 0.4 0 1"', go2.urdf_text))
    (tmp_path / "boxy.yaml").write_text(text)
    return Profile.load(tmp_path / "boxy.yaml")


def standing(robot, x=0.0, z=0.33):
    place = {"position": np.array([x, 0, z]), "orientation": level()}
    return Snapshot(time=0.0, joint_positions=robot.keys.poses.stand, **place)


def orange(picture):
    red, _, blue = np.asarray(picture).astype(int).transpose(2, 0, 1)
    return np.argwhere(red - blue > 70)


@pytest.mark.parametrize("engine", list(stage.STAGES))
def test_the_body_is_drawn_where_it_is(boxy, engine, monkeypatch):
    pytest.importorskip(engine)
    monkeypatch.setattr(stage, "STAGES", {engine: stage.STAGES[engine]})
    shots = [standing(boxy)] * 40
    shots[10], shots[30] = standing(boxy, x=0.2), standing(boxy, z=0.2)
    usual, ahead, low = (
        orange(p).mean(axis=0) for p in pictures(boxy, FLAT, shots, SIZE, [20, 10, 30])
    )
    assert ahead[1] > usual[1] + 10 and low[0] > usual[0] + 8


def test_the_camera_follows_the_robot_up_steps_which_are_drawn(boxy):
    shots = [standing(boxy)] * 20 + [standing(boxy, x=2.4, z=0.5 + 0.33)] * 20
    steps = Terrain.parse("steps:0.1")
    below, above = pictures(boxy, steps, shots, SIZE, [0, 39])
    assert orange(above).mean(axis=0) == pytest.approx(orange(below).mean(axis=0), abs=1)
    red, _, blue = above[-10:].astype(int).transpose(2, 0, 1)
    assert (red > blue).mean() > 0.5  # Terrain is sandy, and the floor bluish.


def test_without_opengl_pybullet_draws_and_without_that_both_cures_are_named(monkeypatch):
    pytest.importorskip("pybullet")

    def lacking():
        raise Refusal("Install Mesa.")

    monkeypatch.setattr("sim2real.sim.mujoco_stage.headless_context", lacking)
    opened = stage.open_stage([], SIZE, 1.0)
    opened.close()
    assert type(opened).__name__ == "PyBulletStage"
    monkeypatch.setattr(stage, "STAGES", {"mujoco": "MuJoCoStage", "absent": ""})
    with pytest.raises(Refusal, match=r"Install Mesa.*pip install '\.\[absent\]'"):
        stage.open_stage([], SIZE, 1.0)


def test_a_video_and_a_clip_run_at_true_speed(boxy, walker, monkeypatch):
    av = pytest.importorskip("av")
    monkeypatch.setattr(clip, "VIDEO_SIZE", (320, 180))
    monkeypatch.setattr(clip, "VIDEO_RATE", 5)
    monkeypatch.setattr("sim2real.tasks.velocity.clip.MOMENT", 0.2)
    course, states = Course(((0.5, 0, 0),), lead_in=0.2, goal_seconds=1.2), []
    scenario = Walking(walker, boxy, "mujoco", "nominal", course)
    walk = replace(scenario, watch=lambda loop: states.append(loop.now)).play(0)
    take = WalkTake("<b>", scenario, 0)
    with av.open(io.BytesIO(take.video())) as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
        assert video.streams.video[0].codec_context.name == "h264"
        assert video.duration / 1e6 == pytest.approx(states[-1] + 1, abs=0.25)
    assert orange(frames[-1])[:, 0].mean() < orange(frames[0])[:, 0].mean() - 20  # It stood up.
    caption, gif = take.clip()
    shown = Image.open(io.BytesIO(gif))
    assert shown.n_frames == pytest.approx(4, abs=1) and shown.info["duration"] == 50
    assert f"score {walk.score:.2f}" in caption
    monkeypatch.setattr(clip, "LONGEST_CLIP", 0.3)
    assert Image.open(io.BytesIO(clip.Take("any task", scenario, 0).clip()[1])).n_frames == 3


def test_watching_changes_nothing_in_an_episode_with_a_noisy_camera(so101):
    setting = Setting(Policy.load("so101_reach"), so101, "mujoco", "field", "unseen")
    watched = replace(setting, watch=lambda loop: None)
    assert watched.play(1, seconds=0.3).error == setting.play(1, seconds=0.3).error
