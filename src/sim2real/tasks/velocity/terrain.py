"""The ground that each new episode meets, which gets harder as the policy copes."""

import math

import numpy as np

from sim2real.envs.curriculum import Staircase
from sim2real.envs.ground import Ground
from sim2real.robot.state import Array
from sim2real.sim.terrain import KINDS, TILE
from sim2real.tasks.velocity.keys import TerrainKeys

RATE = 0.02
HARDEST = 0.5  # share of the episodes on a kind of ground that get its hardest so far
SPREAD = 80 * TILE  # m over which robots start, which holds whole hills of every kind
HEADING = 0.7  # rad; hills run along x


class TerrainCurriculum:
    def __init__(self, keys: TerrainKeys, robots: int, random: np.random.Generator):
        self._flat, self._random = keys.flat, random
        sizes = {"rough": keys.rough, "slope": math.radians(keys.slope), "steps": keys.steps}
        kinds = [kind for kind, size in sizes.items() if size]
        self._kinds = np.array([KINDS.index(kind) for kind in kinds])
        self._sizes = np.array([sizes[kind] for kind in kinds])
        self.staircase = Staircase(kinds, keys.start, RATE, robots)

    def lay(self, ground: Ground, robots: np.ndarray) -> tuple[Array, Array]:
        """Gives the (robots, 4) orientations and (robots, 2) positions to start from."""
        random, count = self._random, len(robots)
        if not ground.uneven:
            return np.tile([0.0, 0.0, 0.0, 1.0], (count, 1)), np.zeros((count, 2))
        which = random.integers(len(self._kinds), size=count)
        flat, hardest = random.random((2, count)) < [[self._flat], [HARDEST]]
        share = self.staircase.shares[which] * np.where(hardest, 1.0, random.random(count))
        ground.kind[robots, 0] = np.where(flat, KINDS.index("flat"), self._kinds[which])
        ground.size[robots, 0] = share * self._sizes[which]
        ground.seed[robots, 0] = random.integers(2**16, size=count)
        self.staircase.testing[robots] = np.where(hardest & ~flat, which, -1)
        half = random.uniform(-HEADING, HEADING, count) / 2
        orientation = np.column_stack([0 * half, 0 * half, np.sin(half), np.cos(half)])
        return orientation, random.uniform(0, SPREAD, (count, 2))
