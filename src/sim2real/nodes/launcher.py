"""Starting the graph's processes where `launch` is not installed."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import Any

from sim2real.nodes.exit_codes import REFUSED, fault_of
from sim2real.nodes.graph import Graph
from sim2real.nodes.signals import StopSignals

LOOK = 0.05  # s


class Launcher:
    """Each node has its own session, so a terminal's signals reach it through here alone."""

    def __init__(self, graph: Graph, claims: Sequence[int] = ()):
        """The nodes share the `claims`, which then last until the robot is down, come what may."""
        self._graph, self._claims = graph, claims
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.faults: dict[str, str] = {}
        """For each node that has ended badly."""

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
            pass_fds=self._claims,
            **options,
        )

    def run(self, signals: StopSignals) -> None:
        """Start the graph, and return when all of it has ended."""
        signals.listeners.append(lambda: self._send(signals.for_nodes(self._graph.patient)))
        try:
            self.start()
            self._watch(signals)
        finally:
            self.stop()

    def stop(self) -> None:
        """Shut down in order, and leave no process behind."""
        self._send(signal.SIGTERM)
        # Counted in looks, so that a pause of the whole computer uses none of it up.
        grace = self._graph.grace
        for _ in range(round(grace / LOOK)):
            if all(process.poll() is not None for process in self.processes.values()):
                break
            time.sleep(LOOK)
        for name, process in self.processes.items():
            if process.poll() is None:
                process.kill()
                self.faults[name] = f"node_hung: {name} was killed after {grace:g} s of shutdown"
            if fault := fault_of(name, process.wait(), early=False):
                self.faults.setdefault(name, fault)

    def _watch(self, signals: StopSignals) -> None:
        running = list(self._graph.nodes)
        while signals.first is None:
            time.sleep(LOOK)
            ended = [node for node in running if self.processes[node.name].poll() is not None]
            statuses = [self.processes[node.name].returncode for node in ended]
            if signals.first or REFUSED in statuses:
                return
            for node, status in zip(ended, statuses, strict=True):
                running.remove(node)
                if fault := fault_of(node.name, status, early=bool(status) or not node.ends_graph):
                    self.faults[node.name] = fault
                    print(f"sim2real: {fault}.", file=sys.stderr)
            # Any other death is the monitor's to answer.
            if any(node.ends_graph for node in ended):
                return

    def _send(self, number: int) -> None:
        for process in self.processes.values():
            process.send_signal(number)
            process.send_signal(signal.SIGCONT)  # A suspended one would not hear it.
