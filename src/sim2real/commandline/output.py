"""`--json`: one object on standard output, and all else on standard error."""

import argparse
import contextlib
import json
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--json", action="store_true", help="print one JSON object, and all else on standard error"
    )


@contextlib.contextmanager
def reporting(as_json: bool) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Yields a function that takes the result. Print for people as usual inside the block.

    With `as_json`, the file descriptor itself is redirected, since engines print from C.
    """
    result: dict[str, Any] = {}
    if not as_json:
        yield result.update
        return
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield result.update
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
    print(json.dumps(result, allow_nan=False))


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """On a terminal's standard error. Yields a function of how much is done, and of how much."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(label)
        yield lambda done, total: bar.update(task, completed=done, total=total)
