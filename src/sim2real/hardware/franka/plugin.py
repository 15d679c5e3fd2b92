"""A Franka arm as the stack knows it."""

import contextlib
from collections.abc import Iterable
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from sim2real.errors import Refusal, require
from sim2real.hardware.driver import Driver, Option, Settings, Setup
from sim2real.hardware.emulation import TABLE_FLAGS, Stage, inject_flag
from sim2real.hardware.franka.faults import FAULTS
from sim2real.hardware.franka.fci import parse_address

if TYPE_CHECKING:
    from sim2real.hardware.connection import Connection, Host
    from sim2real.hardware.findings import Finding
    from sim2real.robot.profile import Profile


class FrankaDriver(Driver):
    robot = "panda"
    options = (Option("address", "the IP address of a Franka's control box"),)
    emulator_flags = MappingProxyType(
        {
            "inject": inject_flag(FAULTS),
            **{name: TABLE_FLAGS[name] for name in ("policy", "engine", "episode")},
            "address": {"help": "on loopback, to listen on (default: 127.0.0.1)"},
            "deadline": {
                "type": float,
                "metavar": "SECONDS",
                "help": "to wait for each command, on a busy computer (default: the robot's 0.001)",
            },
        }
    )

    def connect(self, setup: Setup, host: "Host") -> "Connection":
        from sim2real.hardware.franka.connection import FrankaConnection

        return FrankaConnection(replace(setup, settings=self.plan(setup)), host)

    def plan(self, setup: Setup) -> Settings:
        from sim2real.hardware.franka.fit import require_fit

        require_fit(setup.profile)
        address = parse_address(setup.settings["address"])
        require("pylibfranka", "panda", "The franka backend")
        return {"address": str(address)}

    def claim(self, settings: Settings, namespace: str) -> str:
        return f"the Franka at {address}" if (address := settings["address"].strip()) else ""

    def examine(self, setup: Setup, seconds: float) -> Iterable["Finding"]:
        from sim2real.hardware.franka.checks import examine

        with contextlib.suppress(Refusal):  # `doctor` has told of it.
            return examine(setup.profile, self.plan(setup)["address"], seconds)
        return ()

    def emulates(self, profile: "Profile") -> bool:
        from sim2real.hardware.franka.fit import misfit

        return not misfit(profile)

    def emulate(self, stage: Stage) -> dict[str, Any]:
        from sim2real.hardware.franka.emulation import emulate

        return emulate(stage)


DRIVER = FrankaDriver()
