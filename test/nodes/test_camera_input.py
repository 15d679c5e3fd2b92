"""The camera's node as it runs beside a robot, with drivers of several habits."""

import itertools
import sys
import time

import numpy as np
import pytest
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Image

from live_graph import Session
from sim2real.nodes import cdr, messages, topics
from sim2real.nodes.camera import FrameReport
from sim2real.nodes.camera_input.frozen_frames import Repeats
from sim2real.nodes.camera_input.timing import FrameAges, on_our_clock
from sim2real.nodes.recorder.rate_limit import RateLimit
from watching_policy import watcher

MS = 1_000_000
NOW = 1_700_000_000_000 * MS


def image(stamp, encoding, pixel, width=640, height=480, padding=0):
    """Of one colour, but for a white left quarter, which the policy's crop leaves out."""
    rows = np.tile(np.uint8(pixel), (height, width))
    rows[:, : rows.shape[1] // 4] = 255
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=255)
    message = messages.stamped(Image, stamp, "optical")
    message.width, message.height, message.step = width, height, rows.shape[1]
    message.encoding = encoding
    message.data.frombytes(rows.tobytes())
    return message


def test_any_drivers_frames_become_the_policys_and_bad_ones_are_named(so101, tmp_path):
    (tmp_path / "p.onnx").write_bytes(watcher(so101).model)
    command = [sys.executable, "-m", "sim2real.nodes.camera_input", "--ros-args"]
    for parameter in ("robot:=so101", "policy:=p.onnx", "image_topic:=/wrist/image"):
        command += ["-p", parameter]
    with Session(command, tmp_path) as session:
        probe = session.probe
        probe.listen(topics.POLICY_IMAGE, topics.CAMERA_STATUS)
        small, reports = probe.heard[topics.POLICY_IMAGE], probe.heard[topics.CAMERA_STATUS]

        def send_until(make, condition):
            probe.wait(lambda: driver.publish(make()) or condition())

        def shows(*colour):
            return lambda: small and bytes(small[-1].data) == bytes(colour) * 48

        def flaw():
            return FrameReport.decode(reports[-1]).flaw if reports else ""

        probe.wait(
            lambda: "nothing publishes /wrist" in probe.diagnostics("camera_input")["message"]
        )
        lossy = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        driver = probe.node.create_publisher(Image, "/wrist/image", lossy)
        send_until(lambda: image(0, "bgr8", [1, 2, 3], 64, 48, padding=5), shows(3, 2, 1))
        probe.node.destroy_publisher(driver)
        driver = probe.node.create_publisher(Image, "/wrist/image", 1)
        clock = iter(range(5, 10**15, 20 * MS))  # another computer's
        send_until(lambda: image(next(clock), "rgb8", [4, 5, 6], 1280, 720), shows(4, 5, 6))
        send_until(lambda: image(next(clock), "mono8", [7]), shows(7, 7, 7))
        send_until(lambda: image(next(clock), "16UC1", [0, 0]), lambda: "'16UC1'" in flaw())
        stuck = image(next(clock), "mono8", [9], 64, 48)
        send_until(lambda: stuck, lambda: int(probe.diagnostics("camera_input")["repeated"]) > 3)
        probe.wait(shows(9, 9, 9))
        assert [frame.data[0] for frame in small].count(9) == 1
        send_until(lambda: image(next(clock), "mono8", [9], 64, 48), lambda: "frozen" in flaw())
        shades = itertools.cycle(range(10, 250))
        send_until(
            lambda: image(time.time_ns() - 600 * MS, "mono8", [next(shades)], 64, 48),
            lambda: "s after their stamps" in flaw(),
        )
        send_until(lambda: image(0, "mono8", [next(shades)], 64, 48), lambda: not flaw())
        stamps = [messages.stamp_of(frame) for frame in small]
        assert stamps == sorted(set(stamps)) and stamps[0] > NOW


