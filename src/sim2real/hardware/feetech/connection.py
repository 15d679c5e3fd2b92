"""An arm on its port, with its calibration."""

from sim2real.hardware.connection import Host
from sim2real.hardware.driver import Setup
from sim2real.hardware.feetech import checks
from sim2real.hardware.feetech.calibration import Calibration
from sim2real.hardware.feetech.driver import Feetech
from sim2real.hardware.serial_connection import SerialConnection


class FeetechConnection(SerialConnection):
    def __init__(self, setup: Setup, host: Host):
        profile, port = setup.profile, setup.settings["port"]
        path = checks.require_setup(profile, port, setup.settings["calibration"])
        super().__init__(Feetech(profile, host.limits, port, Calibration.load(path, profile)), host)
        if weakness := checks.weakness(self.backend.volts, profile):
            host.warn(weakness.message)
