"""Emulate a robot behind its own wire protocol, on loopback, to rehearse a run on hardware.

In another terminal: sim2real run --backend go2 --interface lo --arm --course standard
Or, for ros2_control: sim2real run --backend ros2_control --arm --course standard
An emulated so101 prints the command to run, which names its serial port.
"""

import argparse
import contextlib
import gc
import importlib.util
import math
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim2real.commandline.arguments import TERRAIN_HELP
from sim2real.commandline.output import add_json_flag, reporting
from sim2real.errors import Refusal, require
from sim2real.hardware import priority
from sim2real.hardware.feetech import faults as arm_faults
from sim2real.hardware.go2 import faults as go2_faults
from sim2real.nodes.ros2_control_emulator.quirks import QUIRKS

if TYPE_CHECKING:
    from sim2real.hardware.feetech.emulator import Emulator as ArmEmulator
    from sim2real.hardware.go2.emulator import Emulator as Go2Emulator
    from sim2real.robot.profile import Profile

_ARM_FLAGS = ("engine", "task", "episode", "look", "port", "calibration")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("robot", metavar="ROBOT", help="go2, so101, the path of such a profile, or ros2_control")
    add("--interface", default="lo", help="it must be loopback (default: lo)")
    add("--field-robot", type=int, metavar="N", help="this field robot, and not the nominal one")
    add("--twin", metavar="FILE", help="the robot in this twin file; --field-robot draws from it")
    add("--terrain", metavar="T", default="flat", help=TERRAIN_HELP)
    add("--hanging", action="store_true", help="hold the base still, with the feet off the ground")
    add("--fallen", action="store_true", help="start on its back, to rehearse safety/recover")
    add("--released", action="store_true", help="start lying, with the built-in controller off")
    add(
        "--inject",
        action="append",
        default=[],
        metavar="NAME[@START[+SECONDS]]",
        help=f"a fault or a button, START seconds after arming; repeatable. "
        f"go2: {', '.join(go2_faults.FAULTS)}. so101: {', '.join(arm_faults.FAULTS)}",
    )
    add("--seconds", type=float, default=math.inf, help="end after this long (default: at Ctrl-C)")
    add("--namespace", default="", help="the ROS namespace of the ground truth and the camera")
    add = parser.add_argument_group("for so101 alone").add_argument
    add("--engine", choices=("pybullet", "mujoco"), help="physics and camera (default: pybullet)")
    add("--task", help="what is on the table: pick_place or reach (default: pick_place)")
    add("--episode", type=int, metavar="N", help="the number of its layout and look (default: 0)")
    add("--look", help="what the camera sees: plain, random or unseen (default: plain)")
    add("--port", type=Path, metavar="PATH", help="make the port here (default: a temporary one)")
    add("--calibration", type=Path, metavar="FILE", help="write its calibration here, and keep it")
    add = parser.add_argument_group("for ros2_control alone").add_argument
    add("--profile", help="a shipped robot's name, or the path of a profile (default: go2)")
    add("--params", type=Path, metavar="FILE", help="the driver's parameters, as for `run`")
    quirks = "; ".join(f"{name}: {text}" for name, text in QUIRKS.items())
    add("--quirk", nargs="+", action="extend", choices=QUIRKS, metavar="NAME", help=quirks)
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    if not args.seconds > 0:
        raise Refusal(f"--seconds is {args.seconds:g}. Give a time above zero.")
    if (args.field_robot or 0) < 0:
        raise Refusal(f"--field-robot is {args.field_robot}. Field robots are numbered from 0.")
    if args.robot == "ros2_control":
        return _run_ros2_control(args)
    if args.profile or args.params or args.quirk:
        raise Refusal("--profile, --params and --quirk are for ros2_control. Leave them out.")
    from sim2real.robot.profile import Profile

    profile = Profile.load(args.robot)
    with reporting(args.json) as report, contextlib.ExitStack() as stack:
        start = _run_arm if profile.keys.actuators.servo else _run_go2
        result = start(args, profile, stack)
        report(result)
        _summarize(result)
    return 0


def _run_go2(
    args: argparse.Namespace, profile: "Profile", stack: contextlib.ExitStack
) -> dict[str, Any]:
    injections = [go2_faults.Injection.parse(text) for text in args.inject]
    _refuse_arm_flags(args)
    require("cyclonedds", "go2", "The Go2 emulator")
    from sim2real.hardware.go2.emulator import Emulator
    from sim2real.sim.terrain import Terrain
    from sim2real.sim.twin import Twin

    emulator = Emulator(
        profile,
        Twin.load_or_nominal(args.twin, profile).robot(args.field_robot),
        interface=args.interface,
        hanging=args.hanging,
        released=args.released,
        injections=injections,
        fallen=args.fallen,
        terrain=Terrain.parse(args.terrain),
    )
    stack.callback(emulator.close)
    truth = None
    if importlib.util.find_spec("rclpy"):
        from sim2real.nodes.go2_emulator.ground_truth import GroundTruth

        truth = GroundTruth(emulator.robot, args.namespace)
        stack.callback(truth.close)
    greeting = (
        f"An emulated Go2 is on {args.interface}, DDS domain {emulator.link.domain}. "
        f"Ctrl-C ends it.{'' if truth else ' Without rclpy, a course on it has no score.'}"
    )
    result = _serve(emulator, truth.after_step if truth else None, greeting, args.seconds, stack)
    return result | {"built_in": emulator.built_in.mode}


