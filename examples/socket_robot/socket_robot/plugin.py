"""What sim2real loads at every command, so the heavy imports are inside the methods."""

import os
from typing import TYPE_CHECKING, Any

from sim2real import Refusal
from sim2real.hardware.driver import Driver, Option, Settings, Setup

if TYPE_CHECKING:
    from sim2real.hardware.connection import Connection, Host
    from sim2real.hardware.emulation import Stage


class SocketDriver(Driver):
    options = (Option("socket", "the path of the robot's socket"),)
    emulator_flags = {"socket": {"help": "make the socket here"}}  # noqa: RUF012

    def plan(self, setup: Setup) -> Settings:
        if not setup.settings["socket"]:
            raise Refusal("The socket backend needs the robot's socket. Name it with --socket.")
        return {"socket": os.path.abspath(setup.settings["socket"])}

    def claim(self, settings: Settings, namespace: str) -> str:
        return f"the robot on {os.path.realpath(settings['socket'])}"

    def connect(self, setup: Setup, host: "Host") -> "Connection":
        from sim2real.hardware.connection import Connection
        from socket_robot.backend import SocketRobot

        return Connection(SocketRobot(setup.settings["socket"]), host)

    def emulate(self, stage: "Stage") -> dict[str, Any]:
        from socket_robot.emulator import Emulator

        if not stage.args.socket:
            raise Refusal("The emulator needs a place for its socket. Name it with --socket.")
        emulator = Emulator(stage)
        stage.show_base(emulator.robot)
        return stage.serve(emulator, f"A robot is on {stage.args.socket}. Ctrl-C ends it.")


DRIVER = SocketDriver()
