"""A LEAP hand as the stack knows it."""

import os
from collections.abc import Iterable
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from sim2real.errors import Refusal, require
from sim2real.hardware.driver import PORT, Driver, Settings, Setup
from sim2real.hardware.dynamixel.faults import FAULTS
from sim2real.hardware.emulation import PORT_FLAG, TABLE_FLAGS, Stage, inject_flag

if TYPE_CHECKING:
    from sim2real.hardware.connection import Connection, Host
    from sim2real.hardware.findings import Finding
    from sim2real.robot.profile import Profile

SERVOS = 16


class DynamixelDriver(Driver):
    robot, options = "leap", (PORT,)
    emulator_flags = MappingProxyType(
        {
            "inject": inject_flag(FAULTS),
            **{flag: TABLE_FLAGS[flag] for flag in ("policy", "engine", "episode")},
            "port": PORT_FLAG,
        }
    )

    def connect(self, setup: Setup, host: "Host") -> "Connection":
        port = self.plan(setup)["port"]
        from sim2real.hardware.dynamixel.driver import Dynamixel
        from sim2real.hardware.serial_connection import SerialConnection

        connection = SerialConnection(hand := Dynamixel(setup.profile, host.limits, port), host)
        for doubt in hand.doubts:
            host.warn(doubt.message)
        return connection

    def plan(self, setup: Setup) -> Settings:
        self._require_hand(setup.profile)
        if not (port := setup.settings["port"]):
            raise Refusal(
                "The dynamixel backend needs the hand's serial port. Name it (`ls "
                "/dev/serial/by-id` lists them), or the one that `sim2real emulate leap` prints."
            )
        require("dynamixel_sdk", "leap", "The dynamixel backend")
        return {"port": os.path.abspath(os.path.expanduser(port))}

    def claim(self, settings: Settings, namespace: str) -> str:
        port = settings["port"]
        return f"the hand on {os.path.realpath(os.path.expanduser(port))}" if port else ""

    def examine(self, setup: Setup, seconds: float) -> Iterable["Finding"]:
        try:
            port = self.plan(setup)["port"]
        except Refusal:  # `doctor` has told of it.
            return
        from sim2real.hardware.dynamixel.checks import examine

        yield from examine(setup.profile, port, seconds)

    def emulates(self, profile: "Profile") -> bool:
        return profile.has_servos and len(profile.joints) == SERVOS and not profile.hand

    def emulate(self, stage: Stage) -> dict[str, Any]:
        from sim2real.hardware.dynamixel.emulation import emulate

        self._require_hand(stage.profile)
        return emulate(stage)

    def _require_hand(self, profile: "Profile") -> None:
        """The driver lets its servos go limp, which would drop an arm."""
        if not self.emulates(profile):
            raise Refusal(
                f"{profile.name} is no hand of {SERVOS} position servos, so it is not for the "
                "dynamixel backend. Choose the robot leap."
            )


DRIVER = DynamixelDriver()
