"""Commanding a graph from outside it, as the keyboard and the live view do."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from sim2real.nodes import messages, topics
from sim2real.robot.state import Array

PULSE = 0.3  # s for which an e-stop says true. The monitor latches it.
PERIOD = 0.05  # s between calls of `send`
ESTOP = "safety/estop"
SERVICES = (
    *(f"safety/{name}" for name in ("arm", "estop", "recover", "reset", "sit")),
    *(f"policy/{name}" for name in ("stand", "start", "sit", "next_task", "next_policy")),
    "navigation/cancel",
)


class RemoteControl:
    """When idle it leaves `cmd_vel` to others. `tell` hears each reply."""

    def __init__(self, node: Node, stamped: bool, tell: Callable[[str], None]):
        self._stamped, self._tell, self._moving = stamped, tell, False
        self._stop_until: float | None = None
        # Each listener has several qualities of service, and hears it by those that suit.
        quiet = topics.no_mismatch_warning(publishing=True)
        self._estop = node.create_publisher(
            topics.ESTOP.type, topics.ESTOP.name, 10, event_callbacks=quiet
        )
        topic = topics.cmd_vel(stamped)
        self._cmd_vel = node.create_publisher(topic.type, topic.name, 1)
        self._clients = {name: node.create_client(Trigger, name) for name in SERVICES}

    def estop(self) -> None:
        """From any thread. The backend hears the topic itself, so this stop needs no monitor."""
        self._stop_until = time.monotonic() + PULSE
        self._estop.publish(Bool(data=True))

    def send(self, goal: Array) -> None:
        if (until := self._stop_until) is not None:
            self._estop.publish(Bool(data=(stopping := time.monotonic() < until)))
            if not stopping and until == self._stop_until:
                self._stop_until = None
        if self._moving or goal.any():
            stamp = time.time_ns() if self._stamped else None
            self._cmd_vel.publish(messages.encode_goal(goal, stamp))
        self._moving = bool(goal.any())

    def call(self, service: str) -> None:
        def tell(reply: Any) -> None:
            self._tell(f"{service}: {reply.result().message or 'done'}")

        if self._clients[service].service_is_ready():
            self._clients[service].call_async(Trigger.Request()).add_done_callback(tell)
        else:
            self._tell(f"{service}: NOBODY ANSWERS. Is the graph running, in this namespace?")

    def halt(self) -> None:
        """Leave no goal behind, and no e-stop held."""
        self._stop_until = self._stop_until and 0.0
        self.send(np.zeros(3))
