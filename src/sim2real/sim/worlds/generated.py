"""Worlds that need no file."""

import math

import numpy as np

from sim2real.errors import Refusal
from sim2real.robot import rotations
from sim2real.robot.description import Shape

EXAMPLES = "clutter:7 (its seed) or wall:3 (m ahead)"
LENGTH, WIDTH = (-1.5, 11.5), 5.0  # m, of the clutter's walled yard
CLUTTERED = 1.5, 8.5  # m ahead, between which its things stand
LANE = 0.9  # m, the least width of the way that always leads through them
HIGH = 0.8  # m, of a wall


def is_named(name: str) -> bool:
    return name.partition(":")[0].strip().lower() in ("clutter", "wall")


def build(name: str) -> list[Shape]:
    kind, _, value = (part.strip() for part in name.lower().partition(":"))
    try:
        if kind == "clutter":
            return clutter(np.random.default_rng(int(value or 0)))
        if 0 < (ahead := float(value or 3)) < 100:
            return [standing("box", (0.2, 12.0, HIGH), ahead + 0.1, 0)]
    except ValueError:
        pass
    raise Refusal(f"There is no world '{name}'. Write {EXAMPLES}, or name a file.")


def standing(kind: str, size: tuple[float, ...], x: float, y: float, yaw: float = 0.0) -> Shape:
    pose = rotations.pose((x, y, size[-1] / 2), rotations.from_rpy(0, 0, yaw))
    return Shape(kind, size, pose, "world")


def clutter(random: np.random.Generator) -> list[Shape]:
    """Posts, crates and short walls in a yard, and a winding lane between them."""
    (back, front), side = LENGTH, WIDTH / 2
    shapes = [standing("box", (0.1, WIDTH, HIGH), x, 0) for x in (back - 0.05, front + 0.05)]
    along = (front - back, 0.1, HIGH)
    shapes += [standing("box", along, (back + front) / 2, y) for y in (-side - 0.05, side + 0.05)]
    bends = np.linspace(CLUTTERED[0] - 1.5, CLUTTERED[1] + 1.5, 7)
    sways = [0, *random.uniform(LANE - side, side - LANE, 5), 0]
    lane = np.interp(xs := np.linspace(bends[0], bends[-1], 400), bends, sways)
    for _ in range(random.integers(20, 70)):
        x, y = random.uniform(*CLUTTERED), random.uniform(-side, side)
        high, choice = random.uniform(0.35, 1.0), random.random()
        size: tuple[float, ...]
        kind, size = "cylinder", (random.uniform(0.04, 0.3), high)
        radius = size[0]
        if choice > 0.5:
            sides = (
                random.uniform(0.15, 0.6, 2) if choice < 0.85 else (random.uniform(0.6, 1.6), 0.1)
            )
            kind, size, radius = "box", (*map(float, sides), high), math.hypot(*sides) / 2
        if np.hypot(xs - x, lane - y).min() > radius + LANE / 2:
            shapes.append(standing(kind, size, x, y, random.uniform(0, math.pi)))
    return shapes
