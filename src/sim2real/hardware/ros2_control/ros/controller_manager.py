"""Whether a controller is active, which only its manager tells.

A controller subscribes to its commands as soon as it is configured, and has no lifecycle services.
"""

import importlib
import importlib.util
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

MANAGER = "controller_manager"
ACTIVE = "active"
DIAGNOSTICS, ACTIVITY = "/diagnostics", "Controllers Activity"
POLL_PERIOD = 1.0  # s, as the manager's own diagnostics


class ControllerManager:
    """Its `list_controllers` needs controller_manager_msgs. Its diagnostics need only standard
    messages, but Humble has none, and they do not tell which of several managers speaks.
    """

    def __init__(self, node: Node, controller: str):
        self._node = node
        self._home, _, self.controller = controller.rpartition("/")
        self.name = f"{self._home}/{MANAGER}"
        self.state = ""
        """The controller's lifecycle state. It is empty until the manager has told it."""
        self._client: Any = None
        self._asked: Any = None
        qos = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)
        node.create_subscription(DiagnosticArray, DIAGNOSTICS, self._on_diagnostics, qos, raw=True)
        if importlib.util.find_spec("controller_manager_msgs"):
            service = importlib.import_module("controller_manager_msgs.srv").ListControllers
            self._client = node.create_client(service, f"{self.name}/list_controllers")
            node.create_timer(POLL_PERIOD, self._poll)

    def exists(self) -> bool:
        """A node that takes commands and has no manager has no inactive state either."""
        return (MANAGER, self._home or "/") in self._node.get_node_names_and_namespaces()

    def _poll(self) -> None:
        if self._asked and self._asked.done():
            states = {each.name: each.state for each in self._asked.result().controller}
            self.state = states.get(self.controller, "")
        elif self._asked:
            self._client.remove_pending_request(self._asked)
        ready = self._client.service_is_ready()
        self._asked = self._client.call_async(self._client.srv_type.Request()) if ready else None

    def _on_diagnostics(self, data: bytes) -> None:
        if self._asked or ACTIVITY.encode() not in data:
            return
        keys = self.controller, f"{self.controller}.state"  # Jazzy's first releases, and later ones
        for status in deserialize_message(data, DiagnosticArray).status:
            for entry in status.values if status.name.endswith(ACTIVITY) else ():
                if entry.key in keys:
                    self.state = entry.value