@pytest.mark.parametrize("frame", ["", "a", "ab", "abc", "abcd"])
def test_images_are_read_and_written_as_rclpy_does(frame):
    pixels = np.random.default_rng(0).integers(0, 256, (3, 5, 3), np.uint8)
    message = deserialize_message(cdr.write_image(NOW + 7, frame, pixels), Image)
    assert (messages.stamp_of(message), message.header.frame_id) == (NOW + 7, frame)
    assert (message.height, message.width, message.step, message.encoding) == (3, 5, 15, "rgb8")
    assert (message.is_bigendian, bytes(message.data)) == (0, pixels.tobytes())
    for message.encoding in ("rgb8", "mono8", "yuv422", "bayer_x"):
        *fields, data = cdr.read_image(serialize_message(message))
        assert (fields, bytes(data)) == ([NOW + 7, message.encoding, 5, 3, 15], pixels.tobytes())


def test_a_still_noisy_scene_is_news_and_a_driver_s_round_of_old_buffers_is_not():
    random, repeats = np.random.default_rng(0), Repeats()
    frames = random.normal(100, 0.3, (500, 96 * 96)).round().astype(np.uint8)
    assert {repeats.take(frame.data, n / 20) for n, frame in enumerate(frames)} == {None}
    stuck = [repeats.take(frames[-4 + n % 4].data, 25 + n / 20) for n in range(8)]
    assert stuck == pytest.approx(np.arange(8) / 20)
    assert [repeats.take(frames[0].data, now) for now in (26, 27)] == [None, 0]


def ages(frames, trusted=True):
    """Of frames given as (stamp, arrival) in ms, the second since NOW."""
    judge = FrameAges(trusted)
    return [judge.age(stamp * MS, (9000 + came) * MS, NOW + came * MS) for stamp, came in frames]


def test_a_queue_that_builds_up_shows_on_any_clock():
    for start in (1, NOW // MS, 2 * NOW // MS):
        frames = [(start + 50 * n, 150 * n) for n in range(5)]
        assert ages(frames) == pytest.approx([0, 0.1, 0.2, 0.3, 0.4], abs=0.002)


def test_zero_stamps_a_restarted_clock_and_a_slow_one_age_no_frame():
    assert ages([(0, 0), (0, 50), (0, 400)]) == [0, 0, 0]
    assert ages([(7000, 0), (7050, 50), (1, 100), (51, 150)]) == [0, 0, 0, 0]
    assert max(ages([(1 + 999 * n, 1000 * n) for n in range(3600)])) == 0


def test_a_steady_delay_counts_unless_the_stamps_are_distrusted():
    frames = [(NOW // MS + 50 * n, 50 * n + 600) for n in range(2)]
    assert (ages(frames, trusted=False), ages(frames)) == ([0, 0], [0.6, 0.6])


def test_a_frame_keeps_its_stamp_only_if_that_is_on_our_clock():
    assert on_our_clock(NOW - 80 * MS, 0.0, NOW) == NOW - 80 * MS
    assert on_our_clock(5, 0.02, NOW) == NOW - 20 * MS


def test_a_report_that_makes_no_sense_is_a_flaw():
    assert FrameReport.decode(FrameReport(0.25, "").encode(1)) == (0.25, "", "")
    for message in (FrameReport(float("nan"), "").encode(1), topics.CAMERA_STATUS.type()):
        assert "malformed" in FrameReport.decode(message).flaw


@pytest.mark.parametrize(
    ("size", "seconds", "a_second"), [(30_000, 0.001, 30), (10**6, 0.01, 5), (10**6, 0.2, 1)]
)
def test_the_recorder_keeps_an_even_share_of_frames_within_its_budget(size, seconds, a_second):
    budget, kept = RateLimit(5e6), []
    for now in 100 + np.arange(3000) / 30:
        if budget.allows(now):
            budget.spend(size, now, now + seconds)
            kept.append(now)
    assert len(kept) == pytest.approx(100 * a_second, abs=2)
    assert np.diff(kept).max() < 1 / a_second + 0.04
    assert budget.refused == 3000 - len(kept)
