"""A small process that damps the robot if the driver dies or hangs, and is silent otherwise.

The two share a socket. The driver sends a byte with each command; the guardian sends one with each
look at the socket. The kernel closes the driver's end however the driver dies.
"""

import contextlib
import math
import select
import signal
import socket
import subprocess
import sys
import time

from sim2real.hardware import priority
from sim2real.hardware.go2.channels import COMMANDS
from sim2real.hardware.go2.link import Link, Writer

LAST_WATCH = 3.0  # s of damping after the driver's death, in which a robot sinks to the ground
ANSWER_TIMEOUT = 1.0  # s without a word from the guardian, after which it counts as lost
_LOOK, _SEND = 0.005, 0.002
_GUARD, _REST = b"+", b"-"


class Guardian:
    """The driver's end. `damping` is the LowCmd to send after `patience` seconds of silence."""

    def __init__(self, link: Link, damping: bytes, patience: float):
        self._socket, theirs = socket.socketpair()
        self._socket.setblocking(False)
        arguments = link.interface.name, link.domain, int(link.newer), patience, damping.hex()
        with theirs:
            # In a session of its own, it outlives a signal to the driver's whole process group.
            self.process = subprocess.Popen(
                [sys.executable, "-m", __name__, *map(str, arguments)],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )
        self._heard, self._timeout = -math.inf, max(ANSWER_TIMEOUT, patience)
        self.lost = False
        """The driver has given up on this one."""

    def guard(self) -> None:
        """Say that the driver has just sent a command, and will go on doing so."""
        self._say(_GUARD)

    def rest(self) -> None:
        """Say that the driver's silence is intended."""
        self._say(_REST)

    def watching(self) -> bool:
        try:
            alive = bool(self._socket.recv(1 << 16))
        except BlockingIOError:
            return time.monotonic() - self._heard < self._timeout
        except OSError:
            alive = False
        self._heard = time.monotonic() if alive else -math.inf
        return alive

    def dismiss(self) -> None:
        self.process.kill()
        self.process.wait()
        self._socket.close()

    def _say(self, word: bytes) -> None:
        with contextlib.suppress(OSError):  # `watching` tells of a guardian that has gone.
            self._socket.send(word)


def _keep_watch(driver: socket.socket, motors: Writer, damping: bytes, patience: float) -> None:
    hang_up = select.poll()
    hang_up.register(driver, 0)
    guarding = ready = False
    silence = 0.0  # Counted in looks, so that a pause of the whole computer is no driver's fault.
    while True:
        late = guarding and silence >= patience
        if late:
            motors.send(damping)
        gone = hang_up.poll(1000 * (_SEND if late else _LOOK))
        silence += _LOOK
        with contextlib.suppress(OSError):
            while words := driver.recv(1 << 16):
                guarding, silence = words.endswith(_GUARD), 0.0
        if gone:
            break
        # The driver listens to commands too, so the robot is the second listener.
        ready = ready or motors.listeners >= 2
        if ready:
            with contextlib.suppress(OSError):
                driver.send(_GUARD)
    end = time.monotonic() + LAST_WATCH
    while guarding and time.monotonic() < end:
        motors.send(damping)
        time.sleep(_SEND)


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)  # It ends by itself, after the driver.
    interface, domain, newer, patience, damping = sys.argv[1:]
    driver = socket.socket(fileno=sys.stdin.fileno())
    driver.setblocking(False)
    link = Link(interface, int(domain), bool(int(newer)))
    motors = link.writer(COMMANDS)
    priority.raise_priority(priority.GUARDIAN)
    _keep_watch(driver, motors, bytes.fromhex(damping), float(patience))
    link.close()


if __name__ == "__main__":
    main()
