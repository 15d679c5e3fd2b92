"""Starting the graph's processes where `launch` is not installed."""

import contextlib
import math
import os
import signal
import subprocess
import sys
import time
from typing import Any

from sim2real.nodes.graph import Graph

GRACE = 35.0  # s for the ordered shutdown, after which what is left is killed
BOUNCE = 0.1  # s: tools such as `timeout` deliver one signal twice


class Launcher:
    """Each node has its own session, so a terminal's signals reach it through here alone."""

    def __init__(self, graph: Graph):
        self._graph = graph
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.signal: int | None = None
        """What interrupted the run, if anything did."""
        self._stopping_since = math.inf

    def start(self) -> None:
        for node in self._graph.nodes:
            self.start_node(node.name)

    def start_node(self, name: str, **options: Any) -> None:
        node = next(node for node in self._graph.nodes if node.name == name)
        self.processes[name] = subprocess.Popen(
            self._graph.command(node),
            env=os.environ | self._graph.environment,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            **options,
        )

    def run(self) -> None:
        """Start the graph, and return when all of it has ended."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._on_signal)
        try:
            self.start()
            self._watch()
        finally:
            self.stop()

    def stop(self) -> None:
        """Shut down in order, and leave no process behind."""
        self._stopping_since = min(self._stopping_since, time.monotonic())
        self._send(signal.SIGTERM)
        for process in self.processes.values():
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(max(0.0, self._stopping_since + GRACE - time.monotonic()))
        self._send(signal.SIGKILL)
        for process in self.processes.values():
            process.wait()

    def _watch(self) -> None:
        running = list(self._graph.nodes)
        while self.signal is None:
            time.sleep(0.05)
            for node in [n for n in running if self.processes[n.name].poll() is not None]:
                running.remove(node)
                status = self.processes[node.name].returncode
                if status not in (0, 2):
                    print(f"sim2real: {node.name} ended with status {status}.", file=sys.stderr)
                # Status 2 is a refusal at start-up. Any other death is the monitor's to answer.
                if node.ends_graph or status == 2:
                    return

    def _on_signal(self, number: int, _: object) -> None:
        now = time.monotonic()
        if number == signal.SIGINT and self.signal and now > self._stopping_since + BOUNCE:
            self._send(signal.SIGUSR1)
        self.signal = self.signal or number
        self._stopping_since = min(self._stopping_since, now)

    def _send(self, number: int) -> None:
        for process in self.processes.values():
            process.send_signal(number)
