"""Difficulties that follow success: the one rule behind automatic ranges, terrain and goals."""

from typing import Any

import numpy as np

from sim2real.robot.state import Array

# A trial is judged an episode after it began, so the steps of many robots together would overshoot.
ROUND = 0.6  # the most that the rates of a share's running trials add up to


class Staircase:
    """Shares from `start` to 1, each moved by a weighted up-down staircase (Kaernbach, 1991)."""

    def __init__(self, names: list[str], start: float, rate: float, robots: int):
        self.names, self._start, self._rate = names, start, rate
        self.shares: Array = np.full(len(names), start)
        self.testing = np.full(robots, -1)
        """(robots,) the share that each robot's episode is a trial of, or −1."""

    def judge(self, robots: np.ndarray, coped: np.ndarray, aim: float) -> None:
        """These robots' episodes have ended. A share stays put where `aim` of them succeed."""
        which = self.testing[robots]
        trial = which >= 0
        running = np.bincount(self.testing + 1)[which[trial] + 1]
        rates = np.minimum(self._rate, ROUND / running)
        np.add.at(self.shares, which[trial], rates * (coped[trial] - aim))
        np.clip(self.shares, self._start, 1, out=self.shares)


class Curriculum:
    def __init__(self, aim: float, staircases: dict[str, Staircase]):
        self._aim, self._staircases = aim, staircases

    def judge(self, robots: np.ndarray, coped: np.ndarray) -> None:
        for staircase in self._staircases.values():
            staircase.judge(robots, coped, self._aim)

    def shares(self) -> dict[str, float]:
        return {
            f"{group}/{name}": float(share)
            for group, staircase in self._staircases.items()
            for name, share in zip(staircase.names, staircase.shares, strict=True)
        }

    def restore(self, shares: dict[str, Any]) -> None:
        for group, staircase in self._staircases.items():
            for index, name in enumerate(staircase.names):
                staircase.shares[index] = shares.get(f"{group}/{name}", staircase.shares[index])
