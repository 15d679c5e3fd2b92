import numpy as np
import pytest
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_typestore

from recordings import EPOCH, MS, pose
from sim2real import Refusal
from sim2real.bags.log import read_log

NOETIC = get_typestore(Stores.ROS1_NOETIC)
NONE = np.zeros(0)


def make(kind, *fields):
    return NOETIC.types[kind.replace("/", "/msg/")](*fields)


def messages(go2, index):
    stamp = make("builtin_interfaces/Time", *divmod(EPOCH + 5 * index * MS, 10**9))
    header, names = make("std_msgs/Header", index, stamp, "base"), [*go2.joints[::-1]]
    angles, spread = pose(go2, index)[::-1].copy(), np.zeros(9)
    soon = make("builtin_interfaces/Duration", 0, 1)
    point = make("trajectory_msgs/JointTrajectoryPoint", angles + 0.1, NONE, NONE, NONE, soon)
    turn = make("geometry_msgs/Quaternion", 0.0, 0.6, 0.0, 0.8)
    spin, force = (make("geometry_msgs/Vector3", 0.0, 0.0, z) for z in (index / 100, 9.81))
    return {
        "/joint_states": make("sensor_msgs/JointState", header, names, angles, NONE, NONE),
        "/joint_commands": make("trajectory_msgs/JointTrajectory", header, names, [point]),
        "/imu/data": make("sensor_msgs/Imu", header, turn, spread, spin, spread, force, spread),
    }


def write(path, go2, indices, compression=None):
    writer, connections = Writer(path), {}
    writer.chunk_threshold = 20_000
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    with writer:
        for index in indices:
            for topic, message in messages(go2, index).items():
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=NOETIC)
                data = NOETIC.serialize_ros1(message, kind)
                writer.write(connections[topic], EPOCH + (5 * index + 1) * MS, data)
    return path


def poses(go2, count):
    return np.array([pose(go2, index) for index in range(count)])


@pytest.mark.parametrize("compression", [None, "BZ2", "LZ4"])
def test_a_ros_1_bag_opens_directly(go2, tmp_path, compression):
    log = read_log(write(tmp_path / "run.bag", go2, range(60), compression), go2)
    (segment,) = log.segments
    assert (segment.positions == poses(go2, 60)).all()
    assert (segment.commands.position == poses(go2, 60) + 0.1).all()
    assert segment.stamps[-1] == EPOCH + 295 * MS and segment.gyro[-1].tolist() == [0, 0, 0.59]
    assert (log.warnings, log.lost) == ((), ())


def test_a_split_recording_is_one_log_and_two_recordings_are_not(go2, tmp_path):
    write(tmp_path / "run_9.bag", go2, range(20))
    later = write(tmp_path / "run_10.bag", go2, range(20, 50))
    assert (read_log(tmp_path, go2).segments[0].positions == poses(go2, 50)).all()
    later.rename(tmp_path / "other.bag")
    with pytest.raises(Refusal, match=r"Name one of the bags in it: other\.bag, run_9\.bag"):
        read_log(tmp_path, go2)


@pytest.mark.parametrize("compression", [None, "LZ4"])
def test_what_is_whole_is_read_from_a_bag_that_is_cut_off(go2, tmp_path, compression):
    whole = write(tmp_path / "whole.bag", go2, range(200), compression).read_bytes()
    (cut := tmp_path / "run.bag.active").write_bytes(whole[: len(whole) * 2 // 3])
    log = read_log(cut, go2)
    (segment,) = log.segments
    assert 100 < len(segment) < 200 and (segment.positions == poses(go2, len(segment))).all()
    assert "was not closed" in log.lost[0]


def test_damage_anywhere_is_a_loss_or_a_refusal(go2, tmp_path):
    whole = write(tmp_path / "whole.bag", go2, range(30)).read_bytes()
    random, read = np.random.default_rng(0), 0
    for at in random.integers(4200, len(whole), 40):
        (path := tmp_path / "run.bag").write_bytes(whole[:at] + random.bytes(30) + whole[at + 30 :])
        try:
            with np.errstate(all="ignore"):
                read += bool(read_log(path, go2).segments)
        except Refusal:
            continue
    assert read > 30
