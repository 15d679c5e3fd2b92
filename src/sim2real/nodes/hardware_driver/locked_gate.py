"""The gate of a driver whose motors have a thread of their own."""

import threading

from sim2real.robot.state import Array, JointCommand, Reading
from sim2real.safety.gate import Gate


class LockedGate(Gate):
    """For two threads: without the lock, a command could slip in behind a `close`, and stay."""

    _lock = threading.RLock()

    def open(self, now: float) -> str:
        with self._lock:
            return super().open(now)

    def close(self) -> None:
        with self._lock:
            super().close()

    def estop(self, cause: str, now: float) -> None:
        with self._lock:
            super().estop(cause, now)

    def inherit(self, target: Array) -> None:
        with self._lock:
            super().inherit(target)

    def observe(self, reading: Reading) -> None:
        with self._lock:
            super().observe(reading)

    def offer(self, command: JointCommand, token: str, stamp: int, now: float) -> bool:
        with self._lock:
            return super().offer(command, token, stamp, now)

    def command(self, now: float) -> JointCommand:
        with self._lock:
            return super().command(now)

    def hazards(self, now: float) -> dict[str, str]:
        with self._lock:
            return super().hazards(now)
