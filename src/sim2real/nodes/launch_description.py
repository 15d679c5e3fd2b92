"""The graph as a description for `ros2 launch`."""

import atexit
import contextlib
import functools
import os
import signal
import sys
import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, RegisterEventHandler
from launch.actions import Shutdown as ShutdownAction
from launch.event_handlers import OnProcessStart, OnShutdown
from launch_ros.actions import Node

from sim2real.errors import Refusal
from sim2real.nodes import console
from sim2real.nodes.exit_codes import FAULTED, REFUSED, fault_of
from sim2real.nodes.locks import claim
from sim2real.nodes.options import Options, choices
from sim2real.nodes.signals import StopSignals

if TYPE_CHECKING:
    from sim2real.nodes.graph import Graph, NodePlan


def describe(backends: tuple[str, ...], default: str | None) -> LaunchDescription:
    """Every option is a launch argument. With no `default`, the user must name a backend."""
    arguments = [
        DeclareLaunchArgument(
            "backend", default_value=default, description=f"one of {', '.join(backends)}"
        )
    ]
    for name, omitted, text, _ in choices():
        if name != "backend":
            value = str(omitted).lower() if isinstance(omitted, bool) else str(omitted)
            arguments.append(DeclareLaunchArgument(name, default_value=value, description=text))
    return LaunchDescription([*arguments, OpaqueFunction(function=_start, args=[backends])])


def _start(context: LaunchContext, backends: tuple[str, ...]) -> list[Any]:
    options = Options.parse(context.launch_configurations)
    if options.backend not in backends:
        raise Refusal(
            f"This launch file has no backend '{options.backend}'. "
            f"Choose from: {', '.join(backends)}."
        )
    if not options.namespace.startswith("/"):  # An including file may have pushed a namespace.
        pushed = context.launch_configurations.get("ros_namespace") or ""
        options = replace(options, namespace=f"{pushed}/{options.namespace}")
    with contextlib.ExitStack() as stack:
        stack.enter_context(claim(options))
        from sim2real.nodes.graph import plan

        graph = plan(options)
        return _Run(graph, context, stack.pop_all()).actions()


@functools.cache
def _take_terminal() -> StopSignals:
    """Once for the process, however many graphs a launch file includes."""
    signals, stack = StopSignals(), contextlib.ExitStack()
    stack.enter_context(console.never_blocking(lambda: signals.first))
    atexit.register(stack.close)
    return signals


class RunFailed(Exception):
    """`ros2 launch` exits with 0 whatever its processes did, unless a handler raises."""


class _Run:
    def __init__(self, graph: "Graph", context: LaunchContext, claims: contextlib.ExitStack):
        self._graph, self._context, self._claims = graph, context, claims
        self._nodes = [self._action(node) for node in graph.nodes]
        self._running = {node.name for node in graph.nodes}
        self._failures: list[str] = []
        self._signals = _take_terminal()
        self._signals.listeners.append(self._on_signal)
        atexit.register(self._outwait_nodes)

    def actions(self) -> list[Any]:
        handlers = (
            OnShutdown(on_shutdown=self._on_shutdown),
            OnProcessStart(on_start=self._on_start),
        )
        return [LogInfo(msg=self._graph.notice), *map(RegisterEventHandler, handlers), *self._nodes]

    def _action(self, node: "NodePlan") -> Node:
        return Node(
            executable=sys.executable,
            exec_name=node.name,
            arguments=node.arguments(),
            namespace=self._graph.namespace,
            additional_env=self._graph.environment | {console.RELAYED: console.LOG},
            output="screen",
            sigterm_timeout=str(self._graph.grace),  # Sitting down may outlast launch's own 5 s.
            on_exit=lambda event, _: self._on_exit(node, event.returncode),
        )

    def _on_exit(self, node: "NodePlan", status: int) -> list[Any]:
        self._running.discard(node.name)
        stopping = self._context.is_shutdown or self._signals.first is not None
        early = not stopping and (bool(status) or not node.ends_graph)
        if status == REFUSED:
            self._failures.append(f"{node.name} refused to run")
        elif status == FAULTED:
            self._failures.append("there was a fall or a fault")
        elif fault := fault_of(node.name, status, early):
            self._failures.append(fault)
        if not self._running:
            self._claims.close()
            if self._failures:
                raise RunFailed(f"The run failed: {'; '.join(self._failures)}.")
        ends = node.ends_graph or status == REFUSED
        return [ShutdownAction(reason=f"{node.name} ended")] * (
            ends and not self._context.is_shutdown
        )

    def _on_signal(self) -> None:
        """launch itself shuts down once a node that ends the graph has left."""
        self._send(self._signals.for_nodes(self._graph.patient))

    def _on_start(self, *_: Any) -> None:
        if self._signals.first:  # It came before this node was there to be told.
            self._on_signal()

    def _on_shutdown(self, *_: Any) -> None:
        # launch assumes that a SIGINT came from a terminal, and that the nodes have had it too.
        self._send(signal.SIGTERM)

    def _outwait_nodes(self) -> None:
        # On SIGTERM and SIGQUIT launch abandons its loop, and Python would kill the nodes on exit.
        deadline = time.monotonic() + self._graph.grace
        while self._send(signal.SIGTERM) and time.monotonic() < deadline:
            time.sleep(0.1)

    def _send(self, number: int) -> bool:
        """Returns whether any node was still there."""
        found = False
        for node in self._nodes:
            if node.process_details and "pid" in node.process_details and node.return_code is None:
                with contextlib.suppress(ChildProcessError, ProcessLookupError):
                    pid = node.process_details["pid"]
                    if not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                        os.kill(pid, number)
                        os.kill(pid, signal.SIGCONT)  # Ctrl-Z suspends one that is still starting.
                        found = True
        return found
