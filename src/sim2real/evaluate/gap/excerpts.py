"""A few short runs of a recording's steps, from all over it, for simulation to repeat."""

from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from sim2real.bags.segment import Columns, length
from sim2real.policy.contract import Contract
from sim2real.policy.observation import Observer
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, RobotState

SETTLING = 4  # steps that are not compared, since a simulated arm begins an excerpt at rest
T = TypeVar("T")


class Thinned(Generic[T]):
    """Evenly spaced items of a stream of unknown length: at most `most`, and over half as many."""

    def __init__(self, most: int):
        self.items: list[T] = []
        self._most, self._every, self._count = most, 1, 0

    def due(self) -> bool:
        """Count one more item, and say whether to append it."""
        if len(self.items) == self._most and self._count % self._every == 0:
            self.items, self._every = self.items[::2], 2 * self._every
        self._count += 1
        return (self._count - 1) % self._every == 0


@dataclass(frozen=True)
class Excerpt:
    steps: Columns  # as `frames_of` reads them, with `rows` into the commands
    commands: Array | None  # (states, 6, joints) as the motors were told, in the profile's order


def follows_targets(profile: Profile) -> bool:
    """Whether simulation can repeat recorded targets. A robot that can fall is given the goals."""
    return profile.fixed_base


def frames_of(steps: Columns, contract: Contract) -> Array:
    """(steps, values): one frame of the observation at each step. Joints are the contract's."""
    observer = Observer(contract.one_frame(), length(steps))
    observer.last_action, observer.last_target = steps["last_action"], steps["last_target"].copy()
    observer.steps, observer.task = steps["counts"] - 1, steps["tasks"]
    base = np.split(steps["base"], (4, 7), axis=1)
    state = RobotState(steps["positions"], steps["velocities"], base[0], base[1], base[2])
    if grid := contract.height_scan:
        unknown = np.full((length(steps), grid.size), np.nan)
        state = replace(state, height_scan=steps.get("height_scan", unknown))
    return observer.observe(state, steps["goals"]).astype(float)
