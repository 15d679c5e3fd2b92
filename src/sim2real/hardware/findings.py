"""What `sim2real doctor` finds, and the checks that any stream of states gets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import partial

import numpy as np

ENOUGH = 0.9  # of the rate that is needed


class Level(str, Enum):
    OK = "ok"
    WARNING = "warning"
    PROBLEM = "problem"


@dataclass(frozen=True)
class Finding:
    level: Level
    check: str
    message: str  # for anything but OK, it ends with the fix


ok, warning = partial(Finding, Level.OK), partial(Finding, Level.WARNING)
problem = partial(Finding, Level.PROBLEM)


def judge_timing(
    what: str, arrivals: Sequence[float], seconds: float, rate: float, timeout: float
) -> Iterator[Finding]:
    """`arrivals` are counted from the start of `seconds` of listening."""
    measured = len(arrivals) / seconds
    text = f"{what} comes at {measured:.0f} Hz"
    if measured < ENOUGH * rate:
        fix = "Raise its rate, use a cable, and close other programs."
        yield problem("rate", f"{text}, where {rate:g} are needed. {fix}")
        return
    gap = float(np.diff([0.0, *arrivals, seconds]).max())
    text += f", with gaps of up to {1000 * gap:.0f} ms"
    if gap < timeout / 2:
        yield ok("rate", f"{text}.")
    else:
        yield Finding(
            Level.WARNING if gap < timeout else Level.PROBLEM,
            "rate",
            f"{text}, and {1000 * timeout:.0f} ms is a fault. Use a cable; close other programs.",
        )
