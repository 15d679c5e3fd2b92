"""Standard output and error that never make a process wait, and never raise.

A write to a terminal blocks after Ctrl-S or on a stalled link, and one to a pipe once it is full.
ROS and the engines print from C, so it is the file descriptors that are replaced: by a
non-blocking pipe, which a launcher empties for its nodes.
"""

import contextlib
import io
import os
import select
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

RELAYED = "SIM2REAL_OUTPUT"
"""Set for a node whose output is its launcher's pipe. It says where that leads."""
TERMINAL, LOG = "terminal", "log"
BACKLOG = 1 << 20  # bytes that wait for a stalled reader, beyond which the oldest are dropped
PATIENCE = 2.0  # s for which a process that must end waits for its last words to be taken
_DROPPED = b"\nsim2real: some output was dropped here, since nothing was reading it.\n"
_BLOCK = 1 << 16


def on_terminal() -> bool:
    """Whether standard error ends on a terminal, through however many pipes of ours."""
    return os.environ.get(RELAYED) == TERMINAL or os.isatty(2)


@contextlib.contextmanager
def never_blocking(must_end: Callable[[], object] = lambda: True) -> Iterator[None]:
    """At the end it waits for all to be read, though only for `PATIENCE` once `must_end`."""
    with contextlib.ExitStack() as stack:
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        if RELAYED in os.environ:
            for descriptor in (1, 2):
                os.set_blocking(descriptor, False)
        else:
            os.environ[RELAYED] = TERMINAL if on_terminal() else LOG
            stack.callback(os.environ.pop, RELAYED)
            # One pipe for one destination keeps the lines in their order.
            for group in [(1, 2)] if os.path.sameopenfile(1, 2) else [(1,), (2,)]:
                stack.callback(_Relay(group).close, must_end)
        stack.enter_context(contextlib.redirect_stdout(stack.enter_context(_text(1))))
        stack.enter_context(contextlib.redirect_stderr(stack.enter_context(_text(2))))
        yield


class _Dropping(io.FileIO):
    def write(self, data: Any) -> int:
        with contextlib.suppress(OSError):  # The pipe is full, or the launcher is gone.
            os.write(self.fileno(), data)
        return len(data)


def _text(descriptor: int) -> io.TextIOWrapper:
    raw = _Dropping(descriptor, "w", closefd=False)
    return io.TextIOWrapper(raw, errors="backslashreplace", line_buffering=True)


class _Relay:
    """Puts a pipe in the place of these descriptors. One thread empties it, and another waits."""

    def __init__(self, descriptors: tuple[int, ...]):
        self._originals = {descriptor: os.dup(descriptor) for descriptor in descriptors}
        self._destination = os.dup(descriptors[0])
        self._source, entrance = os.pipe()
        os.set_blocking(entrance, False)
        for descriptor in descriptors:
            os.dup2(entrance, descriptor)
        os.close(entrance)
        self._backlog: deque[bytes] = deque()
        self._size, self._dropped, self._closing = 0, False, False
        self._news = threading.Condition()
        self._writer = threading.Thread(target=self._write, name="output", daemon=True)
        self._writer.start()
        threading.Thread(target=self._read, name="output", daemon=True).start()

    def close(self, must_end: Callable[[], object]) -> None:
        for descriptor, original in self._originals.items():
            os.dup2(original, descriptor)
            os.close(original)
        self._closing, deadline = True, time.monotonic() + PATIENCE
        while self._writer.is_alive() and not (must_end() and time.monotonic() > deadline):
            self._writer.join(0.05)

    def _read(self) -> None:
        """An empty block marks the end. A child may still hold the pipe open then."""
        pipe = select.poll()
        pipe.register(self._source, select.POLLIN)
        while True:
            closing = self._closing
            if not (ready := pipe.poll(200)) and not closing:
                continue
            block = os.read(self._source, _BLOCK) if ready else b""
            with self._news:
                self._backlog.append(block)
                self._size += len(block)
                while self._size > BACKLOG:
                    self._size -= len(self._backlog.popleft())
                    self._dropped = True
                self._news.notify()
            if not block:
                os.close(self._source)
                return

    def _write(self) -> None:
        room = select.poll()
        room.register(self._destination, select.POLLOUT)
        while block := self._next():
            with contextlib.suppress(OSError):  # The terminal is closed, or the disk is full.
                while block:
                    room.poll()  # Another program may have left the terminal non-blocking.
                    with contextlib.suppress(BlockingIOError):
                        block = block[os.write(self._destination, block) :]
        os.close(self._destination)

    def _next(self) -> bytes:
        with self._news:
            self._news.wait_for(lambda: self._backlog)
            if self._dropped:
                self._dropped = False
                return _DROPPED
            self._size -= len(self._backlog[0])
            return self._backlog.popleft()
