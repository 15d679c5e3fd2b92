"""Finds the subcommands, and turns a refusal into one message and exit status 2.

A subcommand is a module here with a docstring, `add_arguments(parser)` and `run(args) -> int`.
It imports what is slow or optional inside `run`, so that `--help` is quick and always works.
"""

import argparse
import importlib
import os
import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from sim2real import __version__
from sim2real.errors import Refusal

COMMANDS = (
    "run",
    "teleop",
    "view",
    "train",
    "import",
    "check",
    "eval",
    "report",
    "replay",
    "excite",
    "identify",
    "finetune",
    "dataset",
    "robot",
    "emulate",
    "doctor",
    "bench",
)


class _Parser(argparse.ArgumentParser):
    def __init__(self, *arguments: Any, **options: Any):
        super().__init__(*arguments, **options)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # So that -3,2 is a value.

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See '{self.prog} --help'.\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="sim2real", description="Take a control policy from simulation to a robot and back."
    )
    parser.add_argument("--version", action="version", version=f"sim2real {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = importlib.import_module(f"sim2real.cli.{name}_command")
        text = module.__doc__ or ""
        command = commands.add_parser(name, help=text.splitlines()[0], description=text)
        module.add_arguments(command)
        command.set_defaults(handler=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    # The matrices here are tiny, and idle BLAS threads would spin on the control loop's cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    args = build_parser().parse_args(argv)
    try:
        return int(args.handler(args))
    except Refusal as refusal:
        print(f"sim2real: {refusal}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("sim2real: interrupted.", file=sys.stderr)
        return 130
