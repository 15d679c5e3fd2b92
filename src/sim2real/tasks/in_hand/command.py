"""How each hand of a batch is getting on with its cube."""

import math
from typing import Any

import numpy as np

from sim2real.envs.environment import Environment
from sim2real.envs.episodes import Command
from sim2real.sim.cubes import Cubes, palm_of
from sim2real.tasks.in_hand.judge import SECONDS
from sim2real.tasks.in_hand.turning import dropped, turned

PACE = math.tau / SECONDS  # rad/s that the benchmark asks for


class Rotating(Command):
    def __init__(self, env: Environment[Any], cubes: Cubes):
        assert env.physics.object
        self.env, self.object = env, env.physics.object
        self.cubes, self.palm = cubes, palm_of(env.profile)
        self.goal = np.zeros((env.robots, 3))
        self.build = np.zeros((env.robots, 3))
        """(robots, 3) each cube's edge, mass and friction."""
        self.rate = np.zeros(env.robots)
        """(robots,) rad/s about the vertical, over the last step."""
        self.dropped = np.zeros(env.robots, bool)
        self._turn, self._before = np.zeros(env.robots), self.object.orientations
        self._log: list[tuple[float, float]] = []

    def measure(self) -> None:
        turn = turned(self._before, self.object.orientations)
        self.dropped = dropped(self.object.positions, self.palm)
        self.rate = turn / self.env.period
        self._turn += turn

    def advance(self) -> None:
        self._log.append((self.rate.mean(), self.env.failed.mean() / self.env.period))

    def succeeded(self, robots: np.ndarray) -> np.ndarray:
        return self._turn[robots] > PACE * self.env.config.keys.episode.seconds

    def reset(self, robots: np.ndarray) -> None:
        self._turn[robots] = 0

    def observe(self) -> None:
        self._before = self.object.orientations

    def metrics(self) -> dict[str, float]:
        (rate, drops), self._log = np.mean(self._log, axis=0), []
        return {"turning": float(rate), "falls_per_minute": 60 * float(drops)}
