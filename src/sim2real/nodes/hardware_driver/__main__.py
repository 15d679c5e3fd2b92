"""Starts the driver that the parameter `backend` names."""

import sys

import rclpy

from sim2real.errors import Refusal, require, suggest
from sim2real.nodes import network
from sim2real.nodes.backend_node import BackendNode
from sim2real.nodes.options import HARDWARE
from sim2real.nodes.runtime import spin


def _chosen_backend() -> str:
    """Only a node can read a parameter, and the driver's class depends on this one."""
    with network.confined_sockets():
        node = rclpy.create_node(
            "hardware_driver", start_parameter_services=False, enable_rosout=False
        )
    try:
        return str(node.declare_parameter("backend", "go2").value)
    finally:
        node.destroy_node()


def _build() -> BackendNode:
    backend = _chosen_backend()
    if backend not in HARDWARE:
        raise Refusal(f"There is no hardware backend '{backend}'. {suggest(backend, HARDWARE)}")
    if backend == "ros2_control":
        from sim2real.nodes.hardware_driver.ros2_control import Ros2ControlDriver

        return Ros2ControlDriver()
    if backend == "feetech":
        from sim2real.nodes.hardware_driver.feetech import FeetechDriver

        return FeetechDriver()
    require("cyclonedds", "go2", "The Go2 driver")
    from sim2real.nodes.hardware_driver.go2 import Go2Driver

    return Go2Driver()


def main() -> int:
    return spin(_build)


if __name__ == "__main__":
    sys.exit(main())
