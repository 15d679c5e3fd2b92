"""The radio at work: each state is passed on as it comes, and each answer too."""

import threading
from typing import Any

from sim2real.hardware.connection import Connection, Host
from sim2real.hardware.crazyflie.driver import CrazyflieBackend
from sim2real.hardware.driver import Setup


class CrazyflieConnection(Connection):
    backend: CrazyflieBackend
    health_period = 0.2

    def __init__(self, setup: Setup, host: Host):
        self._news = threading.Event()
        super().__init__(
            CrazyflieBackend(setup.profile, setup.settings["uri"], self._news.set), host
        )

    def drive(self) -> None:
        while self.host.running:
            self._news.wait(self.host.profile.state_period)
            self._news.clear()
            while reading := self.backend.read():
                self.host.publish_reading(reading)
            self.host.report_hazards()
            self.write()
            if not self.host.arming and self.host.gate.closed:
                self.backend.disarm()

    def answered(self) -> None:
        self._news.set()

    def values(self) -> dict[str, Any]:
        return {"volts": round(self.backend.volts, 2)}
