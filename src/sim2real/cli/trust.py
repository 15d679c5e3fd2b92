"""Consent to run the code in a file: --trust, or a yes typed at a terminal."""

import argparse
import os
import sys
from pathlib import Path

from sim2real.errors import Refusal


def add_trust_flag(parser: argparse.ArgumentParser, kind: str) -> None:
    parser.add_argument("--trust", action="store_true", help=f"run the code in {kind}")


def require_trust(path: Path, kind: str, trusted: bool) -> None:
    """Call this before the file is loaded. `kind` is the language of its code."""
    if trusted:
        return
    danger = f"{path} holds {kind}, which is code: loading it can run anything."
    if not (at_terminal() and answer(f"{danger} Load it? [y/N] ").lower() in ("y", "yes")):
        raise Refusal(f"{danger} If you trust its author, add --trust.")


def at_terminal() -> bool:
    if os.environ.get("WORLD_SIZE", "1") != "1":  # All of torchrun's processes would ask at once.
        return False
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def answer(question: str) -> str:
    print(question, end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip()
