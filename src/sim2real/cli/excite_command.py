"""Shake a robot's joints for 24 s through the safety monitor, and record it for `identify`.

Hang a legged robot first, with every leg free; clear an arm's table. On hardware nothing moves
until it is armed. Ctrl-C fades the motion out; a second Ctrl-C goes straight to the safe state.
"""

import argparse

from sim2real.cli import run_command
from sim2real.errors import Refusal

_OPTIONS = (
    *("backend", "robot", "record", "arm", "manual", "power"),
    *("twin", "gui", "namespace", "network", "params", "gamepad"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    run_command.add_arguments(parser, _OPTIONS)
    parser.set_defaults(excite=True)


def run(args: argparse.Namespace) -> int:
    if not args.record:
        raise Refusal("An excitation is made to be recorded. Add --record DIR.")
    return run_command.run(args)
