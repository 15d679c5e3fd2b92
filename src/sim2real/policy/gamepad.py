"""A gamepad on `joy`: which control is which, and what counts as a deliberate input."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import pydantic

from sim2real import resources, schema
from sim2real.policy.goal import DEAD_ZONE

FORMAT = 2
SILENCE = 0.5  # s: ten of joy_node's repeats
ENABLED = ("stand", "start", "next_policy")
"""The buttons that count only with the enable button."""
FOLDER = "config/gamepads"

Index = Annotated[int, pydantic.Field(ge=0, lt=256)]
Sticks = tuple[float, float, float]
"""Forwards, leftwards and turning left, each from −1 to 1."""


class _Controls(schema.Section):
    @pydantic.model_validator(mode="after")
    def _distinct(self) -> "_Controls":
        seen: dict[int, str] = {}
        for name, index in self:
            if index is not None and seen.setdefault(index, name) != name:
                raise ValueError(f"{seen[index]} and {name} are both {index}. Give each its own")
        return self


class Axes(_Controls):
    forward: Index
    left: Index
    turn: Index


class Buttons(_Controls):
    enable: Index
    stand: Index
    start: Index
    sit: Index
    estop: Index
    next_policy: Index | None = None  # since format 2


class Gamepad(schema.Section):
    """A map: the place of each control in a Joy message, counted from 0."""

    format: Literal[1, 2]
    axis_count: Index
    button_count: schema.Range
    """The lengths of the message's lists, by which a pad of another layout is told."""
    axes: Axes
    buttons: Buttons
    inverted: tuple[Literal["forward", "left", "turn"], ...] = ()

    @pydantic.model_validator(mode="after")
    def _within_the_counts(self) -> "Gamepad":
        for key, count in (("axes", self.axis_count), ("buttons", self.button_count[0])):
            for name, index in getattr(self, key):
                if index is not None and index >= count:
                    raise ValueError(
                        f"{key}.{name} is {index}, but the pad has {count:g} {key}. Count from 0"
                    )
        return self

    @staticmethod
    def load(name: str | Path) -> "Gamepad":
        """Read a YAML file, or a shipped map by name."""
        path = resources.locate(name, FOLDER, ".yaml", "gamepad map")
        data = schema.load_yaml(path, "gamepad map")
        schema.require_format(data, FORMAT, str(path))
        return schema.validate(Gamepad, data, str(path))

    def stops(self, buttons: Sequence[int]) -> bool:
        """Whether the e-stop's button is down, even on a pad that the map does not fit."""
        return len(buttons) > self.buttons.estop and bool(buttons[self.buttons.estop])

    def fits(self, axes: int, buttons: int) -> bool:
        return axes == self.axis_count and self.button_count[0] <= buttons <= self.button_count[1]

    def sticks(self, axes: Sequence[float]) -> Sticks:
        forward, left, turn = (
            -axes[index] if name in self.inverted else axes[index] for name, index in self.axes
        )
        return forward, left, turn


class Intent(NamedTuple):
    sticks: Sticks | None = None
    """None while the pad does not drive."""
    press: str = ""
    """`stand`, `start`, `next_policy` or `sit`, if its button has just gone down."""
    problem: str = ""


class Pad:
    """One gamepad's messages in turn. Whatever starts a motion needs the enable button."""

    def __init__(self, layout: Gamepad):
        self._layout = layout
        self._down = {*ENABLED, "sit"}  # What is down at first was not pressed for us.
        self._centred = False
        self.heard = -math.inf

    def update(self, axes: Sequence[float], buttons: Sequence[int], now: float) -> Intent:
        layout = self._layout
        if not layout.fits(len(axes), len(buttons)):
            return Intent(problem=_misfit(len(axes), len(buttons)))
        if abs(now - self.heard) > SILENCE:  # It may have been put down, or plugged in anew.
            self._down |= set(ENABLED)
            self._centred = False
        down = {name for name, index in layout.buttons if index is not None and buttons[index]}
        pressed, self._down, self.heard = down - self._down, down, now
        sticks, enabled = layout.sticks(axes), "enable" in down and "estop" not in down
        centred = all(abs(axis) <= DEAD_ZONE for axis in sticks)
        self._centred = centred or (self._centred and enabled)
        allowed = ENABLED if enabled and "sit" not in down else ("sit",)
        press = next((name for name in allowed if name in pressed), "")
        if enabled and not self._centred:
            return Intent((0.0, 0.0, 0.0), press, "Centre the gamepad's sticks before it drives.")
        return Intent(sticks if enabled else None, press)


def _misfit(axes: int, buttons: int) -> str:
    fitting = [name for name, layout in _shipped().items() if layout.fits(axes, buttons)]
    return (
        f"A gamepad with {axes} axes and {buttons} buttons does not fit the map, and is ignored. "
        f"Set the parameter gamepad to {' or '.join([*fitting, 'a map of your own'])}."
    )


@functools.cache
def _shipped() -> dict[str, Gamepad]:
    files = sorted((resources.share() / FOLDER).glob("*.yaml"))
    return {file.stem: Gamepad.load(file) for file in files}
