"""The loop of a serial bus: poll its servos at the state rate, and write each answer at once."""

import sys
from typing import Any

from sim2real.hardware.connection import Connection, Host
from sim2real.hardware.serial_servos import SerialServos

SWITCH_INTERVAL = 0.001  # s for which Python may keep the bus's thread waiting


class SerialConnection(Connection):
    backend: SerialServos[Any]

    def __init__(self, backend: SerialServos[Any], host: Host):
        super().__init__(backend, host)
        backend.connect()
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
        servos = self.backend
        wire = {f"wire/{name}": count for name, count in servos.counts.items()}
        return {"engaged": servos.engaged, "volts": servos.volts, **wire}

    def close(self, calm: bool) -> None:
        super().close(calm)
        print(self.backend.parting, file=sys.stderr)
