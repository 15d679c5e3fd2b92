"""Hearing `cmd_vel` as a Twist or a TwistStamped, whichever its publishers send."""

import contextlib
from dataclasses import replace

from rclpy.node import Node

from sim2real.nodes import network, topics
from sim2real.nodes.message_info import Letter, Mailbox


class CmdVelMailbox:
    """It subscribes only with the types on offer, since `ros2 topic echo` and `ros2 bag record`
    refuse a topic that has two. Close it after use.
    """

    def __init__(self, node: Node, stamped: bool):
        """`stamped` is the type with which it waits while nobody publishes."""
        self._node, self._stack = node, contextlib.ExitStack()
        self._name = node.resolve_topic_name(topics.cmd_vel(stamped).name)
        usual, other = (replace(topics.cmd_vel(s), name=self._name) for s in (stamped, not stamped))
        # Fast DDS allows a participant one type for a topic. Making another takes too long to be
        # left until the robot walks. The underscore hides its node from lists.
        second = self._stack.enter_context(
            network.lone_node(
                f"_{node.get_name()}_cmd_vel",
                node.get_namespace(),
                domain=node.context.get_domain_id(),
                enable_rosout=False,
                start_parameter_services=False,
            )
        )
        self._usual = usual.type_name
        self._mailboxes = {
            usual.type_name: Mailbox(node, usual),
            other.type_name: Mailbox(second, other, subscribed=False),
        }
        self._left: list[Letter] = []
        for mailbox in self._mailboxes.values():
            self._stack.callback(mailbox.close)
        timer = node.create_timer(topics.MATCH_PERIOD, self._match)
        self._stack.callback(timer.cancel)

    def take(self) -> list[Letter]:
        letters, self._left = self._left, []
        for mailbox in self._mailboxes.values():
            letters += mailbox.take()
        return letters

    def close(self) -> None:
        self._stack.close()

    def _match(self) -> None:
        offered = {each.topic_type for each in self._node.get_publishers_info_by_topic(self._name)}
        wanted = offered & self._mailboxes.keys() or {self._usual}
        for kind, mailbox in self._mailboxes.items():
            if kind not in wanted:  # The last word of a publisher that has left may be "stop".
                self._left += mailbox.take()
            mailbox.subscribe(kind in wanted)
