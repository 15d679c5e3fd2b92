"""What every node's process has in common: start-up, the executor, signals and leaving in order."""

import gc
import os
import sys
import traceback
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from sim2real.errors import Refusal
from sim2real.hardware.priority import raise_priority
from sim2real.nodes import network
from sim2real.nodes.console import never_blocking
from sim2real.nodes.deadline import exit_within
from sim2real.nodes.exit_codes import REFUSED
from sim2real.nodes.processes import usage_of
from sim2real.nodes.signals import StopSignals
from sim2real.nodes.stack_node import StackNode

WATCH_PERIOD = 0.02  # s
LAUNCHER_PERIOD = 0.25  # s between looks at the launcher
TEARDOWN = 5  # s for the middleware to let go, once the node's own work is closed
SUSPENDED = 2.0  # s for which a launcher may be stopped while its nodes run


def make_executor() -> Any:
    """The events executor takes a quarter of the default one's time for a message."""
    try:
        from rclpy.experimental import EventsExecutor
    except ImportError:  # Humble
        return SingleThreadedExecutor()
    return EventsExecutor()


def start_ros(traffic: network.Traffic = "any") -> None:
    network.confine_ros(traffic)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)


class _LauncherWatch:
    """A launcher that is dead or suspended passes on no Ctrl-C, so its nodes leave."""

    def __init__(self, launcher: int, parent: int):
        self._launcher, self._parent = launcher, parent
        self._suspended_for = 0.0  # Counted in looks: a pause of every process is no reason.
        self.lost = False

    def look(self) -> None:
        try:
            suspended = usage_of(self._launcher).suspended
        except OSError:
            self.lost = True
            return
        self._suspended_for = self._suspended_for + LAUNCHER_PERIOD if suspended else 0.0
        self.lost |= os.getppid() != self._parent or self._suspended_for > SUSPENDED


def spin(build: Callable[[], StackNode], traffic: network.Traffic = "any") -> int:
    """Run a node until it has left in order. Returns the process's exit status."""
    signals = StopSignals()
    with never_blocking():
        try:
            return _spin(build, signals, traffic)
        except Refusal as refusal:
            print(f"sim2real: {refusal}", file=sys.stderr)
            return REFUSED


def _spin(build: Callable[[], StackNode], signals: StopSignals, traffic: network.Traffic) -> int:
    parent = os.getppid()
    start_ros(traffic)
    try:
        node = build()
    except Refusal:
        rclpy.shutdown()
        raise
    executor, finished = make_executor(), rclpy.Future()
    launcher = _LauncherWatch(node.launcher, parent)

    def watch() -> None:
        if signals.first or launcher.lost:
            # A launcher counts the Ctrl-Cs itself. `ros2 launch` also sends some of its own.
            node.leave(signals.at_once(bool(node.launcher) or node.profile.lifecycle == "gantry"))
        if node.housekeep() and not finished.done():
            finished.set_result(None)

    node.create_timer(WATCH_PERIOD, watch)
    if node.launcher:
        node.create_timer(LAUNCHER_PERIOD, launcher.look)
    executor.add_node(node)
    gc.collect()
    gc.freeze()  # A full collection of all that was imported would stall the loop for 50 ms.
    if node.priority and not node.simulated:
        raise_priority(node.priority)
    try:
        while not finished.done():
            executor.spin_until_future_complete(finished, timeout_sec=1.0)
    except Refusal as refusal:
        print(f"sim2real: {refusal}", file=sys.stderr)
        node.exit_status = REFUSED
    except Exception:
        traceback.print_exc()
        node.exit_status = 1
    finally:
        node.close()
    # All that is left is a courtesy to the peers, and Fast DDS can deadlock in it.
    exit_within(TEARDOWN, node.exit_status)
    executor.shutdown()
    node.destroy_node()
    rclpy.shutdown()
    return node.exit_status
