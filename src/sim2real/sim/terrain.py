"""The ground, defined once for training and for every engine.

It is a grid of square tiles, and tile (ix, iy) is centred on (ix·TILE, iy·TILE). A tile's top is
a plane, level or pitched along x. Around the origin lies a level pad at height 0.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
from numpy.typing import ArrayLike

from sim2real.errors import Refusal, suggest
from sim2real.robot.description import Shape
from sim2real.robot.state import Array

TILE = 0.3  # m
KINDS = ("flat", "rough", "slope", "steps")
PAD = 2  # tiles of the pad on each side of the origin's

_ROUGH, _SLOPE = KINDS.index("rough"), KINDS.index("slope")
_LARGEST = {"flat": 0.0, "rough": 0.5, "slope": math.radians(45), "steps": 0.5}
_THINNEST = 1e-6  # m. Engines refuse a box without volume.
_EXAMPLES = "flat, rough:0.05 (m), slope:15 (degrees) or steps:0.08 (m)"

# One hill, a tile at a time from the pad's first, for a riser or a gradient of 1.
_STAIRS = np.array([0.0] * (2 * PAD + 1) + [1, 2, 3, 4, 5, 5, 5, 4, 3, 2, 1])
_PITCHES = np.array([0.0] * (2 * PAD + 1) + [1] * 6 + [0] * 3 + [-1] * 6)
_RAMPS = TILE * (np.cumsum(_PITCHES) - _PITCHES / 2)
_PERIOD = math.lcm(len(_STAIRS), len(_RAMPS))


def _by_kind(**hills: Array) -> Array:
    """A table with the entry for a tile at `kind * _PERIOD + ix % _PERIOD`."""
    rows = [np.resize(hills.get(kind, 0.0), _PERIOD) for kind in KINDS]
    return np.roll(rows, -PAD, axis=1).ravel()


def _scatter(count: int) -> Array:
    """Evenly spread in [0, 1), by SplitMix64's mixing: numpy's streams may change with numpy."""
    bits = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray((bits >> np.uint64(40)) / 2**24, dtype=float)


_HEIGHTS, _GRADIENTS = _by_kind(slope=_RAMPS, steps=_STAIRS), _by_kind(slope=_PITCHES)
_BUMPS = _scatter(2**16)


def tops(
    kind: ArrayLike, size: ArrayLike, seed: ArrayLike, ix: ArrayLike, iy: ArrayLike
) -> tuple[Array, Array]:
    """Each tile's height at its centre and its gradient dz/dx, on the endless grid.

    Every argument broadcasts, and all but `size` are integers. `kind` is an index into KINDS.
    `size` is the highest tile of rough ground or a step's riser in m, or a slope's angle in rad.
    """
    kind, seed, ix, iy = (np.asarray(value, dtype=np.int64) for value in (kind, seed, ix, iy))
    size = np.asarray(size, dtype=float)
    scale = np.where(kind == _SLOPE, np.tan(size), size)
    column = kind * _PERIOD + ix % _PERIOD
    bumpy = (kind == _ROUGH) & ((np.abs(ix) > PAD) | (np.abs(iy) > PAD))
    bump = _BUMPS[(seed * 40503 + ix + iy * 251) & (len(_BUMPS) - 1)]
    centre = scale * (_HEIGHTS[column] + bumpy * bump)
    return centre, np.multiply(scale, _GRADIENTS[column], out=np.empty(centre.shape))


def tile(coordinate: ArrayLike) -> np.ndarray:
    """The index of the tile that holds an x or a y."""
    return np.asarray(np.floor(np.asarray(coordinate) / TILE + 0.5), dtype=np.int64)


def height(kind: ArrayLike, size: ArrayLike, seed: ArrayLike, x: ArrayLike, y: ArrayLike) -> Array:
    """Of the endless ground at (x, y), in m. The arguments are as for `tops`."""
    ix = tile(x)
    centre, gradient = tops(kind, size, seed, ix, tile(y))
    return np.asarray(centre + gradient * (np.asarray(x) - ix * TILE))


class Surface(ABC):
    """Whatever ground an engine builds: shapes that stand on the plane z = 0."""

    @abstractmethod
    def shapes(self) -> list[Shape]:
        """In the world frame."""

    @abstractmethod
    def height(self, x: ArrayLike, y: ArrayLike) -> Array:
        """Of the ground at (x, y), in m. They broadcast."""

    @abstractmethod
    def clearance(self, x: float, y: float, z: float) -> float:
        """How far a point is above the ground under it."""


@dataclass(frozen=True)
class Terrain(Surface):
    """The part of the grid that an engine builds. Beyond `area` the ground is the plane z = 0."""

    kind: str = "flat"
    size: float = 0.0  # as for `tops`
    seed: int = 0

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise Refusal(f"There is no terrain '{self.kind}'. {suggest(self.kind, KINDS)}")
        if not 0 <= self.size <= _LARGEST[self.kind]:
            largest = Terrain(self.kind, _LARGEST[self.kind])
            raise Refusal(f"The terrain's size must be from 0 up to '{largest}', not '{self}'.")

    @classmethod
    def parse(cls, text: str, seed: int = 0) -> "Terrain":
        """From 'flat', 'rough:0.05' (m), 'slope:15' (degrees) or 'steps:0.08' (m)."""
        kind, _, size = (part.strip() for part in text.partition(":"))
        if cls(kind).kind == "flat" and not size:
            return cls(seed=seed)
        try:
            number = float(size)
        except ValueError:
            raise Refusal(f"The terrain '{text}' needs a size. Write {_EXAMPLES}.") from None
        return cls(kind, math.radians(number) if kind == "slope" else number, seed)

    def __str__(self) -> str:
        size = math.degrees(self.size) if self.kind == "slope" else self.size
        return "flat" if self.kind == "flat" and not size else f"{self.kind}:{size:g}"

    @property
    def area(self) -> tuple[range, range]:
        """The ix and iy of the tiles that are built: whole hills, or a field of rough ground."""
        if self.kind == "rough":
            return range(-8, 25), range(-10, 11)
        return range(-self._hill - PAD, 3 * self._hill - PAD), range(-33, 34)

    @property
    def far_edge(self) -> float:
        """The x at which the first hill ends, in m. Ground without hills has that of steps."""
        return (self._hill - PAD - 0.5) * TILE

    @property
    def _hill(self) -> int:
        return len(_RAMPS if self.kind == "slope" else _STAIRS)

    def height(self, x: ArrayLike, y: ArrayLike) -> Array:
        (along, across), ix, iy = self.area, tile(x), tile(y)
        built = (along.start <= ix) & (ix < along.stop) & (across.start <= iy) & (iy < across.stop)
        return np.asarray(built * height(KINDS.index(self.kind), self.size, self.seed, x, y))

    def clearance(self, x: float, y: float, z: float) -> float:
        if not self.size or not math.isfinite(x + y):
            return z
        along, across = self.area
        ix, iy = math.floor(x / TILE + 0.5), math.floor(y / TILE + 0.5)
        if ix not in along or iy not in across:
            return z
        centre, gradient = self._tiles[ix - along.start][iy - across.start]
        return z - centre - gradient * (x - ix * TILE)

    @cached_property
    def _tiles(self) -> list[list[list[float]]]:
        """`tops` of the area, for `clearance`: asked at every state, numpy would be slow."""
        ix, iy = np.ix_(*self.area)
        found = tops(KINDS.index(self.kind), self.size, self.seed, ix, iy)
        return list(np.stack(found, axis=-1).tolist())

    def shapes(self) -> list[Shape]:
        """Tiles with one top are one box."""
        along, across = self.area
        strips = [range(iy, iy + 1) for iy in across] if self.kind == "rough" else [across]
        boxes = []
        for strip in strips:
            centres, gradients = tops(KINDS.index(self.kind), self.size, self.seed, along, strip[0])
            tiles = zip(along, centres.tolist(), gradients.tolist(), strict=True)
            for (gradient, _), run in groupby(tiles, lambda t: (t[2], None if t[2] else t[1])):
                columns, heights, _ = zip(*run, strict=True)
                if (top := sum(heights) / len(heights)) > _THINNEST:
                    boxes.append(_box(range(columns[0], columns[-1] + 1), strip, top, gradient))
        return boxes


def _box(columns: range, rows: range, top: float, gradient: float) -> Shape:
    """Under these tiles, whose plane has the height `top` at their middle.

    A pitched box reaches below z = 0, and into the level top beside it.
    """
    x, y = (TILE * (tiles[0] + tiles[-1]) / 2 for tiles in (columns, rows))
    length, angle = TILE * len(columns), math.atan(gradient)
    sin, cos = math.sin(angle), math.cos(angle)
    depth = (top + abs(gradient) * length / 2) * cos
    pose = np.eye(4)
    pose[:3, :3] = [[cos, 0.0, -sin], [0.0, 1.0, 0.0], [sin, 0.0, cos]]
    pose[:3, 3] = (x, y, top) - pose[:3, 2] * depth / 2
    return Shape("box", (length / cos, TILE * len(rows), depth), pose, "ground")


FLAT = Terrain()
