"""Name what is wrong with a set-up: the installation, the link to a robot, a running graph.

It sends no command, and moves nothing. The exit status is 1 if it finds a problem.
"""

import argparse
import dataclasses
import importlib.util
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from sim2real.commandline.output import add_json_flag, reporting
from sim2real.errors import Refusal
from sim2real.nodes import network
from sim2real.nodes.options import HARDWARE, SIMULATORS, Options, when_omitted

if TYPE_CHECKING:
    from sim2real.hardware.findings import Finding
    from sim2real.robot.profile import Profile

_SHARED = (
    *("robot", "policy", "namespace", "interface", "port", "calibration"),
    *("params", "network", "unchecked"),
)
LONGEST = 60.0  # s


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--backend",
        choices=SIMULATORS + HARDWARE,
        help="go2 if an interface is named, and feetech if a port is",
    )
    for option in dataclasses.fields(Options):
        flag, text = f"--{option.name}", option.metadata["help"]
        if option.name in _SHARED and isinstance(option.default, bool):
            parser.add_argument(flag, action="store_true", help=text)
        elif option.name in _SHARED:
            parser.add_argument(flag, default=when_omitted(option), help=text)
    parser.add_argument("--seconds", type=float, default=2.0, help="to listen for (default: 2)")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    from sim2real.hardware.findings import Level
    from sim2real.nodes.graph import robot_of
    from sim2real.robot.profile import Profile

    if not 1 <= args.seconds <= LONGEST:
        raise Refusal(f"--seconds is {args.seconds:g}. Choose from 1 to {LONGEST:g}.")
    network.absolute(args.namespace)
    implied = "go2" if args.interface else "feetech" if args.port else Options.backend
    backend = args.backend or implied
    args.robot = args.robot or ("so101" if backend == "feetech" else robot_of(args.policy))
    options = Options(backend=backend, **{name: getattr(args, name) for name in _SHARED})
    profile = Profile.load(options.robot)
    found: list[Finding] = []
    with reporting(args.json) as report:
        for finding in _examine(options, profile, args.seconds):
            if finding.message in (earlier.message for earlier in found):
                continue
            found.append(finding)
            print(f"{finding.level.value:<8} {finding.check:<10} {finding.message}", flush=True)
        ok = all(finding.level is not Level.PROBLEM for finding in found)
        report({"ok": ok, "findings": [dataclasses.asdict(finding) for finding in found]})
    return 0 if ok else 1


def _examine(options: Options, profile: "Profile", seconds: float) -> Iterator["Finding"]:
    from sim2real.hardware.findings import Finding, Level
    from sim2real.hardware.priority import raise_priority
    from sim2real.nodes.graph import plan

    try:
        plan(options)
        yield Finding(Level.OK, "start", f"All that the {options.backend} backend needs is here.")
    except Refusal as refusal:
        yield Finding(Level.PROBLEM, "start", str(refusal))
    # As the nodes would, so that the gaps that are measured are those that they would see.
    if options.backend in HARDWARE and not raise_priority():
        yield Finding(
            Level.WARNING,
            "priority",
            "The nodes cannot run ahead of other programs, which may then cause faults. Add "
            "'USER - rtprio 20' to /etc/security/limits.conf, or give a container SYS_NICE.",
        )
    if options.backend == "go2" and options.interface and importlib.util.find_spec("cyclonedds"):
        from sim2real.hardware.go2 import checks

        yield from checks.examine(profile, options.interface, seconds)
    if options.backend == "feetech" and options.port and profile.keys.actuators.servo:
        from sim2real.hardware.feetech.checks import examine

        yield from examine(profile, os.path.expanduser(options.port), options.calibration, seconds)
    if options.backend == "ros2_control" and _lacks_gains(options):
        yield Finding(
            Level.WARNING,
            "gains",
            "Position mode does not arm without the servos' gains. Unless the controller has them "
            "as parameters, set servo_kp and servo_kd in the params file.",
        )
    if importlib.util.find_spec("rclpy"):
        from sim2real.nodes import doctor

        os.environ[network.OPT_IN] = str(int(options.network))
        yield from doctor.examine(profile, options.namespace, seconds, *_topics(options, profile))


def _lacks_gains(options: Options) -> bool:
    from sim2real.nodes.settings import load_settings

    settings = load_settings(Path(options.params).expanduser() if options.params else None)
    own = settings["hardware_driver"]
    return own["command_interface"] == "position" and not any(own["servo_kp"])


def _topics(options: Options, profile: "Profile") -> tuple[tuple[list[str], str] | None, str, bool]:
    """Those that other programs must publish: the ros2_control backend's, and the camera's.

    The last value is whether the camera's stamps are trusted.
    """
    from sim2real.nodes.settings import EVERY_NODE, load_settings

    foreign = options.backend == "ros2_control"
    sees = options.backend in HARDWARE and profile.keys.camera
    if not foreign and not sees:
        return None, "", True
    settings = load_settings(Path(options.params).expanduser() if options.params else None)
    own = settings["hardware_driver"]
    sources = (own["joint_state_topics"], own["imu_topic"]) if foreign else None
    image_topic = settings[EVERY_NODE]["image_topic"] if sees else ""
    return sources, image_topic, settings["camera_input"]["trust_image_stamps"]
