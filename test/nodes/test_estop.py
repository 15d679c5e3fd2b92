"""The e-stop is heard over real DDS, whatever its publisher chose."""

import contextlib

import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Joy
from std_msgs.msg import Bool

from live_graph import Probe, new_domain
from sim2real.nodes.estop import Holders, listen_for_estop
from sim2real.policy.gamepad import Gamepad


@pytest.fixture
def probe():
    with contextlib.closing(Probe(new_domain(), "dog")) as probe:
        yield probe


def listening(probe):
    listen_for_estop(probe.node, Gamepad.load("xbox"), (heard := []).append)
    return heard


@pytest.mark.parametrize("name", ["/dog/estop", "/estop"])
@pytest.mark.parametrize("reliability", [ReliabilityPolicy.BEST_EFFORT, ReliabilityPolicy.RELIABLE])
def test_a_publisher_of_either_reliability_is_heard_on_either_name(probe, reliability, name):
    heard = listening(probe)
    button = probe.node.create_publisher(Bool, name, QoSProfile(depth=1, reliability=reliability))
    assert probe.wait(lambda: button.publish(Bool(data=True)) or heard)[0] == f"{name} says true"


def test_a_latched_press_from_before_the_start_is_heard(probe):
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    probe.node.create_publisher(Bool, "estop", latched).publish(Bool(data=True))
    heard = listening(probe)
    assert probe.wait(lambda: heard)[0] == "/dog/estop says true"


def test_a_gamepads_b_is_an_estop(probe):
    heard, pad = listening(probe), probe.node.create_publisher(Joy, "joy", 1)
    assert "gamepad" in probe.wait(lambda: pad.publish(Joy(buttons=[0, 1] + [0] * 9)) or heard)[0]


def test_a_press_stands_until_its_own_publisher_releases_it_or_has_ended(probe):
    def button(name="estop"):
        publisher = probe.node.create_publisher(Bool, name, 10)
        probe.wait(lambda: publisher.get_subscription_count() == 2)  # The third is for latches.
        return publisher

    def say(publisher, pressed):
        publisher.publish(Bool(data=pressed))
        assert publisher.wait_for_all_acked()
        return holders.cause()

    with contextlib.closing(Holders(probe.node)) as holders:
        one, other, everyones = button(), button(), button("/estop")
        assert say(other, False) == ""
        assert say(one, True).startswith("a publisher")
        assert say(other, False).startswith("a publisher")
        assert say(everyones, True).startswith("2 publishers")
        assert say(button(), False).startswith("2 publishers")
        assert say(everyones, False).startswith("a publisher")
        before = probe.node.count_publishers("estop")
        probe.node.destroy_publisher(one)
        probe.wait(lambda: probe.node.count_publishers("estop") < before)
        assert say(other, False).startswith("a publisher")
        assert say(button(), False) == ""
