"""The worlds of BARN (Perille et al., 2020), from a table of their posts."""

import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sim2real.bags.csv_file import CsvFile
from sim2real.errors import Refusal
from sim2real.robot.state import Array
from sim2real.sim.worlds import generated
from sim2real.sim.worlds.world import World
from sim2real.tasks.navigation.trips import Trips

COLUMNS = "world", "x", "y"
START, POST = (-2.25, 3.0, math.pi / 2), (0.075, 0.5)  # BARN's, and a radius and a height


def read_barn(path: Path) -> tuple[Array, ...]:
    """The (n, 2) centres of each world's posts."""
    table, worlds = CsvFile(path), defaultdict(list)
    names = [name.lower() for name in table.names]
    if not set(COLUMNS) <= set(names):
        raise Refusal(f"{path} must have the header world,x,y. Give a row for each post.")
    for row in table.rows():
        world, x, y = table.numbers(row, [names.index(name) for name in COLUMNS])
        if not math.isfinite(world + x + y):
            raise Refusal(f"Line {table.line} of {path} lacks a number. Mend or remove it.")
        worlds[world].append((x, y))
    return tuple(np.array(posts) for posts in worlds.values())


@dataclass(frozen=True)
class BarnTrips(Trips):
    """Episode n is in the n-th world of `posts`, if there are any."""

    posts: tuple[Array, ...] = ()

    def world_of(self, number: int) -> World:
        if not self.posts:
            return super().world_of(number)
        shapes = (generated.standing("cylinder", POST, *place) for place in self.posts[number])
        return World("BARN", tuple(shapes)).seen_from(START)
