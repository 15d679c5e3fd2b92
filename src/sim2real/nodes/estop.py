"""Hearing an e-stop: on `estop` and `/estop` with any quality of service, and from a gamepad."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.utilities import get_rmw_implementation_identifier

from sim2real.nodes import topics
from sim2real.nodes.message_info import Mailbox
from sim2real.policy.gamepad import Gamepad
from sim2real.safety.estop import Sources

# No one subscription will do, so a message may be heard up to three times.
_QUALITIES = (
    # This hears every publisher,
    QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT),
    # this loses nothing of a reliable one,
    QoSProfile(depth=200),
    # and this hears a button that was pressed before the start.
    QoSProfile(depth=200, durability=DurabilityPolicy.TRANSIENT_LOCAL),
)


def _names(node: Node) -> list[str]:
    """One button on `/estop` stops every robot, whatever its namespace."""
    return sorted({node.resolve_topic_name(topics.ESTOP.name), f"/{topics.ESTOP.name}"})


def listen_for_estop(node: Node, gamepad: Gamepad, pressed: Callable[[str], None]) -> None:
    """`pressed` is told the cause at once, for each message that says stop."""

    def hear(name: str, message: Any) -> None:
        if message.data:
            pressed(f"{name} says true")

    def hear_pad(message: Any) -> None:
        if gamepad.stops(message.buttons):
            pressed("the gamepad's e-stop button was pressed")

    for name in _names(node):
        for quality in _QUALITIES:
            node.create_subscription(
                topics.ESTOP.type,
                name,
                partial(hear, name),
                quality,
                # The warning of a mismatch would tell the user, wrongly, that it is not heard.
                event_callbacks=topics.no_mismatch_warning(),
            )
    node.create_subscription(topics.JOY.type, topics.JOY.name, hear_pad, _QUALITIES[0])


class Holders:
    """Which publishers' last word was true. Close it after use."""

    def __init__(self, node: Node):
        self._node, self._sources = node, Sources()
        self._mailboxes = {
            name: Mailbox(node, replace(topics.ESTOP, name=name), *_QUALITIES)
            for name in _names(node)
        }
        # Only Fast DDS names a message's sender as it names the publishers in the graph.
        self._named_alike = "fastrtps" in get_rmw_implementation_identifier()
        self._suspects: dict[Hashable, set[bytes]] = {}
        """For each holder, the publishers of which it is one."""

    def cause(self) -> str:
        """Why the e-stop is held, if it is."""
        for name, mailbox in self._mailboxes.items():
            for letter in sorted(mailbox.take(), key=lambda each: each.order):
                sender, pressed = letter.sender, letter.message.data
                if pressed and sender not in self._suspects:
                    self._suspects[sender] = {sender} if self._named_alike else self._present(name)
                self._sources.hear(sender, letter.order, pressed, self._gone)
        if count := len(self._sources.holding):
            who = "a publisher of estop says" if count == 1 else f"{count} publishers of estop say"
            return f"{who} true. Each must say false; for one that has ended, publish false anew"
        return ""

    def close(self) -> None:
        for mailbox in self._mailboxes.values():
            mailbox.close()

    def _gone(self, sender: Hashable) -> bool:
        return not any(self._suspects[sender] & self._present(name) for name in self._mailboxes)

    def _present(self, name: str) -> set[bytes]:
        publishers = self._node.get_publishers_info_by_topic(name)
        return {bytes(publisher.endpoint_gid[:16]) for publisher in publishers}
