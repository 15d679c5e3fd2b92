"""The emulator's sockets, on loopback: requests over TCP, and states and commands over UDP."""

import contextlib
import select
import socket
import struct
from collections.abc import Iterator

from sim2real.errors import Refusal
from sim2real.hardware.franka import fci, wire

LARGEST = 1024  # bytes in a request or a command


class Server:
    """It has one client at a time."""

    def __init__(self, address: str):
        if not (parsed := fci.parse_address(address)).is_loopback:
            raise Refusal(f"The emulator stays on loopback. Give 127.0.0.N in place of {parsed}.")
        self.address = str(parsed)
        try:
            self._listener = socket.create_server((self.address, wire.PORT))
        except OSError as error:
            raise Refusal(
                f"Cannot listen on {parsed}:{wire.PORT} ({error.strerror}). End the other "
                "emulator, or give another --address, such as 127.0.0.2."
            ) from None
        self._listener.setblocking(False)
        self._client: socket.socket | None = None
        self._stream: socket.socket | None = None
        self._unread, self._peer = b"", ""

    @property
    def streaming(self) -> bool:
        return self._stream is not None

    def requests(self) -> Iterator[tuple[int, int, bytes]]:
        """The kind, number and body of each that has come."""
        self._accept()
        try:
            data = self._client.recv(LARGEST) if self._client else None
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self.drop()
            return
        self._unread += data
        while self._client and len(self._unread) >= wire.HEADER.size:
            kind, number, size = wire.HEADER.unpack_from(self._unread)
            if not wire.HEADER.size <= size <= LARGEST:
                self.drop()
            elif size > len(self._unread):
                return
            else:
                body, self._unread = self._unread[wire.HEADER.size : size], self._unread[size:]
                yield kind, number, body

    def reply(self, kind: int, number: int, body: bytes) -> None:
        if self._client:
            with contextlib.suppress(OSError):  # The next read tells of a client that has gone.
                self._client.send(
                    wire.HEADER.pack(kind, number, wire.HEADER.size + len(body)) + body
                )

    def stream_to(self, port: int) -> None:
        if not self._stream:
            self._stream = socket.socket(type=socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
            self._stream.bind((self.address, 0))
        self._stream.connect((self._peer, port))

    def send(self, state: bytes) -> None:
        if self._stream:
            with contextlib.suppress(OSError):
                self._stream.send(state)

    def command(self, seconds: float) -> bytes | None:
        """The next datagram, if one comes within that time and the client has nothing to ask."""
        if not (self._stream and self._client):
            return None
        if seconds > 0:
            select.select([self._stream, self._client], [], [], seconds)
        with contextlib.suppress(OSError):
            return self._stream.recv(LARGEST)
        return None

    def drop(self) -> None:
        if self._client:
            _reset(self._client)
        if self._stream:
            self._stream.close()
        self._client = self._stream = None

    def close(self) -> None:
        self.drop()
        self._listener.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            client, (peer, _) = self._listener.accept()
            if self._client:
                _reset(client)
                return
            client.setblocking(False)
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._client, self._peer, self._unread = client, peer, b""


def _reset(client: socket.socket) -> None:
    """While it awaits a reply, libfranka does not notice an orderly close."""
    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    client.close()
