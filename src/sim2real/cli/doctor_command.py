"""Name what is wrong with a set-up: the installation, the link to a robot, a running graph.

It sends no command, and moves nothing. The exit status is 1 if it finds a problem.
"""

import argparse
import contextlib
import dataclasses
import importlib.util
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim2real.cli.run_command import add_options
from sim2real.commandline.output import add_json_flag, reporting
from sim2real.errors import Refusal
from sim2real.hardware.driver import DRIVERS, Setup
from sim2real.nodes import network
from sim2real.nodes.options import HARDWARE, SIMULATORS, Options

if TYPE_CHECKING:
    from sim2real.hardware.findings import Finding
    from sim2real.robot.profile import Profile

_SHARED = ("robot", "policy", "namespace", "params", "network", "unchecked")
LONGEST = 60.0  # s


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--backend",
        choices=SIMULATORS + HARDWARE,
        help="by default the one whose own option is given, such as go2 for --interface",
    )
    add_options(parser, _SHARED)
    parser.add_argument("--seconds", type=float, default=2.0, help="to listen for (default: 2)")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    from sim2real.hardware.findings import Level
    from sim2real.nodes.graph import robot_of
    from sim2real.robot.profile import Profile

    if not 1 <= args.seconds <= LONGEST:
        raise Refusal(f"--seconds is {args.seconds:g}. Choose from 1 to {LONGEST:g}.")
    network.absolute(args.namespace)
    options = Options.of(vars(args) | {"backend": args.backend or Options.backend})
    named = {
        name: driver
        for name, driver in DRIVERS.usable().items()
        if driver.options and getattr(args, driver.options[0].name) and not args.backend
    }
    if named:  # Of several with that option, the one that suits the robot.
        likely = Profile.load(args.robot or robot_of(options.policy))
        ranks = {n: (own.robot == likely.name, own.emulates(likely), n) for n, own in named.items()}
        backend = max(named, key=ranks.__getitem__)
        options = dataclasses.replace(options, backend=backend)
    usual = options.driver.robot if options.driver and not options.policy else ""
    options = dataclasses.replace(options, robot=args.robot or usual or robot_of(options.policy))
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
    from sim2real.hardware.findings import ok, problem, warning
    from sim2real.hardware.priority import raise_priority
    from sim2real.nodes.graph import plan
    from sim2real.nodes.settings import DRIVER, EVERY_NODE, load_settings

    try:
        plan(options)
        yield ok("start", f"All that the {options.backend} backend needs is here.")
    except Refusal as refusal:
        yield problem("start", str(refusal))
    # As the nodes would, so that the gaps that are measured are those that they would see.
    if options.backend in HARDWARE and not raise_priority():
        yield warning(
            "priority",
            "The nodes cannot run ahead of other programs, which may then cause faults. Add "
            "'USER - rtprio 20' to /etc/security/limits.conf, or give a container SYS_NICE.",
        )
    driver, sources, trust_stamps, settings = options.driver, None, True, None
    if driver:
        settings = load_settings(Path(options.params).expanduser() if options.params else None)
        own = settings[DRIVER] | options.of_driver()
        yield from driver.examine(Setup(profile, own, network.absolute(options.namespace)), seconds)
        sources, trust_stamps = driver.sources(own), settings["camera_input"]["trust_image_stamps"]
    if importlib.util.find_spec("rclpy"):
        from sim2real.nodes.doctor import examine

        os.environ[network.OPT_IN] = str(int(options.network))
        cameras = _cameras(options.policy, profile, settings[EVERY_NODE]) if settings else {}
        yield from examine(profile, options.namespace, seconds, sources, cameras, trust_stamps)


def _cameras(policy: str, profile: "Profile", settings: dict[str, Any]) -> dict[str, float]:
    """By topic, the frames a second that are wanted of the policy's, or else of the profile's."""
    from sim2real.nodes.camera import image_topics
    from sim2real.policy.stored_contract import load_contract

    with contextlib.suppress(Refusal):  # The plan has told of it.
        if policy and (contract := load_contract(policy)).all_cameras:
            mounts = contract.workplace.cameras | {
                "": contract.camera and contract.workplace.camera(profile)
            }
            return {
                topic: mount.rate if (mount := mounts.get(name)) else 1 / contract.period
                for name, topic in image_topics(contract.all_cameras, settings.__getitem__).items()
            }
    return {settings["image_topic"]: profile.keys.camera.rate} if profile.keys.camera else {}
