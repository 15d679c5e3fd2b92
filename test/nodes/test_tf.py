"""TFMessage on the wire, what is left to us beside other publishers, and RViz's config."""

import json

import numpy as np
import pytest
from rosbags.typesys import Stores, get_typestore

from sim2real.errors import Refusal
from sim2real.nodes import cdr, messages, tf_message
from sim2real.nodes.graph import plan
from sim2real.nodes.options import Options
from sim2real.nodes.rviz.setup import config_for
from sim2real.nodes.tf_publisher.others import Others
from sim2real.robot.frames import FrameNames
from sim2real.robot.profile import Profile
from sim2real.robot.transforms import Transform

TYPES = get_typestore(Stores.ROS2_JAZZY)
STILL = (0, 0, 0, 0, 0, 0, 1)


def test_transforms_are_written_and_read_as_the_rosbags_library_does():
    assert TYPES.hash_rihs01(tf_message.NAME) == f"RIHS01_{tf_message.HASH}"
    random = np.random.default_rng(0)
    for count in range(12):
        sent = [
            Transform("p" * a, "é" * b, tuple(random.normal(size=7).tolist()), int(c) * 10**9 + 3)
            for a, b, c in random.integers(1, 10, (count, 3))
        ]
        message = TYPES.deserialize_cdr(cdr.write_transforms(sent), tf_message.NAME)
        for ours, theirs in zip(sent, message.transforms, strict=True):
            link = theirs.transform
            pose = *messages.vector_of(link.translation), *messages.quaternion_of(link.rotation)
            frames = theirs.header.frame_id, theirs.child_frame_id
            assert ours == (*frames, pose, messages.stamp_of(theirs))
        data = bytes(TYPES.serialize_cdr(message, tf_message.NAME))
        assert cdr.read_transforms(data) == sent
        assert cdr.read_transforms(data[:-1]) == sent[:-1]


def test_a_frame_that_another_node_moves_is_ours_again_after_its_silence():
    others, ours = Others(), Transform("odom", "base", STILL)
    others.hear([Transform("map", "odom", STILL)], fixed=False, now=0.0)
    assert others.allow(ours) and others.have("map") and not others.have("world")
    others.hear([ours], fixed=False, now=1.0)
    others.forget(2.9)
    assert not others.allow(ours)
    others.forget(3.1)
    assert others.allow(ours)


def test_odom_places_the_root_that_others_have_put_above_the_base_and_closes_no_loop():
    others, left = Others(), (0, 0, np.sqrt(0.5), np.sqrt(0.5))
    theirs = [
        Transform("footprint", "base_link", (0, 0, 0.3, 0, 0, 0, 1)),
        Transform("base_link", "base", (1, 0, 0, *left)),
    ]
    others.hear(theirs, fixed=True, now=0.0)
    placed = others.to_root(Transform("odom", "base", (5, 0, 0.3, *left), 9))
    assert (placed.parent, placed.child, placed.stamp) == ("odom", "footprint", 9)
    assert placed.pose == pytest.approx((4, 0, 0, 0, 0, 0, 1))
    assert others.allow(placed) and not others.allow(Transform("base", "footprint", STILL))
    others.hear([Transform("odom", "footprint", STILL)], fixed=True, now=0.0)
    assert not others.allow(others.to_root(Transform("odom", "base", STILL)))


def test_an_arm_s_rviz_shows_its_camera_and_sends_goals_in_its_base_frame():
    arm = Profile.load("so101")
    manager = json.loads(config_for(arm, FrameNames.of(arm, "/left")))["Visualization Manager"]
    displays = {each["Class"].rpartition("/")[2]: each for each in manager["Displays"]}
    assert displays.keys() == {"Grid", "RobotModel", "TF", "Image"}
    assert displays["RobotModel"]["TF Prefix"] == "left"
    assert manager["Global Options"]["Fixed Frame"] == "left/base_link"


def test_rviz_is_refused_where_it_is_missing_or_has_no_screen(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(Refusal, match=r"no rviz2.*--view"):
        plan(Options(rviz=True))
    (tmp_path / "rviz2").touch(0o755)
    with pytest.raises(Refusal, match=r"needs a screen.*--view"):
        plan(Options(rviz=True))