def _run_arm(
    args: argparse.Namespace, profile: "Profile", stack: contextlib.ExitStack
) -> dict[str, Any]:
    injections = [arm_faults.Injection.parse(text) for text in args.inject]
    legged = args.hanging or args.fallen or args.released
    if legged or (args.interface, args.terrain) != ("lo", "flat"):
        raise Refusal(
            "--interface, --terrain, --hanging, --fallen and --released are not for an arm. "
            "Leave them out."
        )
    if (args.episode or 0) < 0:
        raise Refusal(f"--episode is {args.episode}. Episodes are numbered from 0.")
    from sim2real.nodes.feetech_emulator.observer import Setting
    from sim2real.nodes.feetech_emulator.session import Session
    from sim2real.sim.twin import Twin

    table = args.task or "pick_place", args.episode or 0, args.look or "plain"
    setting = Setting(args.robot, args.engine or "pybullet", *table, args.namespace)
    own = Twin.load_or_nominal(args.twin, profile).robot(args.field_robot)
    session = Session(stack, setting, profile, own, injections, args.port, args.calibration)
    return _serve(session.emulator, session.after_step, session.greeting, args.seconds, stack)


def _serve(
    emulator: "Go2Emulator | ArmEmulator",
    after_step: Callable[[], None] | None,
    greeting: str,
    seconds: float,
    stack: contextlib.ExitStack,
) -> dict[str, Any]:
    """Run in real time, until a signal or for so many seconds."""
    import numpy as np

    signals: list[int] = []
    for each in (signal.SIGINT, signal.SIGTERM):
        before = signal.signal(each, lambda caught, _: signals.append(caught))
        stack.callback(signal.signal, each, before)
    joints = emulator.robot.profile.joints
    peak = np.zeros(len(joints))

    def go_on() -> bool:
        np.maximum(peak, np.abs(emulator.robot.torque), out=peak)
        if after_step:
            after_step()
        return not signals and emulator.now < seconds

    priority.raise_priority(priority.EMULATOR)  # A robot does not wait for other programs.
    gc.freeze()
    print(greeting, file=sys.stderr, flush=True)
    emulator.run(go_on)
    return {
        "seconds": round(emulator.now, 3),
        "dropped_seconds": round(emulator.dropped, 3),
        **emulator.counts,
        "peak_torque": dict(zip(joints, peak.round(2).tolist(), strict=True)),
    }


def _summarize(result: dict[str, Any]) -> None:
    print(
        "Emulated {seconds:.1f} s, and fell {dropped_seconds:.2f} s behind real time. "
        "Took {commands} commands, and ignored {corrupt_commands}.".format(**result)
    )


def _refuse_arm_flags(args: argparse.Namespace) -> None:
    for name in _ARM_FLAGS:
        if getattr(args, name) is not None:
            raise Refusal(f"--{name} is for an arm, such as so101. Leave it out.")


def _run_ros2_control(args: argparse.Namespace) -> int:
    if args.inject or args.released or args.interface != "lo":
        raise Refusal("--inject, --released and --interface are for go2. Leave them out.")
    _refuse_arm_flags(args)
    require("rclpy", "ros", "Without a sourced ROS 2, the ros2_control emulator")
    from sim2real.nodes.ros2_control_emulator.session import emulate
    from sim2real.robot.profile import Profile
    from sim2real.sim.engine import find_engine
    from sim2real.sim.simulated_robot import ON_ITS_BACK, SimulatedRobot
    from sim2real.sim.terrain import Terrain
    from sim2real.sim.twin import Twin

    profile = Profile.load(args.profile or "go2")
    own = Twin.load_or_nominal(args.twin, profile).robot(args.field_robot)
    with reporting(args.json) as report:
        engine, terrain = find_engine("mujoco"), Terrain.parse(args.terrain)
        turn = ON_ITS_BACK if args.fallen else None
        robot = SimulatedRobot(
            engine, profile, own, fixed_base=args.hanging, orientation=turn, terrain=terrain
        )
        with contextlib.closing(robot):
            result = emulate(robot, args.params, args.quirk or (), args.namespace, args.seconds)
        report(result)
        _summarize(result)
    return 0
