"""Faults that an emulator is told to have, by name and by time."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

from sim2real.errors import Refusal, suggest


@dataclass(frozen=True)
class Injection:
    """Times count from the first command that the robot gets, which is to say from arming.

    Each emulator has a subclass that lists its `faults`.
    """

    faults: ClassVar[Collection[str]] = ()

    name: str
    start: float = 0.0
    seconds: float = math.inf

    @classmethod
    def parse(cls, text: str) -> "Injection":
        """NAME, NAME@START or NAME@START+SECONDS. A bare name holds from the very beginning."""
        name, at, times = text.strip().partition("@")
        cls.require_known(name)
        if not at:
            return cls(name, -math.inf)
        try:
            numbers = [float(part) for part in times.split("+", 1)]
        except ValueError:
            numbers = [math.nan]
        if not all(0 <= number < math.inf for number in numbers):
            raise Refusal(
                f"'{text}' does not say when. Write {name}@5 for 5 s after arming, "
                f"or {name}@5+0.2 to end it 0.2 s later."
            )
        return cls(name, *numbers)

    @classmethod
    def require_known(cls, name: str) -> None:
        if name not in cls.faults:
            raise Refusal(f"There is no fault '{name}' to inject. {suggest(name, cls.faults)}")
