"""How the project says no."""

import difflib
import importlib.util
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


def require(module: str, extra: str, purpose: str) -> None:
    """Refuse unless an optional dependency is installed."""
    if importlib.util.find_spec(module) is None:
        raise Refusal(
            f"{purpose} needs '{module}', which is not installed. "
            f"In the sim2real checkout, run: pip install '.[{extra}]'"
        )
