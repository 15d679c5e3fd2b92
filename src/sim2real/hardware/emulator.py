"""The base of an emulator: a simulated robot that steps in real time, with faults to inject."""

import math
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable
from typing import ClassVar

from sim2real.hardware.injection import Injection
from sim2real.hardware.pacing import Pace
from sim2real.robot.state import NANOSECONDS
from sim2real.sim.simulated_robot import SimulatedRobot


class PacedEmulator(ABC):
    _injection: ClassVar[type[Injection]]

    def __init__(
        self,
        robot: SimulatedRobot,
        injections: Iterable[Injection],
        idle: Callable[[float], None] = time.sleep,
    ):
        """`idle` passes the seconds between two steps."""
        self.robot, self._profile, self._pace = robot, robot.profile, Pace(robot.period, idle)
        self.counts: Counter[str] = Counter(commands=0, corrupt_commands=0)
        self._waiting, self._first_command = list(injections), math.inf
        self._ends: dict[str, float] = {}

    @property
    def now(self) -> float:
        return self.robot.stamp / NANOSECONDS

    @property
    def dropped(self) -> float:
        return self._pace.dropped

    @abstractmethod
    def step(self) -> None: ...

    def run(self, go_on: Callable[[], bool]) -> None:
        self._pace.run(self.step, go_on)

    def inject(self, name: str, seconds: float = math.inf) -> None:
        """Begin one of its faults at the next step. Zero `seconds` end it."""
        self._injection.require_known(name)
        self._ends[name] = self.now + seconds

    def _commanded(self) -> None:
        self._first_command = min(self._first_command, self.now)

    def _faults(self) -> set[str]:
        """Those of this step."""
        since = self.now - self._first_command
        for injection in [each for each in self._waiting if each.start <= since]:
            self._waiting.remove(injection)
            self.inject(injection.name, injection.seconds)
        return {name for name, until in self._ends.items() if self.now < until}

    def _hottest(self, faults: set[str], usual: float) -> float:
        """°C of the motor that a fault of heat strikes."""
        heat = self._profile.keys.hazards.heat
        grades = {"motor_warm": heat.warn, "motor_hot": heat.sit, "motor_overheated": heat.stop}
        return max([usual, *(grades[name] for name in faults & grades.keys())])
