"""Keeping ROS traffic on this computer unless the user opts out. docs/network.md says how."""

import atexit
import contextlib
import os
import re
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal
from xml.etree import ElementTree

from sim2real.errors import Refusal
from sim2real.loopback import new_sockets_on_loopback
from sim2real.nodes.cyclone_config import cyclone_config
from sim2real.resources import share

OPT_IN = "SIM2REAL_NETWORK"

Traffic = Literal["control", "frames", "any"]
"""What a process takes in, which decides whether it uses Fast DDS's shared memory.

A listener that hangs may hold that memory's lock, and each publisher then waits a second for it.
So `control` never uses it. Neither do `frames`, if a socket can hold them: a publisher's share is
512 kB, so the end of a larger frame overwrites its start.
"""

_ROOMY = 4 * 2**20  # bytes of a socket's buffer. With less, shared memory loses no more frames.
_FAST_DDS = ("rmw_fastrtps_cpp", "rmw_fastrtps_dynamic_cpp")
# Their Cyclone is 0.10. In version 11 a terminal on a network ignores discovery that comes over lo.
_CYCLONE_DISTROS = ("humble", "jazzy")
_PROFILES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE", "CYCLONEDDS_URI")
_SERVERS = ("ROS_DISCOVERY_SERVER", "ROS2_EASY_MODE", "FASTDDS_ENVIRONMENT_FILE")
# ROS_LOCALHOST_ONLY adds to a profile: sockets on every address on Jazzy, and lo twice for Cyclone.
_ADDITIONS = ("ROS_LOCALHOST_ONLY", "ROS_STATIC_PEERS", "RMW_FASTRTPS_USE_QOS_FROM_XML")


def confine_ros(traffic: Traffic = "any") -> None:
    """Call before rclpy.init, and create each node inside `confined_sockets`."""
    if _opted_in():
        return
    require_confinable()
    for name in (*_PROFILES, *_SERVERS, *_ADDITIONS):
        os.environ.pop(name, None)
    os.environ.update(_settings(traffic))


@contextlib.contextmanager
def confined_sockets() -> Iterator[None]:
    """For creating a node, which is when the middleware opens its sockets."""
    if _opted_in():
        yield
        return
    try:
        with new_sockets_on_loopback():
            yield
    except PermissionError as error:
        raise Refusal(
            f"ROS cannot be kept on this computer ({error.strerror}). Use Linux 5.7 or later, "
            "or pass the network option on a network that you alone control."
        ) from None


@contextlib.contextmanager
def lone_node(
    name: str, namespace: str, domain: int | None = None, **options: Any
) -> Iterator[Any]:
    """A plain, confined node in a ROS context of its own, for a process that is no StackNode."""
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    namespace, context = absolute(namespace), rclpy.Context()
    confine_ros()
    rclpy.init(
        args=[], context=context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO
    )
    with contextlib.ExitStack() as stack:
        stack.callback(context.shutdown)
        with confined_sockets():
            node = rclpy.create_node(name, namespace=namespace, context=context, **options)
        stack.callback(node.destroy_node)
        yield node


def require_confinable() -> None:
    name = _middleware()
    cyclone = name == "rmw_cyclonedds_cpp" and os.environ.get("ROS_DISTRO") in _CYCLONE_DISTROS
    if name not in _FAST_DDS and not cyclone:
        raise Refusal(
            f"The ROS middleware {name} cannot be kept on this computer. In every terminal, set "
            "RMW_IMPLEMENTATION=rmw_fastrtps_cpp. Or pass the network option "
            "(network:=true, --network) on a network that you alone control."
        )


def describe_network(network: bool) -> str:
    if network:
        return "ROS traffic may use the network: any computer on this DDS domain can arm and drive."
    notice = "ROS traffic stays on this computer. An estop from another needs the network option."
    ours = ("", *_settings().values())
    if theirs := [name for name in _PROFILES + _SERVERS if os.environ.get(name, "") not in ours]:
        notice += f" The nodes ignore your {' and '.join(theirs)}."
    return notice


def _opted_in() -> bool:
    return os.environ.get(OPT_IN) == "1"


def _middleware() -> str:
    if named := os.environ.get("RMW_IMPLEMENTATION"):
        return named  # Loading rclpy ends the process if that one is not installed.
    from rclpy.utilities import get_rmw_implementation_identifier

    return str(get_rmw_implementation_identifier())


def _settings(traffic: Traffic = "any") -> dict[str, str]:
    suffix = "_humble" if os.environ.get("ROS_DISTRO") == "humble" else ""
    fast_dds = str(share() / f"config/fastdds_loopback{suffix}.xml")
    if traffic == "control" or (traffic == "frames" and _socket_room() >= _ROOMY):
        fast_dds = _without_shared_memory(fast_dds)
    return {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",  # ROS then adds nothing to a profile.
        "FASTRTPS_DEFAULT_PROFILES_FILE": fast_dds,
        "FASTDDS_DEFAULT_PROFILES_FILE": fast_dds,  # its name from Fast DDS 3 on
        "SKIP_DEFAULT_XML_FILE": "1",  # A profile in the working folder would replace ours.
        "CYCLONEDDS_URI": cyclone_config(),
    }


def _socket_room() -> int:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as trial:
        trial.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _ROOMY)
        return trial.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF)


def _without_shared_memory(profile: str) -> str:
    """A copy that lasts as long as this process."""
    root = ElementTree.parse(profile).getroot()
    for transports in root.findall(".//{*}userTransports"):
        transports[:] = [each for each in transports if each.text != "memory"]
    handle, copy = tempfile.mkstemp(".xml", "sim2real-")
    atexit.register(Path(copy).unlink, missing_ok=True)
    ElementTree.register_namespace("", root.tag[1:].partition("}")[0])  # Fast DDS reads no prefix.
    with open(handle, "wb") as file:
        file.write(ElementTree.tostring(root))
    return copy


def absolute(namespace: str) -> str:
    name = "/" + namespace.strip("/")
    if len(name) > 80 or not re.fullmatch(r"/|(/[A-Za-z_][A-Za-z0-9_]*)+", name):
        raise Refusal(
            f"'{namespace:.80}' is no ROS namespace. Use up to 80 letters, digits and underscores, "
            "and start with a letter."
        )
    return name


def domain() -> str:
    return os.environ.get("ROS_DOMAIN_ID", "").strip().lstrip("0") or "0"
