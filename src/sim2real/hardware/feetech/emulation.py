"""An emulated arm with its port, its calibration file and, where there is ROS, its camera."""

import os
import shlex
from pathlib import Path
from typing import Any

from sim2real import files
from sim2real.errors import Refusal
from sim2real.hardware.emulation import Stage
from sim2real.hardware.feetech.checks import require_servos
from sim2real.hardware.feetech.emulator import Emulator
from sim2real.hardware.feetech.faults import Injection
from sim2real.hardware.serial_emulator import staged


def emulate(stage: Stage) -> dict[str, Any]:
    args, stack, profile = stage.args, stage.stack, stage.profile
    require_servos(profile)
    injections = [Injection.parse(text) for text in args.inject or ()]
    robot, port, folder = staged(stage)
    filmed = stage.show_table(robot, lambda: "no_camera" not in emulator.faults)
    calibration = (args.calibration or folder / "calibration.json").expanduser().absolute()
    emulator: Emulator = Emulator(robot, port, injections=injections)
    stack.callback(emulator.close)
    _write_calibration(calibration, emulator.calibration)

    words = ["sim2real", "run", "--robot", args.robot, "--backend", "feetech"]
    words += ["--port", str(port), "--calibration", str(calibration)]
    words += ["--namespace", args.namespace] * bool(args.namespace)
    if args.policy or args.task != "pick_place":
        words += ["--policy", args.policy or f"{profile.name}_{args.task}"]
    words += ["--arm", *["--course", "standard"] * stage.has_course()]
    lacking = "" if filmed else " Without rclpy, it has no camera."
    return stage.serve(
        emulator,
        f"An emulated {profile.name} is on {port}. Ctrl-C ends it.{lacking} In another terminal:\n"
        f"  {shlex.join(words)}",
    )


def _write_calibration(path: Path, text: str) -> None:
    """A real arm's file is never replaced."""
    if not os.path.lexists(path):
        files.write_atomically(path, text)
    elif files.read_bytes(path, "calibration", files.MEGABYTE) != text.encode():
        raise Refusal(f"{path} exists, and is not this emulator's. Name a new file.")
