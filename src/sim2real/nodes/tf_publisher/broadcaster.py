"""The two tf topics, on which this publishes only what no other node does."""

import time
from collections import deque
from collections.abc import Iterable, Sequence

from sim2real.nodes import cdr, topics
from sim2real.nodes.message_info import Mailbox
from sim2real.nodes.stack_node import StackNode
from sim2real.nodes.tf_publisher.others import Others
from sim2real.robot.transforms import Transform


class Broadcaster:
    """Call `hear` before each `send`. Close it after use."""

    def __init__(self, node: StackNode, pair: Sequence[topics.Topic], fixed: list[Transform]):
        self._node, self._fixed, self.others = node, fixed, Others()
        self._names = [node.resolve_topic_name(topic.name) for topic in pair]
        self._tf, self._tf_static = map(node.advertise, pair)
        self._heard = Mailbox(node, pair[0], subscribed=False)
        self._heard_static = Mailbox(node, pair[1])
        # Ours are known by their bytes, since only Fast DDS tells a publisher its own name.
        self._sent: deque[bytes] = deque(maxlen=200)
        self._sent_static: deque[bytes] = deque(maxlen=20)
        self._static_publishers = 0
        self._not_before = time.monotonic() + topics.DISCOVERY
        self.wanted = False
        """Whether anybody listens."""
        node.create_timer(topics.MATCH_PERIOD, self._look)

    def hear(self) -> None:
        for mailbox, ours in ((self._heard, self._sent), (self._heard_static, self._sent_static)):
            fixed, now = mailbox is self._heard_static, time.monotonic()
            for data in mailbox.take_bytes():
                if data not in ours:
                    self.others.hear(cdr.read_transforms(data), fixed, now)

    def send(self, transforms: Iterable[Transform]) -> None:
        if self._sent_static and (ours := list(filter(self.others.allow, transforms))):
            self._sent.appendleft(data := cdr.write_transforms(ours))
            self._tf.publish(data)

    def close(self) -> None:
        self._heard.close()
        self._heard_static.close()

    def _look(self) -> None:
        node, (name, static_name), now = self._node, self._names, time.monotonic()
        shared = node.count_publishers(name) > 1
        self._heard.subscribe(shared)
        self.wanted = node.count_subscribers(name) > shared
        before, self._static_publishers = (
            self._static_publishers,
            node.count_publishers(static_name),
        )
        if self._static_publishers < before:  # Those that remain tell a new subscriber again.
            self._heard_static.subscribe(False)
            self._heard_static.subscribe(True)
            self.others.fixed.clear()
            self._not_before = now + topics.DISCOVERY
        self.hear()
        self.others.forget(now)
        data = cdr.write_transforms(list(filter(self.others.allow, self._fixed)))
        if now >= self._not_before and not (self._sent_static and data == self._sent_static[0]):
            self._sent_static.appendleft(data)
            self._tf_static.publish(data)
