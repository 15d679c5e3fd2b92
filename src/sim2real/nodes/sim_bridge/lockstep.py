"""A simulated range sensor's topic, in lockstep with the node that reads it."""

import time
from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticArray

from sim2real.nodes.stack_node import PATIENCE, StackNode
from sim2real.nodes.topics import Topic


class Lockstep:
    def __init__(
        self, node: StackNode, step: Callable[[], bool], reports: Topic, go_on: Callable[[], None]
    ):
        """`go_on` is called when that node `reports` on what a `step` has published."""
        self._step, self._go_on = step, go_on
        self._sent: float | None = None
        self._heard, self._stamp = False, -1
        node.listen(reports, self._on_report)

    def holds(self, stamp: int) -> bool:
        """Publishes what is due after the state of that stamp, and says whether to wait for it."""
        if stamp != self._stamp and self._step():
            self._sent = time.monotonic() if self._heard else None
        self._stamp = stamp
        if self._sent is not None and time.monotonic() - self._sent > PATIENCE:
            self._sent, self._heard = None, False  # The node is dead, and the graph is to see it.
        return self._sent is not None

    def _on_report(self, _: DiagnosticArray) -> None:
        self._sent, self._heard = None, True
        self._go_on()
