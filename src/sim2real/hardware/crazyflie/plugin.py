"""A Crazyflie as the stack knows it."""

import re
from collections.abc import Iterable
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from sim2real.errors import Refusal, require
from sim2real.hardware.crazyflie.faults import FAULTS, FlightInjection
from sim2real.hardware.driver import Driver, Option, Settings, Setup
from sim2real.hardware.emulation import Stage, inject_flag

if TYPE_CHECKING:
    from sim2real.hardware.connection import Connection, Host
    from sim2real.hardware.findings import Finding
    from sim2real.robot.profile import Profile

_URI = re.compile(r"radio://\w+/\d+/(250K|1M|2M)/[0-9A-F]{10}|udp://127\.0\.0\.1:\d{1,5}", re.I)


class CrazyflieDriver(Driver):
    robot, flies = "crazyflie", True
    options = (Option("uri", "its address, such as radio://0/80/2M/E7E7E7E7E7"),)
    emulator_flags = MappingProxyType(
        {
            "inject": inject_flag(FAULTS),
            "udp-port": {"type": int, "default": 19850, "help": "to listen on (default: 19850)"},
        }
    )

    def connect(self, setup: Setup, host: "Host") -> "Connection":
        from sim2real.hardware.crazyflie.connection import CrazyflieConnection

        return CrazyflieConnection(setup, host)

    def plan(self, setup: Setup) -> Settings:
        if not _URI.fullmatch(uri := setup.settings["uri"].strip()):
            raise Refusal(
                f"uri is {uri!r:.60}. Give the whole address that cfclient shows, such as "
                "--uri radio://0/80/2M/E7E7E7E7E7, or the emulator's udp://127.0.0.1:19850."
            )
        if not setup.profile.rotors or round(1000 * setup.profile.state_period, 6) % 10:
            raise Refusal("A Crazyflie's profile has rotors, and a state_rate of 100 or 50.")
        require("cflib", "crazyflie", "The crazyflie backend")
        scheme, _, rest = uri.partition("://")
        return {"uri": f"{scheme.lower()}://{rest.upper()}"}

    def claim(self, settings: Settings, namespace: str) -> str:
        return f"the Crazyflie at {uri}" if (uri := settings["uri"].strip().lower()) else ""

    def examine(self, setup: Setup, seconds: float) -> Iterable["Finding"]:
        try:
            uri = self.plan(setup)["uri"]
        except Refusal:  # `doctor` has told of it.
            return ()
        from sim2real.hardware.crazyflie.checks import examine

        return examine(setup.profile, uri, seconds)

    def emulates(self, profile: "Profile") -> bool:
        return bool(profile.rotors)

    def emulate(self, stage: Stage) -> dict[str, Any]:
        from sim2real.evaluate.scenario import usual_engine
        from sim2real.hardware.crazyflie.emulator import Emulator
        from sim2real.sim.engine import find_engine
        from sim2real.sim.flight.multirotor import SimulatedMultirotor

        if not self.emulates(profile := stage.profile):
            raise Refusal(f"'{profile.name}' has no rotors. Emulate it with its own backend.")
        injections = list(map(FlightInjection.parse, stage.args.inject or ()))
        robot = SimulatedMultirotor(
            find_engine(usual_engine()), profile, stage.parameters, stage.world
        )
        stage.stack.callback(robot.close)
        emulator = Emulator(robot, stage.args.udp_port, injections)
        stage.stack.callback(emulator.close)
        stage.show_base(robot)
        stage.show_room(robot, lambda: "pose_lost" not in emulator.faults)
        command = f"sim2real run --backend crazyflie --uri {emulator.uri} --arm --course standard"
        race = f" --policy crazyflie_race --world {stage.world.name}" * bool(stage.world.track)
        return stage.serve(
            emulator, f"A Crazyflie is on {emulator.uri}. Fly it with:\n{command}{race}"
        )


DRIVER = CrazyflieDriver()
