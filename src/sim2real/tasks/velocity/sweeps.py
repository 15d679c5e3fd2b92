"""Making the nominal robot worse in one way at a time, to find where a policy breaks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sim2real.errors import Refusal, suggest
from sim2real.evaluate.tally import Episode
from sim2real.robot.profile import Profile
from sim2real.sim.parameters import Parameters, nominal


@dataclass(frozen=True)
class Sweep:
    name: str
    unit: str
    values: tuple[float, ...]  # from the nominal robot's own to the hardest
    robot: Callable[[float], Parameters]

    def show(self, value: float) -> str:
        return f"{value:g} {self.unit}".strip()


@dataclass(frozen=True)
class Curve:
    """One policy along one sweep."""

    sweep: Sweep
    walks: list[Episode]  # one for each of the sweep's values

    @property
    def held(self) -> int:
        """How many values in a row it walks at."""
        return next((i for i, w in enumerate(self.walks) if not w.passes), len(self.walks))

    def describe(self) -> str:
        values = [self.sweep.show(value) for value in self.sweep.values]
        if self.held == 0:
            return "fails on the nominal robot"
        if self.held == len(values):
            return f"holds at {values[-1]}, the hardest tried"
        return f"holds at {values[self.held - 1]}, breaks at {values[self.held]}"

    def to_json(self) -> dict[str, Any]:
        values = self.sweep.values
        return {
            "unit": self.sweep.unit,
            "values": values,
            "scores": [walk.score for walk in self.walks],
            "fell": [walk.fell for walk in self.walks],
            "breaks_at": values[self.held] if self.held < len(values) else None,
        }


def find_sweeps(names: list[str], profile: Profile) -> tuple[Sweep, ...]:
    """The sweeps of these names, where `all` stands for every one."""
    base = nominal(profile)
    # In shares of the robot's own mass, so that the range suits a robot of any size.
    loads = [round(share * profile.description.mass, 1) for share in (0.125, 0.25, 0.5, 0.75, 1)]
    sweeps = (
        Sweep(
            "delay",
            "ms",
            (0, 10, 20, 30, 40, 60, 80),
            lambda ms: replace(base, delay=np.array(ms / 1000)),
        ),
        Sweep("payload", "kg", (0, *loads), lambda kg: replace(base, payload=np.array(float(kg)))),
        Sweep(
            "friction",
            "",
            (1, 0.6, 0.4, 0.3, 0.2, 0.1),
            lambda friction: replace(base, ground_friction=np.array(float(friction))),
        ),
        Sweep(
            "strength",
            "%",
            (100, 80, 65, 50, 40, 30),
            lambda percent: replace(base, strength=base.strength * percent / 100),
        ),
        Sweep("push", "m/s", (0, 0.5, 1, 1.5, 2, 3), lambda speed: replace(base, push=speed)),
    )
    known = ["all", *(sweep.name for sweep in sweeps)]
    for name in names:
        if name not in known:
            raise Refusal(f"There is no sweep '{name}'. {suggest(name, known)}")
    return tuple(sweep for sweep in sweeps if sweep.name in names or "all" in names)
