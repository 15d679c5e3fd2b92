"""Units, those that people type in their place, and the one message for a value out of range."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
from pydantic import AfterValidator

from sim2real.errors import Refusal
from sim2real.robot.state import GRAVITY


@dataclass(frozen=True)
class Unit:
    symbol: str
    slips: Mapping[str, Callable[[float], float]]  # from each other unit to this one

    def guesses(self, value: float, low: float, high: float) -> str:
        """A sentence, after a space, for each other unit in which the value would be in range."""
        if abs(value - np.clip(value, low, high)) < 0.05 * abs(value) or not value:
            return ""  # A near miss is no mistake of units.
        return "".join(
            f" If it is in {name}, write {meant:.3g}."
            for name, convert in self.slips.items()
            if low <= (meant := convert(value)) <= high
        )


def _times(factor: float) -> Callable[[float], float]:
    return lambda value: value * factor


def _inverse(value: float) -> float:
    return 1 / value


_MILLI, _CENTI = _times(1e-3), _times(1e-2)
METRES = Unit("m", {"mm": _MILLI, "cm": _CENTI})
SPEED = Unit("m/s", {"mm/s": _MILLI, "cm/s": _CENTI})
ACCELERATION = Unit("m/s²", {"mm/s²": _MILLI, "cm/s²": _CENTI, "g": _times(GRAVITY)})
RADIANS = Unit("rad", {"degrees": math.radians})
DEGREES = Unit("degrees", {"radians": math.degrees})
TURNING = Unit("rad/s", {"degrees/s": math.radians, "rpm": _times(math.tau / 60)})
TURNING_FASTER = Unit("rad/s²", {"degrees/s²": math.radians})
SECONDS = Unit("s", {"ms": _MILLI})
LONG_SECONDS = Unit("s", {"ms": _MILLI, "minutes": _times(60)})
PERIOD = Unit("s", {"ms": _MILLI, "Hz": _inverse})
HERTZ = Unit("Hz", {"seconds": _inverse})
KILOGRAMS = Unit("kg", {"grams": _MILLI})
INERTIA = Unit("kg·m²", {"kg·cm²": _times(1e-4), "g·cm²": _times(1e-7)})
NEWTONS = Unit("N", {})
TORQUE = Unit("N·m", {"N·mm": _MILLI, "kg·cm": _times(GRAVITY / 100)})
STIFFNESS = Unit("N·m/rad", {"N·mm/rad": _MILLI, "N·m/degree": math.degrees})
DAMPING = Unit("N·m·s/rad", {"N·mm·s/rad": _MILLI, "N·m·s/degree": math.degrees})
CELSIUS = Unit("°C", {"°F": lambda value: (value - 32) / 1.8, "kelvin": lambda k: k - 273.15})
SHARE = Unit("", {"percent": _CENTI})
_OF_A_SLIDE = {
    RADIANS.symbol: METRES,
    TURNING.symbol: SPEED,
    INERTIA.symbol: KILOGRAMS,
    TORQUE.symbol: NEWTONS,
    STIFFNESS.symbol: Unit("N/m", {"N/mm": _times(1e3)}),
    DAMPING.symbol: Unit("N·s/m", {"N·s/mm": _times(1e3)}),
}


def of_joint(unit: Unit, slides: object) -> Unit:
    """A joint's own unit, given that of one which turns."""
    return _OF_A_SLIDE[unit.symbol] if slides else unit


@dataclass(frozen=True)
class Span:
    """The plausible values of a quantity. Each end is one number, or one for each entry."""

    low: npt.ArrayLike
    high: npt.ArrayLike
    unit: Unit
    slides: npt.ArrayLike = False  # which entries are of joints that slide, and have their unit

    @staticmethod
    def around_zero(high: npt.ArrayLike, unit: Unit) -> "Span":
        return Span(np.negative(high), high, unit)

    def problem(self, values: npt.ArrayLike, names: Sequence[str] = ()) -> str | None:
        """What to say after the key, of the first entry outside. `names` follow the first axis."""
        columns = np.asarray(values, dtype=np.float64).T  # so that the ends follow that axis too
        parts = np.broadcast_arrays(columns, self.low, self.high, self.slides)
        given, lows, highs, slides = (part.T for part in parts)
        outside = (given < lows) | (given > highs)
        if not outside.any():
            return None
        at = tuple(np.argwhere(outside)[0])
        value, low, high = float(given[at]), float(lows[at]), float(highs[at])
        whose = f"of '{names[at[0]]}' " if names else ""
        unit = of_joint(self.unit, slides[at])
        bounds = f"{low:.4g} to {high:.4g} {unit.symbol}".rstrip()
        fix = unit.guesses(value, low, high) or " Choose a value in that range."
        return f"{whose}is {value:g}, outside the plausible {bounds}.{fix}"


@dataclass(frozen=True)
class Quantity:
    key: str  # as it is typed
    values: Any  # None if the key is left out
    span: Span
    names: Sequence[str] = ()


def require_within(quantities: Iterable[Quantity], source: str) -> None:
    """Refuse the first quantity that is outside its span."""
    for each in quantities:
        if each.values is not None and (problem := each.span.problem(each.values, each.names)):
            raise Refusal(f"{source}: {each.key} {problem}")


def keys_of(
    section: Any, prefix: str, names: Sequence[str] = (), /, **spans: Span
) -> list[Quantity]:
    """The attributes of a section that `spans` names."""
    return [Quantity(prefix + k, getattr(section, k), span, names) for k, span in spans.items()]


def within(low: float, high: float, unit: Unit) -> AfterValidator:
    """For a key's annotation: a span that holds for every robot, and in every stored file."""

    def check(values: Any) -> Any:
        if problem := Span(low, high, unit).problem(values):
            raise ValueError(f"it {problem}")
        return values

    return AfterValidator(check)
