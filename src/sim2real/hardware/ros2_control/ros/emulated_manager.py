"""What Jazzy's controller manager says of its controllers on /diagnostics."""

import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node

from sim2real.hardware.ros2_control.ros.emulated_robot import EmulatedRobot
from sim2real.hardware.ros2_control.ros.names import controller_of
from sim2real.nodes import messages


class EmulatedManager(Node):
    def __init__(self, controller: EmulatedRobot):
        namespace = controller.get_namespace()
        super().__init__("controller_manager", namespace=namespace, use_global_arguments=False)
        self._controller = controller
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 1)
        self.create_timer(1.0, self._report)

    def _report(self) -> None:
        name, controller = "controller_manager: Controllers Activity", self._controller
        state = "active" if controller.active else "inactive"
        states = {f"{controller.get_name()}.state": state}
        if gripper := controller.wiring.gripper_topic:
            states[f"{controller_of(gripper).rpartition('/')[2]}.state"] = "active"
        told = f"The controller is {state}", states
        message = messages.diagnosis(
            time.time_ns(), DiagnosticStatus.OK, name, *told, "ros2_control"
        )
        self._diagnostics.publish(message)
