"""A backend at work: the loop of its own thread, and what the driver's node lends it."""

import threading
import time
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from sim2real.hardware.pacing import Pace
from sim2real.robot.backend import Backend
from sim2real.robot.profile import Profile
from sim2real.robot.state import Reading
from sim2real.safety.gate import Gate
from sim2real.safety.limits import Limits


class Host(Protocol):
    profile: Profile
    limits: Limits
    gate: Gate
    """The only source of commands for the motors."""
    running: bool
    arming: bool
    """From the call of `Backend.engage` until the gate is open."""

    def now(self) -> float: ...

    def publish_reading(self, reading: Reading) -> None: ...

    def hasten_health(self) -> None:
        """Have the next reading's temperatures and battery published, due or not."""

    def report_hazards(self) -> None:
        """`publish_reading` does this too."""

    def publish_remote(self, stamp: int, axes: Sequence[float], buttons: Sequence[int]) -> None: ...

    def warn(self, text: str) -> None: ...


class Connection:
    """As it stands, it reads at the profile's state rate and writes each answer as it comes."""

    health_period = 0.01
    """Seconds: temperatures and the battery are published this often at most."""
    has_remote = False

    def __init__(self, backend: Backend, host: Host):
        self.backend, self.host = backend, host
        self._answer = threading.Event()

    def drive(self) -> None:
        """The motors' thread, which never waits for ROS."""
        Pace(self.host.profile.state_period, self._idle).run(self.cycle, lambda: self.host.running)

    def cycle(self) -> None:
        if reading := self.backend.read():
            self.host.publish_reading(reading)
        else:
            self.host.report_hazards()
        self.write()

    def write(self) -> None:
        self.backend.write(self.host.gate.command(self.host.now()))

    def answered(self) -> None:
        """On ROS's thread, once the gate has seen a command."""
        self._answer.set()

    def engaged(self) -> None:
        """After `Backend.engage` has succeeded, and before the gate opens."""

    def presses(self) -> Iterable[str]:
        """The remote's stand, start and sit since the last call."""
        return ()

    def values(self) -> dict[str, Any]:
        """For `diagnostics`."""
        return {}

    def close(self, calm: bool) -> None:
        """Once `drive` has ended. It is `calm` after a run with no fault, e-stop or haste."""
        self.backend.close()

    def _idle(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        if self._answer.wait(seconds):
            self._answer.clear()
            self.write()
            time.sleep(max(end - time.monotonic(), 0))
