"""Emulate a robot behind its own wire protocol, on loopback, to rehearse a run on hardware.

In another terminal: sim2real run --backend go2 --interface lo --arm --course standard
Or, for ros2_control: sim2real run --backend ros2_control --arm --course standard
An emulated so101 prints the command to run, which names its serial port.
"""

import argparse
import contextlib
import math
from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sim2real.commandline.arguments import add_world_flags
from sim2real.commandline.output import add_json_flag, reporting
from sim2real.errors import Refusal
from sim2real.hardware.driver import DRIVERS, Driver
from sim2real.nodes import network

if TYPE_CHECKING:
    from sim2real.robot.profile import Profile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("robot", metavar="ROBOT", help="a robot's name, the path of a profile, or a backend's name")
    add("--profile", help="after a backend's name: the robot, by name or path")
    add("--field-robot", type=int, metavar="N", help="this field robot, and not the nominal one")
    add("--twin", metavar="FILE", help="the robot in this twin file; --field-robot draws from it")
    add("--seconds", type=float, default=math.inf, help="end after this long (default: at Ctrl-C)")
    add("--namespace", default="", help="the ROS namespace of the ground truth and the camera")
    add_world_flags(parser)
    add_json_flag(parser)
    for flag, owners in _flags().items():
        texts = defaultdict(list)
        for name, keywords in owners.items():
            texts[keywords["help"]].append(name)
        text = ". ".join(f"for {' and '.join(names)}: {text}" for text, names in texts.items())
        add(f"--{flag}", **{**next(iter(owners.values())), "help": text})


def run(args: argparse.Namespace) -> int:
    if not args.seconds > 0:
        raise Refusal(f"--seconds is {args.seconds:g}. Give a time above zero.")
    if (args.field_robot or 0) < 0:
        raise Refusal(f"--field-robot is {args.field_robot}. Field robots are numbered from 0.")
    network.absolute(args.namespace)
    from sim2real.nodes.stage.serving import RealTimeStage

    driver, profile = _choose(args)
    for flag, owners in _flags().items():
        default = next(iter(owners.values())).get("default")
        given = getattr(args, flag.replace("-", "_"))
        if flag not in driver.emulator_flags and given is not False and given != default:
            raise Refusal(f"--{flag} is for the {' or '.join(owners)} emulator. Leave it out.")
    with reporting(args.json) as report, contextlib.ExitStack() as stack:
        result = driver.emulate(RealTimeStage(args, profile, stack))
        report(result)
        print(
            "Emulated {seconds:.1f} s, and fell {dropped_seconds:.2f} s behind real time. "
            "Took {commands} commands, and ignored {corrupt_commands}.".format(**result)
        )
    return 0


def _flags() -> dict[str, dict[str, Mapping[str, Any]]]:
    """Each flag's keywords, by the drivers that have it."""
    flags: dict[str, dict[str, Mapping[str, Any]]] = defaultdict(dict)
    for name, driver in DRIVERS.usable().items():
        for flag, keywords in driver.emulator_flags.items():
            flags[flag][name] = keywords
    return flags


def _choose(args: argparse.Namespace) -> tuple[Driver, "Profile"]:
    """From here on, `args.robot` names the profile."""
    from sim2real.resources import DEFAULT_ROBOT
    from sim2real.robot.profile import Profile

    if args.robot in DRIVERS.names:
        driver = DRIVERS.find(args.robot)
        args.robot = args.profile or driver.robot or DEFAULT_ROBOT
        return driver, Profile.load(args.robot)
    backends = ", ".join(DRIVERS.names)
    if args.profile:
        raise Refusal(f"--profile follows a backend's name. Leave it out, or name one: {backends}.")
    profile = Profile.load(args.robot)
    for driver in DRIVERS.usable().values():
        if driver.emulates(profile):
            return driver, profile
    raise Refusal(
        f"No backend is made for '{profile.name}'. Name one of {backends}, as in: "
        f"sim2real emulate BACKEND --profile {args.robot}"
    )
