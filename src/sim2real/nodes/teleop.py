"""Driving the robot from a terminal."""

import contextlib
import math
import os
import re
import select
import signal
import sys
import termios
import time
import tty
from typing import Any

import numpy as np
import rclpy
from rclpy.node import Node

from sim2real.nodes import network, topics
from sim2real.nodes.remote_control import PERIOD, RemoteControl
from sim2real.nodes.runtime import start_ros
from sim2real.nodes.signals import catching_signals
from sim2real.robot.state import Array

HOLD = 0.7  # s: longer than a keyboard waits before it repeats a key
REPEAT = 0.2  # s: longer than it waits between repeats
ESCAPES = re.compile(rb"\x1b(\[[0-9;]*|O)?[!-~]?")  # An arrow key ends in a letter.
MOVES = {"w": (0, 1), "s": (0, -1), "a": (1, 1), "d": (1, -1), "q": (2, 1), "e": (2, -1)}
CALLS = {
    "1": "safety/arm",
    "2": "policy/stand",
    "3": "policy/start",
    "4": "policy/sit",
    "t": "policy/next_task",
    "p": "policy/next_policy",
    "g": "safety/recover",
    "r": "safety/reset",
    " ": "safety/estop",
}
HELP = """\
Hold to move:  w/s forward/back   a/d left/right   q/e turn
t next task   p next policy   g get up after a fall
1 arm   2 stand   3 start   4 sit   r reset   SPACE emergency stop   Ctrl-C quit"""


def keys_in(typed: bytes) -> str:
    """The keys of one read. Of pasted text, only a stop counts."""
    keys = ESCAPES.sub(b"", typed).decode(errors="ignore").lower()
    if " " in keys:
        return " "
    return keys if len(set(keys)) <= 2 else ""


class HeldKey:
    """A terminal tells of no release. It repeats the last key, so that one alone is held."""

    def __init__(self, speeds: tuple[float, float, float]):
        self._speeds = speeds
        self._key, self._pressed, self._lasts = "", -math.inf, HOLD

    def press(self, key: str, now: float) -> bool:
        """Returns whether it was not held already."""
        since = now - self._pressed if key == self._key else math.inf
        self._key, self._pressed, self._lasts = key, now, REPEAT if since < REPEAT else HOLD
        return since > HOLD

    def goal(self, now: float) -> Array:
        goal = np.zeros(3)
        if self._key in MOVES and now - self._pressed < self._lasts:
            axis, sign = MOVES[self._key]
            goal[axis] = sign * self._speeds[axis]
        return goal


class Teleop(Node):
    """The goal lasts only while a key is held. When idle it leaves `cmd_vel` to others."""

    def __init__(self, namespace: str, speeds: tuple[float, float, float], stamped: bool):
        with network.confined_sockets():
            super().__init__("teleop", namespace=namespace)
        self._held, self._for_arm = HeldKey(speeds), False
        self.remote = RemoteControl(self, stamped, print)
        mode = topics.SAFETY_MODE
        self.create_subscription(mode.type, mode.name, self._on_mode, mode.qos(1, listening=True))
        self.create_timer(PERIOD, self._send)

    def press(self, key: str) -> None:
        anew = self._held.press(key, time.monotonic())
        if key == " ":
            self.remote.estop()
        if key in CALLS:
            self._send()
            self.remote.call(CALLS[key])
        elif key in MOVES and anew:
            self._for_arm = self._is_arm()
            if self._for_arm:
                print("An arm takes no velocity. Publish where the object is to go on goal_pose.")

    def _is_arm(self) -> bool:
        listeners = self.get_subscriptions_info_by_topic(
            self.resolve_topic_name(topics.GOAL_POSE.name)
        )
        return any(listener.node_name == "policy" for listener in listeners)

    def _on_mode(self, message: Any) -> None:
        print(f"mode: {message.data}")

    def _send(self) -> None:
        self.remote.send(np.zeros(3) if self._for_arm else self._held.goal(time.monotonic()))


def drive(namespace: str, speeds: tuple[float, float, float], stamped: bool) -> None:
    """Read keys from the terminal on standard input, until Ctrl-C or Ctrl-Z."""
    start_ros("control")
    node, keyboard = Teleop(namespace, speeds, stamped), sys.stdin.fileno()
    saved = termios.tcgetattr(keyboard)

    def restore() -> None:
        with contextlib.suppress(termios.error):  # The terminal may have closed.
            termios.tcsetattr(keyboard, termios.TCSADRAIN, saved)

    with contextlib.ExitStack() as stack:
        signals = stack.enter_context(catching_signals(True, (signal.SIGQUIT, signal.SIGTSTP)))
        for end in (rclpy.shutdown, node.destroy_node, restore, node.remote.halt):
            stack.callback(end)
        tty.setcbreak(keyboard)
        settings = termios.tcgetattr(keyboard)
        settings[tty.IFLAG] &= ~termios.IXON  # Ctrl-S would block a print, and the space bar.
        termios.tcsetattr(keyboard, termios.TCSANOW, settings)
        print(HELP)
        while not signals:
            rclpy.spin_once(node, timeout_sec=0.005)
            if select.select([keyboard], [], [], 0.005)[0]:
                if not (keys := os.read(keyboard, 64)):
                    break
                for key in keys_in(keys):
                    node.press(key)
