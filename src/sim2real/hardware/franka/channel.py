"""What the driver and its loop tell each other, over a socket on which neither ever waits."""

import json
import select
import socket
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

LARGEST = 1 << 14  # bytes in a message


class Brief(NamedTuple):
    """The loop's standard input."""

    address: str
    profile: tuple[str, str, str]  # for `Profile.parse`
    allowed: list[float]  # N·m


class Verb(str, Enum):
    ENGAGE = "engage"
    FOLLOW = "follow"
    DAMP = "damp"
    STAY = "stay"  # only a sign of life


class Order(NamedTuple):
    verb: str
    target: tuple[float, ...] = ()
    limit: tuple[float, ...] = ()


ENGAGED, REFUSED = "engaged", "refused"


class Notice(NamedTuple):
    """The answer to an arming, or else a hazard that has ended control."""

    name: str
    cause: str = ""


class Sample(NamedTuple):
    """One of the robot's states, with libfranka's names."""

    stamp: int  # of its arrival
    millis: int  # on the robot's clock
    states: int  # that the loop has taken in all
    gap: int  # ms, the longest between two of them since the last sample
    real_time: bool  # the loop's priority
    mode: int
    errors: list[str]  # the present ones, or those of the reflex in which it is
    success_rate: float
    q: list[float]
    dq: list[float]
    tau_J: list[float]
    K_F_ext_hat_K: list[float]
    O_T_EE: list[float]
    F_T_EE: list[float]
    EE_T_K: list[float]


Message = Order | Notice | Sample
_KINDS: dict[str, type[Message]] = {kind.__name__: kind for kind in (Order, Notice, Sample)}


class Channel:
    def __init__(self, end: socket.socket):
        """One end of a pair of type SOCK_SEQPACKET."""
        end.setblocking(False)
        self._socket = end
        self.ended = False
        """The other side has gone, or has said its last."""

    def send(self, message: Message) -> bool:
        """False if the other side has gone, or has long stopped listening."""
        try:
            self._socket.send(json.dumps([type(message).__name__, *message]).encode())
        except OSError:
            return False
        return True

    def take(self) -> Iterator[Message]:
        while not self.ended:
            try:
                data = self._socket.recv(LARGEST)
            except BlockingIOError:
                return
            except ConnectionResetError:  # It left ours unread. Its own are still there.
                continue
            self.ended = not data
            if data:
                kind, *fields = json.loads(data)
                yield _KINDS[kind](*fields)

    def wait(self, seconds: float) -> None:
        """For a message."""
        waiting = select.poll()
        if not self.ended:
            waiting.register(self._socket, select.POLLIN)
        waiting.poll(1000 * seconds)

    def close(self) -> None:
        self.ended = True
        self._socket.close()
