"""A bag's images: our own recordings, other people's, and replay with them."""

import io
from contextlib import closing

import numpy as np
import pytest
from rosbags.rosbag2 import Writer

from bag_contents import read_bag, stamps
from sim2real import Refusal
from sim2real.bags.cdr import typestore
from sim2real.bags.log import open_log, read_log
from sim2real.bags.options import LogOptions
from sim2real.evaluate.frames import read_frames
from sim2real.evaluate.recording import record
from sim2real.evaluate.replay import replay
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.engine import find_engine
from sim2real.sim.parameters import TUNING, field
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.tabletop import layout
from watching_policy import watcher

MS = 1_000_000
EPOCH = 1_700_000_000_000 * MS


@pytest.fixture(scope="module")
def recorded(so101, tmp_path_factory):
    """A field arm at half power, which is stopped in mid-motion, and armed again."""
    folder, policy = tmp_path_factory.mktemp("arm") / "bag", watcher(so101)
    start = {"pose": so101.keys.poses.stand, "layout": layout("pick_place", 0, TUNING)}
    robot = SimulatedRobot(find_engine("pybullet"), so101, field(so101, 1, TUNING), **start)
    with closing(robot):
        loop = ControlLoop(robot, policy, power=0.5)
        with record(loop, folder):
            for goal in ([0.22, 0.1, 0], [0.22, -0.1, 0]):
                assert loop.start()
                for _ in range(60):
                    loop.step(goal)
                loop.monitor.stop()
                for _ in range(12):
                    loop.step()
    return folder, policy


def test_a_recording_holds_frames_and_their_calibration_and_no_ground_truth(recorded):
    bag = read_bag(recorded[0])
    assert not [topic for topic in bag if "ground_truth" in topic or "imu" in topic]
    frame, info, seen = (
        bag[name][0] for name in ("/camera/image_raw", "/camera/camera_info", "/policy/image")
    )
    assert (frame.width, frame.height, frame.step, frame.encoding) == (96, 96, 288, "rgb8")
    assert (seen.width, seen.height, len(seen.data)) == (8, 6, 144)
    assert info.k[[2, 5, 8]].tolist() == [47.5, 47.5, 1]
    assert info.header == frame.header
    assert stamps(bag["/policy/image"]) == stamps(bag["/camera/image_raw"])


def test_each_frame_comes_with_the_joints_of_its_own_stamp(recorded):
    bag = read_bag(recorded[0])
    states = dict(zip(stamps(bag["/joint_states"]), bag["/joint_states"], strict=True))
    frames = list(read_frames(recorded[0]))
    for frame, image in zip(frames, bag["/camera/image_raw"], strict=True):
        assert frame.positions.tolist() == states[frame.stamp].position.tolist()
        assert frame.pixels.tobytes() == image.data.tobytes()
    assert frames[-4].phase == "running"
    assert frames[-4].goal == pytest.approx([0.22, -0.1, 0.0125])


def test_an_arms_commands_are_reproduced_across_a_stop(recorded):
    result = replay(open_log(recorded[0]), recorded[1])
    assert result.reproduced
    assert result.policy.compared == result.steps
    assert result.monitor.compared > 0.9 * result.armed_states
    assert result.clamps["hand_speed"] + result.clamps["target_rate"] > 0
    assert result.faults == []


def test_another_policy_is_shown_the_cameras_own_frames(recorded, so101):
    uncropped = watcher(so101, camera={"size": (8, 6), "mean": 0.5, "std": 0.5})
    result = replay(open_log(recorded[0]), uncropped)
    assert result.reproduced is None
    assert result.policy.compared >= 20


def theirs(folder, profile, images, clock):
    """Three seconds in which every joint's angle is a tenth of the time, with six frames."""
    store = typestore()
    make = store.types

    def header(stamp):
        time = make["builtin_interfaces/msg/Time"](*divmod(stamp, 1000 * MS))
        return make["std_msgs/msg/Header"](time, "")

    with Writer(folder, version=9) as bag:
        kind = "sensor_msgs/msg/JointState"
        joints = bag.add_connection("/arm/joint_states", kind, typestore=store)
        cameras = {t: bag.add_connection(t, k, typestore=store) for t, (k, _) in images.items()}
        for ms in range(0, 3000, 10):
            now, none = EPOCH + ms * MS, np.zeros(0)
            state = make[kind](header(now), list(profile.joints), np.full(6, ms / 1e4), none, none)
            bag.write(joints, now, store.serialize_cdr(state, kind))
            for topic, (own, fields) in images.items() if ms % 500 == 250 else ():
                message = make[own](header(clock(now - 40 * MS)), *fields)
                bag.write(cameras[topic], now + 1, store.serialize_cdr(message, own))
    return folder


# Two rows of a blue and a red pixel, each row padded with two bytes.
BGR = ("sensor_msgs/msg/Image", (2, 2, "bgr8", 0, 8, np.uint8([9, 0, 0, 0, 0, 7, 1, 1] * 2)))
RGB = [[[0, 0, 9], [7, 0, 0]]] * 2


@pytest.mark.parametrize(
    ("clock", "first"), [(lambda t: t, 0.21), (lambda t: t - EPOCH, 0.25), (lambda _: 0, 0.25)]
)
def test_a_foreign_frame_is_placed_by_its_stamp_or_else_by_arrival(so101, tmp_path, clock, first):
    frames = list(read_frames(theirs(tmp_path / "bag", so101, {"/usb/image": BGR}, clock), so101))
    times = first + 0.5 * np.arange(6)
    assert [frame.time for frame in frames] == pytest.approx(times)
    assert [frame.positions[0] for frame in frames] == pytest.approx(times / 10)
    assert frames[0].pixels.tolist() == RGB
    assert (frames[0].target, frames[0].goal, frames[0].phase) == (None, None, "")


def test_one_of_several_cameras_is_chosen_by_name_and_may_be_compressed(so101, tmp_path):
    png = io.BytesIO()
    pytest.importorskip("PIL.Image").fromarray(np.uint8(RGB)).save(png, "png")
    kind, data = "sensor_msgs/msg/CompressedImage", np.frombuffer(png.getvalue(), np.uint8)
    images = {"/top/image": BGR, "/side/image": BGR, "/wrist/png": (kind, ("png", data))}
    images["/cut/png"] = kind, ("png", data[:40])
    bag = theirs(tmp_path / "bag", so101, images, lambda t: t)

    def chosen(topic):
        return read_frames(bag, so101, LogOptions({"camera/image_raw": topic}))

    assert next(chosen("wrist/png")).pixels.tolist() == RGB
    assert len(read_log(bag, so101, LogOptions({"camera/image_raw": "top/image"})).segments) == 1
    with pytest.raises(Refusal, match=r"/side/image, /top/image\. Choose one with --topic"):
        read_frames(bag, so101)
    with pytest.raises(Refusal, match="is a sensor_msgs/msg/JointState"):
        chosen("/arm/joint_states")
    with pytest.raises(Refusal, match="damaged"):
        _ = next(chosen("/cut/png")).pixels


def test_a_bag_without_images_is_refused_with_what_it_holds(so101, tmp_path):
    with pytest.raises(Refusal, match=r"holds no images.*/arm/joint_states"):
        read_frames(theirs(tmp_path / "bag", so101, {}, None), so101)
