"""A simulated mapper's topic, in lockstep with the node that reads it."""

import time
from collections.abc import Callable
from dataclasses import replace

from diagnostic_msgs.msg import DiagnosticArray

from sim2real.nodes import point_cloud, topics
from sim2real.nodes.stack_node import PATIENCE, StackNode
from sim2real.sim.mapper import Mapper


class MapPublisher:
    def __init__(self, node: StackNode, mapper: Mapper, go_on: Callable[[], None]):
        """`go_on` is called when a map has been passed on to the policy."""
        self._mapper, self._frame, self._go_on = mapper, node.frames.base, go_on
        self._maps = node.advertise(replace(topics.HEIGHT_MAP, name=node.setting("scan_topic")))
        self._sent: float | None = None
        self._heard = False
        node.listen(topics.SCAN_STATUS, self._on_report)

    def holds(self) -> bool:
        """Publishes the map that is due before the next state, and says whether to wait for it."""
        if cloud := self._mapper.step():
            self._maps.publish(point_cloud.encode(cloud.points, cloud.stamp, self._frame))
            self._sent = time.monotonic() if self._heard else None
        if self._sent is not None and time.monotonic() - self._sent > PATIENCE:
            self._sent, self._heard = None, False  # The node is dead, and the graph is to see it.
        return self._sent is not None

    def _on_report(self, _: DiagnosticArray) -> None:
        self._sent, self._heard = None, True
        self._go_on()
