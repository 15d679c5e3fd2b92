"""Our own serialization, against the middleware's."""

import struct

import numpy as np
import pytest
from geometry_msgs.msg import Quaternion
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message, serialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu as ImuMessage
from sensor_msgs.msg import JointState

from sim2real.nodes import cdr, messages
from sim2real.robot.state import Imu


def text(random):
    return "".join(random.choice(list("ab/é"), random.integers(10)))


def joint_states(count):
    random = np.random.default_rng(0)
    for _ in range(count):
        stamp = int(random.integers(-(2**60), 2**60))
        frame, names = text(random), [text(random) for _ in range(random.integers(4))]
        for _ in range(2):  # The same names again, with columns of other lengths.
            message = messages.stamped(JointState, stamp, frame)
            columns = [random.normal(size=random.integers(4)).tolist() for _ in range(3)]
            message.name, (message.position, message.velocity, message.effort) = names, columns
            yield message, (stamp, frame, names, *columns)


def plain(joints):
    return (*joints[:3], *(column.tolist() for column in joints[3:]))


def test_joint_states_of_every_alignment_are_read_and_written():
    read = cdr.JointReader()
    for message, fields in joint_states(200):
        stamp, frame, names, *columns = fields
        assert plain(read(serialize_message(message))) == fields
        written = cdr.JointWriter(names)(stamp, frame, *map(np.array, columns))
        assert deserialize_message(written, JointState) == message


def test_a_big_endian_message_is_read_too():
    data = struct.pack(">4xiII2s2xII2s2xIdII", 3, 4, 2, b"f", 1, 2, b"a", 1, 0.5, 0, 0)
    assert plain(cdr.JointReader()(data)) == (3_000_000_004, "f", ["a"], [0.5], [], [])


@pytest.mark.parametrize("frame", ["", "abc", "abcd", "imu_link"])
def test_an_imu_sample_is_read_with_the_sensors_that_it_lacks(frame):
    message = messages.stamped(ImuMessage, 7, frame)
    message.orientation.z, message.angular_velocity.x = 0.5, 2.0
    message.linear_acceleration.z = 9.0
    stamp, imu, *sensors = cdr.read_imu(serialize_message(message))
    assert (stamp, sensors, imu.orientation.tolist()) == (7, [True, True], [0, 0, 0.5, 1])
    assert [*imu.angular_velocity, *imu.linear_acceleration] == [2, 0, 0, 0, 0, 9]
    message.orientation_covariance[0] = message.angular_velocity_covariance[0] = -1
    _, imu, *sensors = cdr.read_imu(serialize_message(message))
    assert (imu.orientation, sensors) == (None, [False, True])
    message.linear_acceleration_covariance[0] = -1
    assert not cdr.read_imu(serialize_message(message)).has_accelerometer


def test_an_imu_sample_and_the_clock_are_written():
    imu = Imu(*np.split(np.arange(10.0), [4, 7]))
    expected = messages.stamped(ImuMessage, 5, "imu")
    expected.orientation = Quaternion(**dict(zip("xyzw", imu.orientation, strict=True)))
    messages.set_vector(expected.angular_velocity, imu.angular_velocity)
    messages.set_vector(expected.linear_acceleration, imu.linear_acceleration)
    assert deserialize_message(cdr.write_imu(imu, 5), ImuMessage) == expected
    clock = deserialize_message(cdr.write_clock(2_000_000_003), Clock).clock
    assert (clock.sec, clock.nanosec) == (2, 3)


@pytest.mark.parametrize("frames", [("odom", "base"), ("", "b"), ("map", "base_link")])
def test_odometry_is_written_and_read(frames):
    position, orientation, linear, angular = np.split(np.arange(13.0), [3, 7, 10])
    both = np.arange(144.0).reshape(12, 12)
    covariances = both[:6, :6], both[6:, 6:]
    expected = messages.stamped(Odometry, 9, frames[0])
    expected.child_frame_id = frames[1]
    messages.set_vector(expected.pose.pose.position, position)
    expected.pose.pose.orientation = Quaternion(**dict(zip("xyzw", orientation, strict=True)))
    messages.set_vector(expected.twist.twist.linear, linear)
    messages.set_vector(expected.twist.twist.angular, angular)
    expected.pose.covariance, expected.twist.covariance = (c.ravel() for c in covariances)
    data = cdr.write_odometry(9, frames, (position, orientation), (linear, angular), covariances)
    assert deserialize_message(data, Odometry) == expected
    stamp, *motion = cdr.read_odometry(serialize_message(expected))
    assert (stamp, np.concatenate(motion).tolist()) == (9, [*range(3, 13), 0, 1, 2])


def test_a_message_that_is_cut_short_is_dropped_and_spoils_no_later_one():
    heard, values = [], np.array([1.0, 2.0])
    hear = cdr.reading(cdr.JointReader(), heard.append)
    data = cdr.JointWriter(["a", "bcdef"])(1, "token", values, values, values)
    for length in range(len(data)):
        hear(data[:length])
    hear(data)
    assert list(map(plain, heard)) == [(1, "token", ["a", "bcdef"], *[[1, 2]] * 3)]
