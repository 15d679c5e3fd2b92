import numpy as np
import pytest
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Imu as ImuMessage
from sensor_msgs.msg import JointState

from sim2real.nodes import cdr, messages
from sim2real.robot.state import Imu, JointCommand


def sent(codec, *arguments):
    return deserialize_message(codec.serialize(*arguments), JointState)


def test_a_command_has_a_row_of_targets_and_a_row_of_gains_for_each_joint():
    command = JointCommand(*np.arange(12.0).reshape(6, 2))
    message = sent(messages.Commands(["a", "b"]), command, 1_500_000_001, "token")
    rows = zip(message.name, message.position, message.velocity, message.effort, strict=True)
    assert list(rows) == [
        ("a", 0, 2, 4),
        ("b", 1, 3, 5),
        ("a/gains", 6, 8, 10),
        ("b/gains", 7, 9, 11),
    ]
    stamp = message.header.stamp
    assert (stamp.sec, stamp.nanosec, message.header.frame_id) == (1, 500_000_001, "token")


def test_rows_are_found_by_name_in_any_order_and_among_strangers():
    random, codec = np.random.default_rng(0), messages.Commands(["a", "b", "c"])
    for _ in range(50):
        table = random.normal(size=(6, 3))
        own = sent(codec, JointCommand(*table), 0, "")
        rows = [*zip(own.name, own.position, own.velocity, own.effort, strict=True)]
        rows.append(("stranger", 9.0, 9.0, 9.0))
        name, position, velocity, effort = zip(
            *(rows[i] for i in random.permutation(7)), strict=True
        )
        mixed = JointState(name=name, position=position, velocity=velocity, effort=effort)
        assert np.array_equal(codec.decode(mixed).table(), table)


@pytest.mark.parametrize(
    ("name", "effort", "cause"),
    [
        (["a"], [0.0], "'a/gains' is there 0 times"),
        (["a", "a", "a/gains"], [0.0] * 3, "'a' is there 2 times"),
        (["a", "a/gains"], [], "0 effort values for 2 rows"),
    ],
)
def test_a_missing_row_or_column_is_malformed(name, effort, cause):
    zeros = [0.0] * len(name)
    message = JointState(name=name, position=zeros, velocity=zeros, effort=effort)
    with pytest.raises(messages.Malformed, match=cause):
        messages.Commands(["a"]).decode(message)


def test_an_imu_without_orientation_says_so_in_its_covariance():
    data = cdr.write_imu(Imu(None, np.array([1.0, 2, 3]), np.array([4.0, 5, 6])), 0)
    message = deserialize_message(data, ImuMessage)
    assert (message.orientation_covariance[0], message.angular_velocity.y) == (-1, 2)
    assert cdr.read_imu(data).imu.orientation is None
