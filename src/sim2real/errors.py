"""How the project says no."""

import difflib
import importlib.util
import json
import shlex
import sys
from collections.abc import Iterable


class Refusal(Exception):
    """Input or a set-up that cannot be used. The message names the cause and the fix."""


class NotReady(Refusal):
    """It passes with nobody's help. A service's reply then starts with the code."""

    CODE = "not_ready"

    def __str__(self) -> str:
        return f"{self.CODE}: {super().__str__()}"


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else all of them."""
    names = list(known)
    close = difflib.get_close_matches(name, names, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(names)}."


def installing(extra: str) -> str:
    """A sentence with the command that adds an extra, the way that sim2real was installed."""
    from importlib import metadata  # Slow to import, and every process imports this module.

    try:
        origin = json.loads(metadata.distribution("sim2real").read_text("direct_url.json") or "{}")
    except (metadata.PackageNotFoundError, ValueError):
        origin = {}
    if "vcs_info" in origin or "archive_info" in origin:
        # Its user has no checkout. By name, pip keeps the version that is there.
        return f"Run: {shlex.quote(sys.executable)} -m pip install 'sim2real[{extra}]'"
    return f"In the sim2real checkout, run: pip install '.[{extra}]'"


def require(module: str, extra: str, purpose: str) -> None:
    """Refuse unless an optional dependency is installed."""
    if importlib.util.find_spec(module) is None:
        raise Refusal(f"{purpose} needs '{module}', which is not installed. {installing(extra)}")
