"""What the stack is told of any of Unitree's robots."""

import contextlib
import importlib.util
import pkgutil
from collections.abc import Iterable
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from sim2real.errors import Refusal, require
from sim2real.hardware.driver import Driver, Option, Settings, Setup, require_damping
from sim2real.hardware.emulation import LEGGED_FLAGS, Stage, inject_flag
from sim2real.hardware.unitree.faults import FAULTS, Injection
from sim2real.hardware.unitree.interfaces import robot_domain

if TYPE_CHECKING:
    from sim2real.hardware.connection import Connection, Host
    from sim2real.hardware.findings import Finding
    from sim2real.hardware.unitree.codec import Codec
    from sim2real.robot.profile import Profile

EMULATOR_FLAGS: dict[str, dict[str, Any]] = {
    **LEGGED_FLAGS,
    "interface": {"default": "lo", "help": "it must be loopback (default: lo)"},
    "released": {"action": "store_true", "help": "start limp, with its own controller off"},
    "inject": inject_flag(FAULTS),
}


class UnitreeDriver(Driver):
    """A model's package has its codec, its backend and its emulator, which are named as
    module:Class so that they load late. Its extra and its shipped profile have the backend's name.
    """

    codec: str
    backend: str
    emulator: str
    codec_options: tuple[str, ...] = ()
    """The parameters that its codec takes, which are also flags that its emulator takes."""

    options = (Option("interface", "the network interface that reaches the robot", False),)
    parameters = MappingProxyType({"hand_back": False})
    emulator_flags = MappingProxyType(EMULATOR_FLAGS)

    def connect(self, setup: Setup, host: "Host") -> "Connection":
        self._require_dds("driver")
        from sim2real.hardware.unitree.connection import UnitreeConnection

        return UnitreeConnection(
            pkgutil.resolve_name(self.backend), self._codec(setup), setup, host
        )

    def plan(self, setup: Setup) -> Settings:
        self._require_dds("driver")
        if not setup.settings["interface"]:
            raise Refusal(
                f"The {self.robot} backend needs the network interface that reaches the robot. "
                "Name it (`ip link` lists them), or name lo for the emulator."
            )
        require_damping(setup.profile, self.robot)
        self._codec(setup)
        # A robot's own controller would kick, hanging, just as someone steps in to take it down.
        if setup.settings["hand_back"] and setup.profile.lifecycle == "gantry":
            raise Refusal(f"The {self._label} ends on its rope. Leave hand_back out.")
        return {"hand_back": False} if setup.excites else {}

    def claim(self, settings: Settings, namespace: str) -> str:
        if not (interface := settings["interface"]):
            return ""
        return f"the {self._label} on {interface}, DDS domain {robot_domain(self.robot)}"

    def examine(self, setup: Setup, seconds: float) -> Iterable["Finding"]:
        if (interface := setup.settings["interface"]) and importlib.util.find_spec("cyclonedds"):
            from sim2real.hardware.unitree.checks import examine

            yield from examine(self._codec(setup), interface, seconds)

    def emulates(self, profile: "Profile") -> bool:
        with contextlib.suppress(Refusal):
            return bool(pkgutil.resolve_name(self.codec)(profile))
        return False

    def emulate(self, stage: Stage) -> dict[str, Any]:
        args = stage.args
        injections = [Injection.parse(text) for text in args.inject or ()]
        self._require_dds("emulator")
        from sim2real.sim.terrain import Terrain

        emulator = pkgutil.resolve_name(self.emulator)(
            stage.profile,
            stage.parameters,
            interface=args.interface,
            hanging=args.hanging,
            released=args.released,
            injections=injections,
            fallen=args.fallen,
            terrain=Terrain.parse(args.terrain),
            world=stage.world,
            **{name: getattr(args, name) for name in self.codec_options},
        )
        stage.stack.callback(emulator.close)
        scored = stage.show_base(emulator.robot)
        greeting = (
            f"An emulated {self._label} is on {args.interface}, DDS domain {emulator.link.domain}. "
            f"Ctrl-C ends it.{'' if scored else ' Without rclpy, a course on it has no score.'}"
        )
        return stage.serve(emulator, greeting) | {"built_in": emulator.built_in.mode}

    @property
    def _label(self) -> str:
        return self.robot.capitalize()

    def _codec(self, setup: Setup) -> "Codec":
        options = {name: setup.settings[name] for name in self.codec_options}
        codec: Codec = pkgutil.resolve_name(self.codec)(setup.profile, **options)
        return codec

    def _require_dds(self, part: str) -> None:
        require("cyclonedds", self.robot, f"The {self._label} {part}")
