"""The base of a driver whose motors have a thread of their own, which never waits for ROS."""

import threading
from abc import abstractmethod

from sim2real.nodes.backend_node import BackendNode
from sim2real.robot.state import Array, JointCommand, Reading
from sim2real.safety.gate import Gate


class _LockedGate(Gate):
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


class ThreadedDriver(BackendNode):
    """A subclass starts `motors` once it has a backend."""

    def __init__(self) -> None:
        super().__init__("hardware_driver")
        self.gate = _LockedGate(self.profile, self.limits)
        self._reporting = threading.Lock()
        self.running = True
        self.motors = threading.Thread(target=self.drive, name="motors", daemon=True)

    @abstractmethod
    def drive(self) -> None:
        """Read and write for as long as `running` is true."""

    def report_hazards(self) -> None:
        with self._reporting:
            super().report_hazards()

    def housekeep(self) -> bool:
        if not self.motors.is_alive():  # Its traceback is out.
            self.exit_status = 1
            return True
        return super().housekeep()

    def close(self) -> None:
        self.running = False
        self.motors.join()
        super().close()
