"""What a dataset is written from: episodes at a steady rate, in SI units."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, Pixels
from sim2real.robot.workplace import Workplace

USUAL_CAMERA = "wrist"
"""What a dataset calls a camera that has no name of its own."""


@dataclass(frozen=True, slots=True)
class Moment:
    """One row of a dataset. Joints are in the profile's order."""

    positions: Array  # (joints,) rad, as the encoders said
    targets: Array  # (joints,) rad, sent in answer
    pixels: Mapping[str, Pixels]  # the newest frame of each camera, by name
    goal: Array | None = None  # (3,) m, if it is not always the same


class Demonstrations(ABC):
    """Every moment has the same cameras and sizes, and all or none have a goal."""

    profile: Profile
    fps: int
    count: int
    """Of its episodes."""
    instruction: str
    """What the arm does, in words."""
    simulated = False
    task: str | None = None
    goal: dict[str, Any] | None = None
    """As in a contract, like `task` and `workplace`."""
    workplace: Workplace | None = None

    @abstractmethod
    def episodes(self) -> Iterator[Iterable[Moment]]:
        """None is empty. Each is read to its end before the next is asked for."""


def at_rate(times: Array, fps: int) -> npt.NDArray[np.intp]:
    """The nearest of the rising times, in s, to each tick from the first of them to the last."""
    ticks = times[0] + np.arange(int((times[-1] - times[0]) * fps + 1e-6) + 1) / fps
    return np.searchsorted((times[1:] + times[:-1]) / 2, ticks)
