"""What the commands that read a recording share."""

import argparse
from typing import TYPE_CHECKING

from sim2real.bags.options import LogOptions, add_log_arguments
from sim2real.commandline.output import add_json_flag

if TYPE_CHECKING:
    from sim2real.bags.source import Source


def add_recording(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bag", metavar="BAG", help="a bag, a LeRobot dataset, or a .csv, .npz or .pt joint log")
    add("--robot", help="a shipped robot's name or a profile (default: the log's own, or go2)")
    add_json_flag(parser)
    add_log_arguments(parser)


def open_recording(args: argparse.Namespace) -> "Source":
    from sim2real.bags.log import open_log
    from sim2real.robot.profile import Profile

    profile = Profile.load(args.robot) if args.robot else None
    return open_log(args.bag, profile, LogOptions.from_arguments(args))


def print_notes(source: "Source") -> None:
    for label, sentences in (("Lost", source.lost), ("Warning", source.warnings)):
        for sentence in sentences:
            print(f"{label}: {sentence}")
