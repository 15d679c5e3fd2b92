"""The node for an arm of Feetech servos. The decisions are in sim2real.hardware.feetech."""

import sys
from concurrent.futures import Future
from dataclasses import replace

from sim2real.hardware.feetech import checks
from sim2real.hardware.feetech.calibration import Calibration
from sim2real.hardware.feetech.driver import Feetech
from sim2real.hardware.pacing import Pace
from sim2real.nodes.hardware_driver.threaded import ThreadedDriver
from sim2real.nodes.stack_node import Reply, Status

SWITCH_INTERVAL = 0.001  # s for which Python may keep the bus's thread waiting


class FeetechDriver(ThreadedDriver):
    backend: Feetech

    def __init__(self) -> None:
        super().__init__()
        port = self.setting("port", "")
        path = checks.require_setup(self.profile, port, self.setting("calibration", ""))
        calibration = Calibration.load(path, self.profile)
        self.backend = Feetech(self.profile, self.limits, port, calibration)
        self.backend.connect()
        if weakness := checks.weakness(self.backend.volts, self.profile):
            self.get_logger().warning(weakness.message)
        self._arming = False
        sys.setswitchinterval(SWITCH_INTERVAL)
        self.motors.start()

    def drive(self) -> None:
        Pace(self.profile.state_period).run(self._cycle, lambda: self.running)

    def answered(self, stamp: int) -> None:
        self._write()  # The bus is idle now, and the next poll is most of a period away.

    def status(self) -> Status:
        status, arm = super().status(), self.backend
        own = {"engaged": arm.engaged, "volts": arm.volts}
        own |= {f"wire/{k}": v for k, v in arm.counts.items()}
        return replace(status, values=status.values | own)

    def close(self) -> None:
        super().close()
        print(self.backend.parting, file=sys.stderr)

    def _cycle(self) -> None:
        self.backend.poll()
        if reading := self.backend.read():
            self.publish_reading(reading)
        else:
            self.report_hazards()
        self._write()

    def _engage(self, reply: Reply) -> None:
        self._arming = True
        try:
            super()._engage(reply)
        finally:
            self._arming = bool(self._engaging)

    def _finish_engaging(self, work: "Future[None]", reply: Reply) -> None:
        if not work.exception():
            self.gate.inherit(self.backend.held)
        super()._finish_engaging(work, reply)
        self._arming = bool(self._engaging)

    def _write(self) -> None:
        if not self._arming:  # Until the gate opens, it may hold a pose from before a fall.
            self.backend.write(self.gate.command(self.now()))
