"""libfranka takes states on every interface, and sends its commands to whoever sent the last."""

import contextlib
import os
import select
import socket


def hear_only(address: str) -> None:
    """Tie this process's UDP sockets to that host, if it is the one that they hear from."""
    for number in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):  # Most are no sockets.
            held = socket.socket(fileno=number)
            try:
                if (held.family, held.type) == (socket.AF_INET, socket.SOCK_DGRAM):
                    select.select([held], [], [], 1.0)
                    _, (sender, _) = held.recvfrom(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
                    if sender == address:
                        held.connect((address, 0))  # To Linux, that is any of its ports.
            finally:
                held.detach()
