"""An emulated hand with its port and its cube."""

import shlex
from typing import Any

from sim2real.hardware.dynamixel.emulator import Emulator
from sim2real.hardware.dynamixel.faults import Injection
from sim2real.hardware.emulation import Stage
from sim2real.hardware.serial_emulator import staged


def emulate(stage: Stage) -> dict[str, Any]:
    args = stage.args
    injections = list(map(Injection.parse, args.inject or ()))
    robot, port, _ = staged(stage)
    emulator = Emulator(robot, port, injections)
    stage.stack.callback(emulator.close)
    stage.show_table(robot, lambda: False)
    words = ["sim2real", "run", "--robot", args.robot, "--backend", "dynamixel", f"--port={port}"]
    for flag in ("namespace", "policy"):
        words += [f"--{flag}={value}"] if (value := getattr(args, flag)) else []
    command = shlex.join([*words, "--arm", "--course", "standard"])
    greeting = f"An emulated hand is on {port}. Ctrl-C ends it. In another terminal:\n  {command}"
    return stage.serve(emulator, greeting)
