"""Keeping ROS traffic on this computer unless the user opts out, and one graph to a namespace."""

import os
import socket

from sim2real.errors import Refusal

OPT_IN = "SIM2REAL_NETWORK"


def confine_ros() -> None:
    """Call before rclpy.init."""
    if os.environ.get(OPT_IN) == "1":
        return
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    else:
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)


def describe_network(network: bool) -> str:
    if network:
        return "ROS traffic may use the network: any computer on this DDS domain can arm and drive."
    return "ROS traffic stays on this computer. An estop from another needs the network option."


def claim_namespace(namespace: str) -> socket.socket:
    """Held until it is closed. A dry run must never arm the robot of a graph beside it."""
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(f"\0sim2real/{domain}/{namespace.strip('/')}"[:100])
    except OSError:
        claim.close()
        raise Refusal(
            f"sim2real is already running in the namespace '/{namespace.strip('/')}' on DDS domain "
            f"{domain}. Stop it, or choose another namespace or ROS_DOMAIN_ID."
        ) from None
    return claim
