"""Keeping ROS traffic on this computer unless the user opts out, and one graph to a namespace."""

import os
import re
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


def absolute(namespace: str) -> str:
    name = "/" + namespace.strip("/")
    if len(name) > 80 or not re.fullmatch(r"/|(/[A-Za-z_][A-Za-z0-9_]*)+", name):
        raise Refusal(
            f"'{namespace:.80}' is no ROS namespace. Use up to 80 letters, digits and underscores, "
            "and start with a letter."
        )
    return name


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
