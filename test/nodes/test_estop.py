"""The e-stop is heard over real DDS, whatever its publisher chose."""

import contextlib

import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import Bool

from live_graph import Probe, new_domain
from sim2real.nodes.safety_monitor.estop import listen_for_estop


@pytest.fixture
def probe():
    with contextlib.closing(Probe(new_domain())) as probe:
        yield probe


@pytest.mark.parametrize("reliability", [ReliabilityPolicy.BEST_EFFORT, ReliabilityPolicy.RELIABLE])
def test_a_publisher_of_either_reliability_is_heard(probe, reliability):
    heard = []
    listen_for_estop(probe.node, heard.append)
    button = probe.node.create_publisher(
        Bool, "estop", QoSProfile(depth=1, reliability=reliability)
    )
    assert probe.wait(lambda: button.publish(Bool(data=True)) or heard)[0] is True


def test_a_latched_press_from_before_the_start_is_heard(probe):
    heard, latched = [], QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    probe.node.create_publisher(Bool, "estop", latched).publish(Bool(data=True))
    listen_for_estop(probe.node, heard.append)
    assert probe.wait(lambda: heard)[0] is True
