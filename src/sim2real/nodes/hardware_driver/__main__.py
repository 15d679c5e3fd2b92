"""Starts the driver that the parameter `backend` names."""

import pkgutil
import sys

import rclpy

from sim2real.hardware.driver import DRIVERS
from sim2real.nodes import network
from sim2real.nodes.backend_node import BackendNode
from sim2real.nodes.hardware_driver.node import HardwareNode
from sim2real.nodes.runtime import spin
from sim2real.resources import DEFAULT_ROBOT


def _chosen_backend() -> str:
    """Only a node can read a parameter, and the driver's class depends on this one."""
    with network.confined_sockets():
        node = rclpy.create_node(
            "hardware_driver", start_parameter_services=False, enable_rosout=False
        )
    try:
        return str(node.declare_parameter("backend", DEFAULT_ROBOT).value)
    finally:
        node.destroy_node()


def _build() -> BackendNode:
    driver = DRIVERS.find(_chosen_backend())
    return pkgutil.resolve_name(driver.node)() if driver.node else HardwareNode(driver)


def main() -> int:
    return spin(_build, "control")


if __name__ == "__main__":
    sys.exit(main())
