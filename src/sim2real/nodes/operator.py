"""An operator in a program: it calls a graph's services, drives it, and reads its diagnostics."""

import contextlib
import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_srvs.srv import Trigger

from sim2real.nodes import messages, network, topics

GOAL_PERIOD = 0.1  # s
SERVICES = (
    *(f"safety/{name}" for name in ("arm", "stop", "estop", "reset", "recover")),
    *(f"policy/{name}" for name in ("stand", "start", "sit")),
)


class Operator(contextlib.ExitStack):
    """Use it in a `with`, and call `join_ros` first."""

    def __init__(self, namespace: str):
        super().__init__()
        self.namespace = namespace
        self.speed: float | None = None
        """m/s forwards, which is asked on cmd_vel while it waits."""
        self._asked = -math.inf
        self.statuses: dict[str, Any] = {}
        """Each node's last DiagnosticStatus."""

    def join_ros(self) -> None:
        self.node = self.enter_context(network.lone_node("operator", self.namespace))
        self._clients = {name: self.node.create_client(Trigger, name) for name in SERVICES}
        kept = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.estop, self.cmd_vel = (
            self.node.create_publisher(topic.type, topic.name, kept)
            for topic in (topics.ESTOP, topics.cmd_vel(stamped=False))
        )
        heard = topics.DIAGNOSTICS
        self.node.create_subscription(heard.type, heard.name, self._on_diagnostics, 50)
        self._executor = SingleThreadedExecutor(context=self.node.context)
        self._executor.add_node(self.node)
        self.callback(self._executor.shutdown)

    def monitor(self, key: str) -> str:
        """One of the values on the safety monitor's diagnostics."""
        status = self.statuses.get("safety_monitor")
        return next((v.value for v in status.values if v.key == key), "") if status else ""

    def says(self, node: str) -> str:
        return str(self.statuses[node].message) if node in self.statuses else ""

    def until(self, done: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not done():
            if (left := deadline - time.monotonic()) <= 0:
                return False
            if self.speed is not None and time.monotonic() - self._asked > GOAL_PERIOD:
                self._asked = time.monotonic()
                self.cmd_vel.publish(messages.encode_goal(np.array([self.speed, 0, 0]), None))
            self._executor.spin_once(timeout_sec=min(left, 0.02))
        return True

    def pause(self, seconds: float) -> None:
        self.until(lambda: False, seconds)

    def send(self, service: str) -> Any:
        return self._clients[service].call_async(Trigger.Request())

    def call(self, service: str, seconds: float = 30.0) -> tuple[bool, str]:
        if self.until(self._clients[service].service_is_ready, 1.0):
            reply = self.send(service)
            if self.until(reply.done, seconds):
                return reply.result().success, reply.result().message
        return False, "it did not answer"

    def _on_diagnostics(self, message: Any) -> None:
        self.statuses.update((status.name, status) for status in message.status)
