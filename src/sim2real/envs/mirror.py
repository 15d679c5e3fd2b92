"""How values change when a robot and its motion are reflected from left to right."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt

from sim2real.robot.state import Array

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Mirror:
    """The mirror image of values x is `signs * x[..., source]`."""

    source: npt.NDArray[np.intp]
    signs: Array

    def __call__(self, values: Array) -> Array:
        return self.signs * values[..., self.source]

    def __len__(self) -> int:
        return len(self.source)

    @staticmethod
    def signed(*signs: float) -> "Mirror":
        return Mirror(np.arange(len(signs)), np.array(signs, dtype=np.float64))

    @staticmethod
    def same(size: int) -> "Mirror":
        return Mirror.signed(*[1] * size)

    @staticmethod
    def join(parts: Sequence["Mirror"]) -> "Mirror":
        starts = np.cumsum([0, *map(len, parts)])[:-1]
        sources = [part.source + start for part, start in zip(parts, starts, strict=True)]
        return Mirror(np.concatenate(sources), np.concatenate([part.signs for part in parts]))


VECTOR = Mirror.signed(1, -1, 1)
AXIAL = Mirror.signed(-1, 1, -1)
PLANAR = Mirror.signed(1, -1, -1)  # vx, vy, yaw rate
QUATERNION = Mirror.signed(-1, 1, -1, 1)


def turned(*xs: int, size: int) -> Mirror:
    """The quarter turn of so many values, of which each of the `xs` has its y after it."""
    source, signs, x = np.arange(size), np.ones(size), np.array(xs, np.intp)
    source[x], source[x + 1], signs[x + 1] = x + 1, x, -1
    return Mirror(source, signs)


@dataclass(frozen=True)
class Turning:
    """How a network's inputs or outputs change when its robot turns on the spot."""

    quarter: Mirror  # of a quarter turn to the left
    heading: tuple[int, int]  # the inputs that have x and y of the way in which to face


@dataclass(frozen=True)
class BodyMirror:
    joints: Mirror
    feet: Mirror
    scan: Mirror = field(default_factory=Mirror.signed)


MIRRORS: dict[Callable[..., Any], Callable[[BodyMirror], Mirror]] = {}
"""Of the privileged terms that have one. A symmetric network can be given no other."""


def mirrored(mirror: Mirror | Callable[[BodyMirror], Mirror]) -> Callable[[F], F]:
    """Say how a privileged term's values are reflected."""

    def record(term: F) -> F:
        MIRRORS[term] = (lambda _: mirror) if isinstance(mirror, Mirror) else mirror
        return term

    return record
