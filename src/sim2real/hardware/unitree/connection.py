"""The driver's loop: a command for each of its states, and some of those for the graph."""

import math
import sys
import time
from collections.abc import Iterator
from typing import Any

from sim2real.errors import Refusal
from sim2real.hardware.alarm import alarm_name
from sim2real.hardware.connection import Connection, Host
from sim2real.hardware.driver import Setup
from sim2real.hardware.unitree.codec import PERIOD, Codec
from sim2real.hardware.unitree.decimator import Decimator
from sim2real.hardware.unitree.driver import Unitree
from sim2real.hardware.unitree.link import Link
from sim2real.hardware.unitree.remote import BUTTONS
from sim2real.robot.state import Reading

DISCOVERY = 7.0  # s in which the robot, or an emulator that starts beside us, should appear
REMOTE_PERIOD = 0.02  # s


class UnitreeConnection(Connection):
    backend: Unitree
    health_period = 0.2  # A change goes out at once.
    has_remote = True

    def __init__(self, kind: type[Unitree], codec: Codec, setup: Setup, host: Host):
        link = Link.to_robot(codec, setup.settings["interface"], DISCOVERY)
        robot = kind(codec, host.limits, link, alarm=alarm_name(setup.namespace))
        super().__init__(robot, host)
        self._hand_back: bool = setup.settings["hand_back"]
        self._decimator, self._remote_due = Decimator(setup.profile.state_period), -math.inf
        self._health: tuple[float, float | None] | None = None
        try:
            robot.connect()
        except Refusal:
            robot.close()
            raise
        sys.setswitchinterval(PERIOD / 4)  # Python would let the executor keep the motors for 5 ms.

    def drive(self) -> None:
        robot, host, gate = self.backend, self.host, self.host.gate
        while host.running:
            if rest := self._decimator.rest(host.now()):
                time.sleep(rest)
            robot.wait()
            reading, now = robot.read(), host.now()
            if stopping := robot.stopping:
                gate.close()
            robot.write(gate.command(now))
            if stopping:
                host.report_hazards()
            if reading is not None and self._decimator.due(now):
                self._publish(reading, now)

    def answered(self) -> None:
        """The next state is at most 2 ms away."""

    def presses(self) -> Iterator[str]:
        while self.backend.presses:
            yield self.backend.presses.popleft()

    def values(self) -> dict[str, Any]:
        robot = self.backend
        own = {"engaged": robot.engaged, **{f"wire/{k}": v for k, v in robot.counts.items()}}
        return own | {"slow_computer": self._decimator.spared(self.host.now())}

    def close(self, calm: bool) -> None:
        # The built-in controller may stand up, which nobody expects of a robot that has faulted.
        self.backend.hand_back = self._hand_back and calm
        try:
            self.backend.close()
        except Refusal as refusal:
            self.host.warn(f"The robot was not handed back. {refusal}")

    def _publish(self, reading: Reading, now: float) -> None:
        assert reading.motor_temperatures is not None
        if (health := (reading.motor_temperatures.max(), reading.battery)) != self._health:
            self._health = health
            self.host.hasten_health()
        self.host.publish_reading(reading)
        remote = self.backend.remote
        if remote.heard is not None and now >= self._remote_due:
            self._remote_due = now + REMOTE_PERIOD - self.host.profile.state_period / 2
            buttons = [remote.buttons >> bit & 1 for bit in range(len(BUTTONS))]
            self.host.publish_remote(reading.stamp, remote.axes, buttons)
