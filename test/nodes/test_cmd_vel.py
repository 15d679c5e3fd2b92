"""`cmd_vel` is heard with either type, and carries two only while both are published."""

import pytest
from geometry_msgs.msg import Twist, TwistStamped

from live_graph import Probe, new_domain
from sim2real.nodes import messages, topics
from sim2real.nodes.cmd_vel import CmdVelMailbox


@pytest.mark.parametrize("expected", [False, True])
def test_each_type_is_heard_alone_and_beside_the_other(expected):
    domain = new_domain()
    robot, plain, stamped = (Probe(domain, "dog") for _ in range(3))
    mailbox, heard = CmdVelMailbox(robot.node, expected), set()
    senders = {False: plain, True: stamped}

    def subscribed():
        return {
            each.topic_type for each in plain.node.get_subscriptions_info_by_topic("/dog/cmd_vel")
        }

    def hears(speed, *kinds):
        def done():
            for kind, publisher in publishers.items():
                publisher.publish(messages.encode_goal([speed, 0, 0], 5 if kind else None))
            for letter in mailbox.take():
                heard.add((type(letter.message), messages.decode_goal(letter.message)[0]))
            return heard >= {(kind, speed) for kind in kinds}

        robot.wait(done, f"{speed} as {kinds}")
        robot.wait(lambda: subscribed() == {f"geometry_msgs/msg/{k.__name__}" for k in kinds})

    def advertise(kind):
        publishers[kind] = senders[kind].node.create_publisher(
            topics.cmd_vel(kind).type, "cmd_vel", 1
        )

    try:
        publishers = {}
        robot.wait(lambda: subscribed() == {topics.cmd_vel(expected).type_name})
        advertise(True)
        hears(0.25, TwistStamped)
        advertise(False)
        hears(0.5, Twist, TwistStamped)
        stamped.node.destroy_publisher(publishers.pop(True))
        hears(0.75, Twist)
    finally:
        mailbox.close()
        for probe in (robot, plain, stamped):
            probe.close()
