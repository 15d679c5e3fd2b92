"""The arguments that several commands take, and how they are read."""

import argparse
import contextlib
import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from sim2real.errors import Refusal
from sim2real.evaluate.task import START_HELP, WORLD_HELP

if TYPE_CHECKING:
    from sim2real.policy.runner import Policy
    from sim2real.robot.profile import Profile


def whole(least: int, most: int | None = None) -> Callable[[str], int]:
    """An argument type for whole numbers in a range, which may be written as 2e6."""

    def parse(text: str) -> int:
        with contextlib.suppress(ValueError):
            number = float(text)
            if least <= number <= (2**53 - 1 if most is None else most) and number.is_integer():
                return int(number)
        end = "up" if most is None else f"to {most}"
        raise argparse.ArgumentTypeError(
            f"expected a whole number from {least} {end}, not '{text}'"
        )

    return parse


def minutes(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"expected a number above 0, not '{text}'")


def add_world_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--world", metavar="W", default="", help=WORLD_HELP)
    parser.add_argument("--start", metavar="X,Y,YAW", default="", help=START_HELP)


def add_robot_and_jobs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--robot", metavar="R", help="a profile, by name or path (default: the contract's robot)")
    add("--jobs", metavar="N", type=whole(1, 256), help="processes to use (default: one a core)")


def require_legs(profile: "Profile", benchmark: str) -> None:
    if not profile.feet:
        raise Refusal(
            f"bench {benchmark} is for a robot that walks, and '{profile.name}' has no feet. "
            "Score its policy with: sim2real eval POLICY"
        )


def profile_for(policy: "Policy", robot: str | None) -> "Profile":
    from sim2real.robot.profile import Profile

    if robot:
        return Profile.load(robot)
    try:
        return Profile.load(policy.contract.robot)
    except Refusal:
        raise Refusal(
            f"{policy.source} is for the robot '{policy.contract.robot}', which sim2real does not "
            "ship. Give its profile with --robot PROFILE.yaml."
        ) from None
