"""How far each tool of a batch has got."""

from typing import Any

import numpy as np

from sim2real.envs.episodes import Command
from sim2real.robot.state import Array
from sim2real.runtime.attempt import STEADY
from sim2real.tasks.assembly.learning.workbenches import Workbenches

KEPT = 2000  # episodes that the metrics are of
SEATED = 0.0005  # m from the bottom
ASIDE = 2.0  # times as much as depth that the way to the hole's axis counts
TURN = 0.003  # m that each turn of a screw counts as


class Assembling(Command):
    def __init__(self, env: Workbenches[Any]):
        self.env, self.goal = env, np.zeros((env.robots, 3))
        self.left, self.progress, self._tight, self._seconds = np.zeros((4, env.robots))
        self.done, self.lost = np.zeros((2, env.robots), bool)
        self._ends = np.zeros(3)  # episodes, those that succeeded, and their time

    def measure(self) -> None:
        env, part, before, tips = self.env, self.env.part, self.left, self.env.tips
        self.left = self._way()
        self.progress, self._seconds = before - self.left, self._seconds + env.period
        self.lost = np.hypot(*tips[:, :2].T) > part.face / 2 + part.diameter / 4
        self.done = tips[:, 2] < SEATED - part.bore
        if thread := part.thread:
            stalled = np.abs(env.wrench[:, 5] - thread.torque) < thread.tolerance
            self._tight = (self._tight + env.period) * stalled
            self.done = self._tight > 2 * STEADY

    def advance(self) -> None:
        """It has no goal to move."""

    def succeeded(self, robots: np.ndarray) -> np.ndarray:
        done = self.done[robots]
        self._ends += len(robots), done.sum(), self._seconds[robots] @ done
        return np.asarray(done)

    def reset(self, robots: np.ndarray) -> None:
        self.left[robots], self._tight[robots], self._seconds[robots] = self._way()[robots], 0, 0

    def observe(self) -> None:
        """The state has it all."""

    def metrics(self) -> dict[str, float]:
        episodes, done, seconds = self._ends
        self._ends *= min(1, KEPT / max(episodes, 1))
        return {"assembled": done / max(episodes, 1), "attempt_seconds": seconds / max(done, 1)}

    def _way(self) -> Array:
        env, tips = self.env, self.env.tips
        turned = TURN * env.screw.angle / (2 * np.pi) if env.screw else 0
        return np.asarray(ASIDE * np.hypot(*tips[:, :2].T) + tips[:, 2] - turned)
