"""The emulator's end of the cable: a pseudo-terminal, behind a link that outlasts unplugging."""

import contextlib
import fcntl
import os
import select
import termios
import tty
from pathlib import Path

from sim2real.errors import Refusal


class Terminal:
    def __init__(self, link: Path, baud: int):
        self.link, self._speed = link, getattr(termios, f"B{baud}")
        self._ends: tuple[int, int] | None = None
        if link.is_symlink() and not link.exists() and os.readlink(link).startswith("/dev/pts/"):
            link.unlink()  # An emulator that was killed left it.
        self.plug()

    def plug(self) -> None:
        if self._ends:
            return
        ours, theirs = os.openpty()  # Theirs stays open here, or ours would hang up when unused.
        tty.setraw(theirs)
        os.set_blocking(ours, False)
        try:
            self.link.symlink_to(os.ttyname(theirs))
        except OSError as error:
            os.close(ours)
            os.close(theirs)
            raise Refusal(
                f"Cannot make the port {self.link}: {error.strerror}. Name a new path."
            ) from None
        self._ends = ours, theirs

    def unplug(self) -> None:
        if self._ends:
            self.link.unlink(missing_ok=True)
            for end in self._ends:
                os.close(end)
            self._ends = None

    def receive(self) -> bytes:
        """What was sent at the servos' baud rate. They would understand nothing else."""
        with contextlib.suppress(BlockingIOError):
            if self._ends:
                data = os.read(self._ends[0], 65536)
                return data if termios.tcgetattr(self._ends[1])[5] == self._speed else b""
        return b""

    def send(self, data: bytes) -> None:
        with contextlib.suppress(BlockingIOError):
            if self._ends and data:
                os.write(self._ends[0], data)

    def wait(self, seconds: float) -> None:
        select.select(self._ends[:1] if self._ends else [], [], [], seconds)

    def release(self) -> None:
        """A real port forgets a killed program's claim. This one is never closed, so it is told."""
        if self._ends:
            fcntl.ioctl(self._ends[1], termios.TIOCNXCL)
