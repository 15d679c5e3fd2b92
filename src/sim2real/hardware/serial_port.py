"""The one serial port that the user names, for this process alone."""

import contextlib
import errno
import fcntl
import grp
import os
import select
import termios
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import serial

from sim2real.errors import Refusal


@dataclass(frozen=True)
class Line:
    """What is at a port's other end."""

    baud: int
    thing: str  # as messages call it, such as "arm"
    robot: str  # the shipped one, whose emulator they offer

    @property
    def speed(self) -> str:
        return f"{self.baud / 1e6:g} Mbaud"


class Unplugged(Exception):
    """The port has gone."""


class Port:
    def __init__(self, path: str, line: Line):
        self.path = path
        if os.path.exists(path) and not Path(path).is_char_device():
            raise _no_serial_port(path)
        # LeRobot takes no lock, and opening would flush what it is reading.
        if os.path.exists(path) and _holder(path):
            raise _in_use(path)
        try:
            self._serial = serial.Serial(path, line.baud, timeout=0, exclusive=True)
            self._serial.reset_output_buffer()
            modes = termios.tcgetattr(self._serial)
            modes[0] &= ~termios.BRKINT  # A break must flush nothing,
            modes[2] &= ~termios.HUPCL  # and closing must not reset a board through DTR.
            termios.tcsetattr(self._serial, termios.TCSANOW, modes)
            # The lock stops programs that ask for it, and this stops the rest, but for root's.
            fcntl.ioctl(self._serial, termios.TIOCEXCL)
        except termios.error:
            raise Refusal(
                f"{path} cannot be set to {line.speed}. Name the {line.thing}'s own port."
            ) from None
        except OSError as error:
            raise _not_opened(path, line, error.errno) from None

    def hasten(self) -> None:
        """Ask the adapter to pass answers on at once. An FTDI keeps them for 16 ms otherwise."""
        with contextlib.suppress(ValueError):  # It has no such setting.
            self._serial.set_low_latency_mode(True)

    def send(self, data: bytes) -> None:
        """Never blocks. What a full buffer does not take is lost, like any other packet."""
        try:
            os.write(self._serial.fileno(), data)  # On a full buffer, pyserial's write spins.
        except BlockingIOError:
            with contextlib.suppress(termios.error):  # Old goals must not arrive later.
                self._serial.reset_output_buffer()
        except OSError as error:
            raise Unplugged from error

    def receive(self) -> bytes:
        """What has come. Never blocks."""
        try:
            return self._serial.read(4096)
        except serial.SerialException as error:
            raise Unplugged from error

    def wait(self, seconds: float) -> None:
        """Until something comes, or for so long."""
        select.select([self._serial], [], [], seconds)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            fcntl.ioctl(self._serial, termios.TIOCNXCL)
        self._serial.close()


@dataclass(frozen=True)
class Timing:
    """A test replaces these, to run in an emulator's time."""

    clock: Callable[[], float] = time.monotonic
    sleep: Callable[[float], None] = time.sleep
    listen: Callable[[Port, float], None] = Port.wait


REAL_TIME = Timing()


def _not_opened(path: str, line: Line, code: int | None) -> Refusal:
    if code is None:  # It opened, and has no terminal's settings.
        return _no_serial_port(path)
    if code in (errno.EBUSY, errno.EWOULDBLOCK):
        return _in_use(path)
    if code == errno.ENOENT:
        return Refusal(
            f"The port {path} does not exist. Plug in the {line.thing}'s USB cable and find its "
            f"name with `ls /dev/serial/by-id`, or start `sim2real emulate {line.robot}`."
        )
    if code in (errno.EACCES, errno.EPERM):
        group = _group_of(path)
        return Refusal(
            f"You have no permission to open {path}. Join the group {group} with "
            f"`sudo usermod -aG {group} $USER`, and log in again."
        )
    return Refusal(f"The port {path} cannot be opened: {os.strerror(code)}. Check it.")


def _group_of(path: str) -> str:
    with contextlib.suppress(OSError, KeyError):
        if number := os.stat(path).st_gid:  # Nobody should be told to join root's.
            return grp.getgrgid(number).gr_name
    return "dialout"


def _no_serial_port(path: str) -> Refusal:
    return Refusal(f"{path} is no serial port. Name one such as /dev/ttyACM0.")


def _in_use(path: str) -> Refusal:
    who = _holder(path) or "another program"
    return Refusal(f"The port {path} is in use by {who}. Stop that first.")


def _holder(path: str) -> str:
    """Another process that has the port open, among those that this user may look at."""
    device = os.path.realpath(path)
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            files = set(map(_target, (process / "fd").iterdir()))
            # An emulator has both ends of its pseudo-terminal open.
            serves = device.startswith("/dev/pts/") and any(f.endswith("/ptmx") for f in files)
            if device in files and not serves and int(process.name) != os.getpid():
                return f"{(process / 'comm').read_text().strip()} (process {process.name})"
    return ""


def _target(link: Path) -> str:
    try:
        return os.readlink(link)
    except OSError:  # It has just been closed.
        return ""
