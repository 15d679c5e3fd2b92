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

from sim2real.errors import Refusal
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
    namespace = network.absolute(options.namespace)
    if driver := options.driver:
        settings = dict(driver.parameters)
        if options.params:
            from sim2real.nodes.settings import load_settings

            settings = load_settings(Path(options.params).expanduser())["hardware_driver"]
        if robot := driver.claim(settings | options.of_driver(), namespace):
            yield robot, "Stop that one first: a robot takes commands from one graph."
    # A dry run must never arm the robot of a graph beside it.
    yield (
        f"in the namespace '{namespace}' on DDS domain {network.domain()}",
        "Stop it, or choose another namespace or ROS_DOMAIN_ID.",
    )
