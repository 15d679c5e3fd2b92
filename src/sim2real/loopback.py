"""Binding to the loopback device the sockets of libraries that listen on every address.

Cyclone DDS and gz-transport have no setting for that. Gazebo's own Python runs this file too, so it
imports nothing of ours.
"""

import contextlib
import ipaddress
import os
import socket
import stat
from collections.abc import Iterator

DEVICE = b"lo"


@contextlib.contextmanager
def new_sockets_on_loopback() -> Iterator[None]:
    """The kernel keeps every other interface from the UDP sockets that the block leaves open.

    Before Linux 5.7 that takes CAP_NET_RAW, and raises PermissionError without it.
    """
    before = {os.fstat(each.fileno()).st_ino for _, each in _udp_sockets()}
    yield
    for number, each in _udp_sockets():
        address = ipaddress.ip_address(each.getsockname()[0])
        if address.is_loopback or os.fstat(each.fileno()).st_ino in before:
            continue
        each.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, DEVICE)
        if address.version == 4 and not (address.is_unspecified or address.is_multicast):
            # It could send nothing once its address had gone, as when the Wi-Fi drops.
            with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
                sender.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, DEVICE)
                sender.bind(("127.0.0.1", 0))
                os.dup2(sender.fileno(), number, inheritable=False)


def _udp_sockets() -> Iterator[tuple[int, socket.socket]]:
    """Each one's descriptor, and a duplicate that lasts until the next is asked for."""
    for number in map(int, os.listdir("/proc/self/fd")):
        try:
            # Closing a file's duplicate would drop the process's locks on that file.
            if not stat.S_ISSOCK(os.fstat(number).st_mode):
                continue
            each = socket.socket(fileno=os.dup(number))
        except OSError:  # closed since it was listed
            continue
        with each:
            if each.family in (socket.AF_INET, socket.AF_INET6) and each.type == socket.SOCK_DGRAM:
                yield number, each
