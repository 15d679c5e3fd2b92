"""One graph at a time for a namespace, and for a robot.

A claim is the name of an abstract Unix socket, which the kernel frees however its holders end.
Nothing heavy is loaded here, for a second graph's start would take the first one's processor.
"""

import contextlib
import errno
import hashlib
import os
import socket
from collections.abc import Iterator
from pathlib import Path

from sim2real.errors import Refusal, require
from sim2real.hardware.go2.interfaces import robot_domain
from sim2real.nodes import network
from sim2real.nodes.options import Options


@contextlib.contextmanager
def claim(options: Options) -> Iterator[list[int]]:
    """Hold all that the graph needs to itself. A child that is given the descriptors shares it."""
    with contextlib.ExitStack() as stack:
        descriptors = []
        for what, fix in _needs(options):
            held = stack.enter_context(socket.socket(socket.AF_UNIX))
            try:
                held.bind(f"\0sim2real/{hashlib.sha256(os.fsencode(what)).hexdigest()}")
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
                raise Refusal(f"sim2real is already running {what}. {fix}") from None
            descriptors.append(held.fileno())
        yield descriptors


def _needs(options: Options) -> Iterator[tuple[str, str]]:
    """Each thing under its one name, with what to do if it is taken."""
    alone = "Stop that one first: a robot takes commands from one graph."
    if options.backend == "go2" and options.interface:
        yield f"the Go2 on {options.interface}, DDS domain {robot_domain()}", alone
    if options.backend == "feetech" and options.port:
        yield f"the arm on {os.path.realpath(os.path.expanduser(options.port))}", alone
    # A dry run must never arm the robot of a graph beside it.
    namespace = network.absolute(options.namespace)
    domain = os.environ.get("ROS_DOMAIN_ID", "").strip().lstrip("0") or "0"
    yield (
        f"in the namespace '{namespace}' on DDS domain {domain}",
        "Stop it, or choose another namespace or ROS_DOMAIN_ID.",
    )
    if options.backend == "ros2_control":
        yield f"the robot on {_command_topic(options, namespace)}, DDS domain {domain}", alone


def _command_topic(options: Options, namespace: str) -> str:
    require("rclpy", "ros", "Without a sourced ROS 2, running the nodes")
    from sim2real.nodes import topics
    from sim2real.nodes.settings import load_settings

    settings = load_settings(Path(options.params).expanduser() if options.params else None)
    return topics.absolute(settings["hardware_driver"]["command_topic"], namespace)
