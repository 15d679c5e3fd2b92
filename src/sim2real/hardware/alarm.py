"""How the monitor tells a driver's guardian of a stop, when the driver may not be there to."""

import contextlib
import hashlib
import os
import socket


def alarm_name(namespace: str) -> str:
    graph = f"{os.environ.get('ROS_DOMAIN_ID') or 0} {namespace}"
    return f"sim2real/alarm/{hashlib.sha256(graph.encode()).hexdigest()[:32]}"


class Alarm:
    """A datagram socket on this computer. All that it can ever cause is the safe state."""

    def __init__(self, name: str):
        self._address = f"\0{name}"
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)

    def ring(self) -> None:
        with contextlib.suppress(OSError):  # Most backends have no guardian.
            self._socket.sendto(b"!", self._address)

    def rang(self) -> bool:
        """Listen, and say whether it has rung since the last call."""
        rang = False
        with contextlib.suppress(OSError):
            if not self._socket.getsockname():  # The last run's guardian may still have the name.
                self._socket.bind(self._address)
            while self._socket.recv(1):
                rang = True
        return rang

    def close(self) -> None:
        self._socket.close()
