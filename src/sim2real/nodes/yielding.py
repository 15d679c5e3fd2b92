"""Publishing a topic that must have one publisher, for as long as nobody else does."""

import time
from typing import Any

from sim2real.nodes import topics
from sim2real.nodes.stack_node import StackNode


class YieldingPublisher:
    """Of two that begin together, the one whose namespace sorts first goes on."""

    def __init__(self, node: StackNode, topic: topics.Topic, latched: Any = None, hint: str = ""):
        """`latched` is published as it takes the topic, and `hint` logged as it gives way."""
        self._node, self._topic, self._latched, self._hint = node, topic, latched, hint
        self._name = node.resolve_topic_name(topic.name)
        self._publisher: Any = None
        self._yielding = False
        self._not_before = time.monotonic() + topics.DISCOVERY
        node.create_timer(topics.MATCH_PERIOD, self._look)

    def publish(self, message: Any) -> None:
        if self._publisher is not None:
            self._publisher.publish(message)

    def _look(self) -> None:
        node = self._node
        offers = node.get_publishers_info_by_topic(self._name)
        if self._publisher is not None:
            name, namespace = node.get_name(), node.get_namespace()
            offers = [o for o in offers if o.node_name != name or o.node_namespace < namespace]
        if offers:
            if self._publisher is not None:
                node.destroy_publisher(self._publisher)
            if not self._yielding:
                node.get_logger().info(f"Another node publishes {self._name}. {self._hint}".strip())
            self._publisher, self._yielding = None, True
        elif self._publisher is None and time.monotonic() >= self._not_before:
            self._publisher, self._yielding = node.advertise(self._topic), False
            if self._latched is not None:
                self.publish(self._latched)
