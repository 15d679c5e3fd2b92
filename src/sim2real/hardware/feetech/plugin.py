"""An arm of Feetech servos as the stack knows it."""

import os
from collections.abc import Iterable
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from sim2real.hardware.driver import PORT, Driver, Option, Settings, Setup
from sim2real.hardware.emulation import PORT_FLAG, TABLE_FLAGS, Stage, inject_flag
from sim2real.hardware.feetech.faults import FAULTS

if TYPE_CHECKING:
    from sim2real.hardware.connection import Connection, Host
    from sim2real.hardware.findings import Finding
    from sim2real.robot.profile import Profile


class FeetechDriver(Driver):
    robot = "so101"
    options = (
        PORT,
        Option("calibration", "LeRobot's calibration file of the arm"),
    )
    emulator_flags = MappingProxyType(
        {
            "inject": inject_flag(FAULTS),
            **TABLE_FLAGS,
            "port": PORT_FLAG,
            "calibration": {"type": Path, "help": "write its calibration here, and keep it"},
        }
    )

    def connect(self, setup: Setup, host: "Host") -> "Connection":
        from sim2real.hardware.feetech.connection import FeetechConnection

        return FeetechConnection(setup, host)

    def plan(self, setup: Setup) -> Settings:
        from sim2real.hardware.feetech.checks import require_setup

        port = setup.settings["port"]
        calibration = require_setup(setup.profile, port, setup.settings["calibration"])
        paths = {"port": Path(port), "calibration": calibration}
        return {name: str(path.expanduser().absolute()) for name, path in paths.items()}

    def claim(self, settings: Settings, namespace: str) -> str:
        port = settings["port"]
        return f"the arm on {os.path.realpath(os.path.expanduser(port))}" if port else ""

    def examine(self, setup: Setup, seconds: float) -> Iterable["Finding"]:
        from sim2real.hardware.feetech.checks import examine

        port, calibration = setup.settings["port"], setup.settings["calibration"]
        if port and self.emulates(setup.profile):
            yield from examine(setup.profile, os.path.expanduser(port), calibration, seconds)

    def emulates(self, profile: "Profile") -> bool:
        return profile.has_servos and not profile.compliance

    def emulate(self, stage: Stage) -> dict[str, Any]:
        from sim2real.hardware.feetech.emulation import emulate

        return emulate(stage)


DRIVER = FeetechDriver()
