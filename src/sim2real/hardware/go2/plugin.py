"""The Go2 as the stack knows it."""

import importlib.util
from collections.abc import Iterable
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from sim2real.errors import Refusal, require
from sim2real.hardware.driver import Driver, Option, Settings, Setup, require_damping
from sim2real.hardware.emulation import LEGGED_FLAGS, Stage, inject_flag
from sim2real.hardware.go2.faults import FAULTS, Injection
from sim2real.hardware.go2.interfaces import robot_domain

if TYPE_CHECKING:
    from sim2real.hardware.connection import Connection, Host
    from sim2real.hardware.findings import Finding
    from sim2real.robot.profile import Profile


class Go2Driver(Driver):
    robot = "go2"
    options = (Option("interface", "the network interface that reaches the robot", False),)
    parameters = MappingProxyType({"hand_back": False})
    emulator_flags = MappingProxyType(
        {
            **LEGGED_FLAGS,
            "interface": {"default": "lo", "help": "it must be loopback (default: lo)"},
            "released": {"action": "store_true", "help": "start lying, with its controller off"},
            "inject": inject_flag(FAULTS),
        }
    )

    def connect(self, setup: Setup, host: "Host") -> "Connection":
        require("cyclonedds", "go2", "The Go2 driver")
        from sim2real.hardware.go2.connection import Go2Connection

        return Go2Connection(setup, host)

    def plan(self, setup: Setup) -> Settings:
        from sim2real.hardware.go2.codec import require_go2

        require("cyclonedds", "go2", "The Go2 driver")
        if not setup.settings["interface"]:
            raise Refusal(
                "The go2 backend needs the network interface that reaches the robot. "
                "Name it (`ip link` lists them), or name lo for the emulator."
            )
        require_damping(setup.profile, "go2")
        require_go2(setup.profile)
        # A robot's own controller would kick, hanging, just as someone steps in to take it down.
        return {"hand_back": False} if setup.excites else {}

    def claim(self, settings: Settings, namespace: str) -> str:
        interface = settings["interface"]
        return f"the Go2 on {interface}, DDS domain {robot_domain()}" if interface else ""

    def examine(self, setup: Setup, seconds: float) -> Iterable["Finding"]:
        if (interface := setup.settings["interface"]) and importlib.util.find_spec("cyclonedds"):
            from sim2real.hardware.go2.checks import examine

            yield from examine(setup.profile, interface, seconds)

    def emulates(self, profile: "Profile") -> bool:
        from sim2real.hardware.go2.codec import MOTORS

        return set(profile.joints) == set(MOTORS)

    def emulate(self, stage: Stage) -> dict[str, Any]:
        args = stage.args
        injections = [Injection.parse(text) for text in args.inject or ()]
        require("cyclonedds", "go2", "The Go2 emulator")
        from sim2real.hardware.go2.emulator import Emulator
        from sim2real.sim.terrain import Terrain

        emulator = Emulator(
            stage.profile,
            stage.parameters,
            interface=args.interface,
            hanging=args.hanging,
            released=args.released,
            injections=injections,
            fallen=args.fallen,
            terrain=Terrain.parse(args.terrain),
        )
        stage.stack.callback(emulator.close)
        scored = stage.show_base(emulator.robot)
        greeting = (
            f"An emulated Go2 is on {args.interface}, DDS domain {emulator.link.domain}. "
            f"Ctrl-C ends it.{'' if scored else ' Without rclpy, a course on it has no score.'}"
        )
        return stage.serve(emulator, greeting) | {"built_in": emulator.built_in.mode}


DRIVER = Go2Driver()
