"""Worlds that need no file."""

import math

import numpy as np

from sim2real.errors import Refusal
from sim2real.robot import rotations
from sim2real.robot.description import Shape

EXAMPLES = "clutter:7, thicket:7 or rooms:7 (with any seed), or wall:3 (m ahead)"
LENGTH, WIDTH = (-1.5, 11.5), 5.0  # m, of the clutter's walled yard
CLUTTERED = 1.5, 8.5  # m ahead, between which its things stand
LANE = 0.9  # m, the least width of the way that always leads through them
HIGH = 0.8  # m, of a wall
POST = 0.15  # m, the width of each in a thicket
GAPS = 0.75, 1.05  # m: a square of the first fits through a thicket, and none of the second


def is_named(name: str) -> bool:
    return name.partition(":")[0].strip().lower() in (*SEEDED, "wall")


def build(name: str) -> list[Shape]:
    kind, _, value = (part.strip() for part in name.lower().partition(":"))
    try:
        if kind in SEEDED:
            return SEEDED[kind](np.random.default_rng(int(value or 0)))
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
    shapes, side = _yard(WIDTH), WIDTH / 2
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


def thicket(random: np.random.Generator) -> list[Shape]:
    """Clumps of posts, grown by a cellular automaton as in BARN (Perille et al., 2020)."""
    from scipy import ndimage

    rows, columns = random.integers((24, 24), (40, 34))
    while True:
        posts = random.random((rows, columns)) < random.uniform(0.12, 0.34)
        for _ in range(random.integers(1, 5)):
            around = ndimage.convolve(posts.astype(int), np.ones((3, 3)), mode="constant") - posts
            posts = (around >= 5) | (posts & (around >= 2))
        fenced = np.pad(np.pad(posts, ((6, 6), (0, 0))), ((0, 0), (1, 1)), constant_values=True)
        ways = (ndimage.label(~ndimage.maximum_filter(fenced, round(g / POST)))[0] for g in GAPS)
        if [way[0, columns // 2] == way[-1, columns // 2] for way in ways] == [True, False]:
            break
    places = POST * (np.argwhere(posts) - (0, (columns - 1) / 2)) + (random.uniform(1.5, 2.5), 0)
    size = POST / 2, random.uniform(0.4, 1.0)
    return _yard(POST * columns) + [standing("cylinder", size, x, y) for x, y in places]


def rooms(random: np.random.Generator) -> list[Shape]:
    """Walls across the yard, each with a door, and some with a wing that makes a dead end."""
    shapes, side = _yard(WIDTH), WIDTH / 2
    for x in np.array([2.2, 5.0, 7.8]) + random.uniform(-0.3, 0.3, 3):
        half, thick = random.uniform(0.8, 1.3) / 2, random.uniform(0.05, 0.3)
        door = random.uniform(half + 0.05 - side, side - half - 0.05)
        for start, end in ((-side, door - half), (door + half, side)):
            shapes.append(standing("box", (thick, end - start, HIGH), x, (start + end) / 2))
        if abs((y := random.uniform(-side, side)) - door) > half:
            wing = random.uniform(0.4, 1.1)
            shapes.append(standing("box", (wing, thick / 2, HIGH), x - wing / 2, y))
    return shapes


def _yard(width: float) -> list[Shape]:
    (back, front), side = LENGTH, width / 2 + 0.05
    ends = [standing("box", (0.1, width, HIGH), x, 0) for x in (back - 0.05, front + 0.05)]
    along = (front - back, 0.1, HIGH)
    return ends + [standing("box", along, (back + front) / 2, y) for y in (-side, side)]


SEEDED = {"clutter": clutter, "thicket": thicket, "rooms": rooms}
"""Each has a way from the origin to 10 m ahead of it."""
