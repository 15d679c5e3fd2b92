"""A mapper's clouds and frames, as the node scan_input takes them."""

import array
import math
import sys
import time

import numpy as np
import pytest
from nav_msgs.msg import Odometry
from sensor_msgs.msg import PointCloud2, PointField

from live_graph import Session, run
from sim2real.errors import Refusal
from sim2real.nodes import cdr, messages, point_cloud, topics
from sim2real.nodes.placing import Placing
from sim2real.robot import rotations
from sim2real.robot.transforms import Transform
from tiny_policies import scanning

MS = 1_000_000
LEVEL, LEFT = np.array([0.0, 0, 0, 1]), rotations.from_rpy(0, 0, math.pi / 2)


def cloud(kind, datatype, padding=0):
    """Two rows of two points, with z first and another field among the three."""
    layout = np.dtype([(name, kind) for name in ("z", "intensity", "x", "y")])
    rows = np.array([[(3, 9, 1, 2), (0, 9, 0, 0)], [(6, 9, 4, 5), (np.nan, 9, 7, 8)]], layout)
    fields = [
        PointField(name=n, offset=layout.fields[n][1], datatype=datatype) for n in layout.names
    ]
    data = array.array("B", b"".join(row.tobytes() + bytes(padding) for row in rows))
    sizes = {"point_step": layout.itemsize, "row_step": len(data) // 2, "height": 2, "width": 2}
    return PointCloud2(fields=fields, data=data, is_bigendian=kind[0] == ">", **sizes)


@pytest.mark.parametrize("layout", [("<f4", 7, 0), (">f4", 7, 0), ("<f8", 8, 5)])
def test_clouds_are_read_by_their_fields(layout):
    points = point_cloud.decode(cloud(*layout))
    np.testing.assert_array_equal(points, [[1, 2, 3], [4, 5, 6], [7, 8, np.nan]])


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("height", 3, "less data"),
        ("width", 10**6, "over 1,000,000"),
        ("fields", [], "no field 'x'"),
    ],
)
def test_a_broken_cloud_is_refused(key, value, message):
    setattr(broken := cloud("<f4", 7), key, value)
    with pytest.raises(Refusal, match=message):
        point_cloud.decode(broken)


def placing(go2, topic="/theirs"):
    """The base goes along x at 1 m/s."""
    made = Placing(go2, "dog/", topic)
    for moment in range(0, 1000, 5):
        made.trail.add(moment * MS, np.array([moment / 1000, 0, 0.3]), LEVEL)
    return made


@pytest.mark.parametrize("frame", ["base", "dog/base", "base_link"])
def test_a_map_on_the_base_lies_where_the_base_was_at_its_stamp(go2, frame):
    pose, _ = placing(go2).place(frame, 400 * MS)
    assert pose @ [1, 0, 0, 1] == pytest.approx([1.4, 0, 0.3, 1])


def test_a_sensors_frame_comes_from_tf_static_whichever_way_it_is_joined(go2):
    own = placing(go2)
    own.take_fixed([Transform("base_link", "lidar", (0.2, 0, 0, *LEFT))])
    own.take_fixed([Transform("base_link", "dog/base", (0, 0, 0.1, *LEVEL))])
    assert own.place("lidar", 400 * MS)[0] @ [1, 0, 0, 1] == pytest.approx([0.6, 1, 0.2, 1])


def test_another_odometrys_world_is_joined_to_ours_at_one_moment(go2):
    own = placing(go2)
    own.take_odometry(Transform("odom", "base_link", (10, 20, 1, *LEFT), 900 * MS))
    assert own.place("odom", 400 * MS)[0] @ [10, 21, 0.7, 1] == pytest.approx([1.9, 0, 0, 1])


@pytest.mark.parametrize(
    ("topic", "theirs", "stamp", "message"),
    [
        ("", None, 900, "Set scan_odom_topic"),
        ("/theirs", None, 900, "No fresh Odometry"),
        ("/theirs", ("dog/odom", "base", 100), 900, "No fresh Odometry"),
        ("/theirs", ("map", "base", 900), 900, "Have the mapper use that frame"),
        ("/theirs", ("dog/odom", "FL_foot", 900), 900, "Publish it on tf_static"),
        ("/theirs", ("dog/odom", "base", 900), -5000, "synchronize the clocks"),
    ],
)
def test_a_frame_is_never_guessed(go2, topic, theirs, stamp, message):
    own = placing(go2, topic)
    if theirs:
        own.take_odometry(Transform(*theirs[:2], (0, 0, 0, *LEVEL), theirs[2] * MS))
    with pytest.raises(Refusal, match=message):
        own.place("dog/odom", stamp * MS)


@pytest.mark.slow
def test_a_mapper_with_its_own_clock_and_its_own_odom(tmp_path):
    theirs, still = topics.Topic("/theirs", Odometry), (np.zeros(3), np.zeros(3))
    command = [sys.executable, "-m", "sim2real.nodes.scan_input", "--ros-args"]
    command += ["-p", "scan_odom_topic:=/theirs", "-p", "trust_scan_stamps:=false"]
    with Session(command, tmp_path) as session:
        probe = session.probe
        probe.listen(topics.POLICY_MAP)

        def mapped():
            ours, late = time.monotonic_ns(), time.time_ns() - 600_000 * MS
            poses = (np.array([2, 0, 0.3]), LEVEL), (np.array([10, 20, 1.0]), LEFT)
            probe.publish(topics.ODOM, cdr.write_odometry(ours, ("odom", "base"), poses[0], still))
            probe.publish(theirs, cdr.write_odometry(late, ("odom", "base_link"), poses[1], still))
            probe.publish(
                topics.HEIGHT_MAP, point_cloud.encode(np.array([[10, 21, 0.7]]), late, "odom")
            )
            return probe.heard[topics.POLICY_MAP]

        probe.wait(mapped, "a map")
        heard = probe.last(topics.POLICY_MAP)
        assert point_cloud.decode(heard)[0] == pytest.approx([3, 0, 0], abs=1e-5)
        assert 0 < time.monotonic_ns() - messages.stamp_of(heard) < 60_000 * MS


@pytest.mark.slow
def test_a_dry_run_sits_down_when_a_second_mapper_appears(go2, tmp_path):
    (tmp_path / "scan.onnx").write_bytes(scanning(go2).model)
    with run(tmp_path, "--policy", "scan.onnx") as session:
        probe = session.probe
        probe.listen(topics.POLICY_STEP)
        probe.wait(lambda: probe.phase == "running" and probe.last(topics.POLICY_STEP))
        step = probe.last(topics.POLICY_STEP)
        assert np.nanmedian(step.position[step.name.index("scan/0") :]) == pytest.approx(
            -0.3, abs=0.07
        )
        probe.publish(topics.HEIGHT_MAP, PointCloud2())
        probe.wait(lambda: probe.mode == "fault")
        assert "stale_scan: Several nodes publish" in probe.call("safety/reset").message
        assert "lowering" not in [mode.data for mode in probe.heard[topics.SAFETY_MODE]]
