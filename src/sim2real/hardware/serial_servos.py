"""The base of a backend whose position servos share one half-duplex serial bus."""

import contextlib
import math
import threading
import time
from abc import abstractmethod
from collections import Counter, deque
from collections.abc import Iterator
from typing import Generic, Protocol, TypeVar

from sim2real.errors import Refusal
from sim2real.hardware.findings import Finding
from sim2real.hardware.serial_port import Port, Timing, Unplugged
from sim2real.robot.backend import Backend
from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, Array, JointCommand, Reading
from sim2real.safety.hazards import Events
from sim2real.safety.limits import Limits

PATIENCE = 0.5  # of the monitor's shortest window, so that it learns the cause before the effect
REOPEN = 0.5  # s between tries of a port that has gone


class _Bus(Protocol):
    port: Port


B = TypeVar("B", bound=_Bus)


class SerialServos(Backend, Generic[B]):
    """After `connect`, one thread calls `poll` once a state period. Any may call the rest.

    A subclass's own methods run under the lock, and may raise `Unplugged`.
    """

    def __init__(self, profile: Profile, limits: Limits, port: str, timing: Timing):
        self._profile, self._limits, self._path = profile, limits, port
        self._timing, self._clock = timing, timing.clock
        keys = profile.keys.hazards
        self._timeout, self._ride_out = keys.state_timeout, keys.ride_out
        self._patience = PATIENCE * min(keys.state_timeout, keys.command_timeout)
        # A step of the system clock must not look like a jump in the robot's time.
        self._epoch = time.time_ns() - round(self._clock() * NANOSECONDS)
        self._lock = threading.RLock()
        self._bus: B | None = None
        self._reading: deque[Reading] = deque(maxlen=1)
        self._state_time = self._reopen_time = -math.inf
        self._failures, self._gone = 0, ""
        self._events = Events()
        self.engaged = False
        """Whether this driver has switched the torque on."""
        self.holding = True
        """Whether commands are ignored: before arming, and from any hazard to the next arming."""
        self.held: Array = profile.keys.poses.rest
        """The goals, in rad, that the servos had at the end of the last arming."""
        self.volts = 0.0
        """Of the supply."""
        self.parting = ""
        """How `close` left the robot, as a sentence."""
        self.counts: Counter[str] = Counter(states=0, commands=0, corrupt_packets=0, timeouts=0)

    @abstractmethod
    def _open(self) -> B: ...

    @abstractmethod
    def _verify(self, bus: B) -> None:
        """Refuse other servos than the expected ones. They may be swapped between two armings."""

    @abstractmethod
    def _poll(self, bus: B) -> bool:
        """Whether it got a whole state. It keeps `_reading`, `_state_time` and `_failures`."""

    @abstractmethod
    def _write(self, bus: B, command: JointCommand) -> None:
        """Only while it is not `holding`, and has a fresh state."""

    @abstractmethod
    def _engage(self, bus: B) -> Array:
        """Switch the torque on where the joints are. Returns the servos' goals, in rad."""

    def connect(self) -> None:
        with self._lock:
            self._bus = bus = self._open()
            try:
                self._require_verified(bus)
            except Refusal:
                self._drop()
                raise
            self._gone, self._failures = "", 0

    def poll(self) -> None:
        """Ask the servos for their state, and wait for their answers."""
        with self._lock:
            if self._bus is None:
                self._reopen()
                return
            with self._noting_unplugged():
                self._poll(self._bus)

    def read(self) -> Reading | None:
        try:
            return self._reading.pop()
        except IndexError:
            return None

    def write(self, command: JointCommand) -> None:
        """Only the target and the torque limit reach a servo. A kp of 0 leaves its goal alone."""
        if not self._lock.acquire(blocking=False):
            return  # The bus is busy. Another write follows each poll.
        try:
            fresh = not self._failures and self._clock() - self._state_time < self._patience
            if self._bus and fresh and not self.holding:
                with self._noting_unplugged():
                    self._write(self._bus, command)
        finally:
            self._lock.release()

    def engage(self) -> None:
        with self._lock:
            if hazards := self.hazards():
                raise Refusal(f"Not arming, since {'; '.join(hazards.values())}.")
            assert self._bus
            self._require_verified(self._bus)
            with self._noting_unplugged():
                self.held = self._engage(self._bus)
            if self._gone:
                raise Refusal(f"Not arming, since {self._gone}.")

    def hazards(self) -> dict[str, str]:
        found = self._events.present(self._clock())
        return {"port_lost": self._gone} | found if self._gone else found

    def _stamp(self, now: float) -> int:
        return self._epoch + round(now * NANOSECONDS)

    def _require_verified(self, bus: B) -> None:
        with self._noting_unplugged():
            self._verify(bus)
            return
        raise Refusal(f"Cannot reach the servos, since {self._gone}.")

    def _reopen(self) -> None:
        if self._gone and self._clock() >= self._reopen_time:
            try:
                self.connect()
            except Refusal as refusal:
                self._gone = f"{self._path} has gone, and is not back. {refusal}".rstrip(".")
            self._reopen_time = self._clock() + REOPEN

    @contextlib.contextmanager
    def _noting_unplugged(self) -> Iterator[None]:
        try:
            yield
        except Unplugged:
            self._drop()  # While it is held open, the system gives the board another name.
            self._gone = f"{self._path} has gone. Check the USB cable"
            self._reopen_time = self._clock() + REOPEN

    def _drop(self) -> None:
        self.holding = True
        if self._bus:
            self._bus.port.close()
            self._bus = None

    def _note(self, name: str, cause: str) -> None:
        self.holding = True
        self._events.note(name, cause, self._clock())


def require_none(problems: Iterator[Finding]) -> None:
    if first := next(problems, None):
        raise Refusal(first.message)
