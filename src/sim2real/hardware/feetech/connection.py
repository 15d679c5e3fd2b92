"""The arm's loop: poll the bus at the state rate, and write each answer at once."""

import sys
from typing import Any

from sim2real.hardware.connection import Connection, Host
from sim2real.hardware.driver import Setup
from sim2real.hardware.feetech import checks
from sim2real.hardware.feetech.calibration import Calibration
from sim2real.hardware.feetech.driver import Feetech

SWITCH_INTERVAL = 0.001  # s for which Python may keep the bus's thread waiting


class FeetechConnection(Connection):
    backend: Feetech

    def __init__(self, setup: Setup, host: Host):
        profile, port = setup.profile, setup.settings["port"]
        path = checks.require_setup(profile, port, setup.settings["calibration"])
        super().__init__(Feetech(profile, host.limits, port, Calibration.load(path, profile)), host)
        self.backend.connect()
        if weakness := checks.weakness(self.backend.volts, profile):
            host.warn(weakness.message)
        sys.setswitchinterval(SWITCH_INTERVAL)

    def cycle(self) -> None:
        self.backend.poll()
        super().cycle()

    def write(self) -> None:
        if not self.host.arming:  # Until the gate opens, it may hold a pose from before a fall.
            super().write()

    def answered(self) -> None:
        self.write()  # The bus is idle now, and the next poll is most of a period away.

    def engaged(self) -> None:
        self.host.gate.inherit(self.backend.held)

    def values(self) -> dict[str, Any]:
        arm = self.backend
        wire = {f"wire/{name}": count for name, count in arm.counts.items()}
        return {"engaged": arm.engaged, "volts": arm.volts, **wire}

    def close(self, calm: bool) -> None:
        super().close(calm)
        print(self.backend.parting, file=sys.stderr)
