from contextlib import closing

import numpy as np
import pytest

from recordings import EPOCH, MS, header, joint_state, message, write_bag
from sim2real.bags.lerobot.angles import Angles
from sim2real.bags.lerobot.dataset import Dataset
from sim2real.bags.log import open_log
from sim2real.cli.main import main
from sim2real.evaluate.gap.footage import read_reel
from sim2real.evaluate.recording import record
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import nominal
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.tabletop import layout
from watching_policy import watcher


def test_each_run_of_a_policy_is_an_episode_with_its_goal(tmp_path, so101):
    start = {"pose": so101.keys.poses.stand, "layout": layout("pick_place", 0)}
    goals, sent = ([0.22, 0.1, 0.0125], [0.22, -0.1, 0.0125]), []
    with closing(SimulatedRobot(find_engine("pybullet"), so101, nominal(so101), **start)) as robot:
        loop = ControlLoop(robot, watcher(so101))
        with record(loop, tmp_path / "bag"):
            robot.spoil = lambda command: sent.append(command.position) or command
            for goal in goals:
                assert loop.start()
                for _ in range(65):
                    loop.step(goal)
                last = np.array(sent[-10:])
                loop.monitor.stop()
                for _ in range(12):
                    loop.step()
    assert main(["dataset", str(tmp_path / "bag"), "--fps", "20", "-o", str(tmp_path / "set")]) == 0
    dataset = Dataset(tmp_path / "set")
    assert dataset.cameras == {"wrist": (96, 96, 3)} and dataset.origin.task == "tabletop"
    episodes = [Angles(dataset).rows(episode) for episode in dataset.episodes]
    assert [len(rows.states) for rows in episodes] == pytest.approx([13, 13], abs=1)
    np.testing.assert_allclose([rows.goals[-1] for rows in episodes], goals, atol=1e-6)
    assert np.abs(last - episodes[1].actions[-1]).max(axis=1).min() < 1e-6


def test_another_bag_is_split_where_its_camera_stalls(tmp_path, so101, capsys):
    """At 100 Hz, joints are at a tenth of the time. A frame's level is its time in 20 ms."""
    rows = []
    for tick in range(300):
        now = EPOCH + 10 * tick * MS
        for topic, ahead in (("/joint_states", 0), ("/joint_commands", 0.05)):
            rows.append((now, topic, joint_state(now, so101.joints, [tick / 1000 + ahead] * 6)))
        if tick % 10 == 0 and not 100 < tick < 200:
            sizes = {"height": 2, "width": 3, "step": 9, "is_bigendian": 0, "encoding": "rgb8"}
            data = np.full(18, tick // 2, np.uint8)
            image = message("sensor_msgs/Image", header=header(now), data=data, **sizes)
            rows.append((now, "/usb/image", image))
    bag, out = str(write_bag(tmp_path / "bag", rows)), str(tmp_path / "set")
    words = ["dataset", bag, "--robot", "so101", "--fps", "25", "--camera", "top=/usb/image"]
    assert main([*words, "-o", out]) == 2 and "Add --images" in capsys.readouterr().err
    assert main([*words, "--images", "-o", out]) == 0
    warned, dataset = capsys.readouterr().err, Dataset(out)
    assert "want of a recent frame: 12" in warned and "so each is repeated" in warned
    assert [episode.length for episode in dataset.episodes] == [38, 25]
    second, ticks = Angles(dataset).rows(dataset.episodes[1]), np.arange(200, 300, 4)
    assert second.states[:, 0] == pytest.approx(ticks / 1000, abs=1e-6)
    assert second.actions[:, 0] == pytest.approx(ticks / 1000 + 0.05, abs=1e-6)
    levels = [frame[0, 0, 0] for frame in dataset.frames(dataset.episodes[1], "top")]
    assert levels == (ticks // 10 * 5).tolist()


def test_cameras_keep_the_names_of_their_topics(tmp_path, so101):
    rows, sizes = [], {"height": 2, "width": 2, "step": 6, "is_bigendian": 0, "encoding": "rgb8"}
    for now in range(EPOCH, EPOCH + 1000 * MS, 20 * MS):
        for topic in ("/arm/joint_states", "/arm/joint_commands"):
            rows.append((now, topic, joint_state(now, so101.joints, [0.0] * 6)))
        for name, level in (("front", 10), ("wrist", 20)):
            data = np.full(12, level, np.uint8)
            image = message("sensor_msgs/Image", header=header(now), data=data, **sizes)
            rows.append((now, f"/arm/camera/{name}/image_raw", image))
    bag, out = str(write_bag(tmp_path / "bag", rows)), str(tmp_path / "set")
    assert main(["dataset", bag, "--robot", "so101", "--images", "-o", out]) == 0
    dataset = Dataset(out)
    levels = {
        name: next(dataset.frames(dataset.episodes[0], name)).max() for name in dataset.cameras
    }
    assert levels == {"front": 10, "wrist": 20}
    assert read_reel(open_log(bag, so101), None, 2, "wrist").footage.pixels.max() == 20
