"""What a trouble is, and the walk that it changes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.engine import Engine
from sim2real.sim.parameters import Parameters
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.terrain import Surface
from sim2real.sim.worlds.world import EMPTY, World
from sim2real.tasks.velocity.course import Course

# Levels are written for a robot of the Go2's mass and standing height.
USUAL_MASS, USUAL_HEIGHT = 16.087, 0.3333  # kg, m
# The powers of mass and of size by which a level scales, so that robots meet it alike.
_SCALING = {"kg": (1, 0), "N": (1, 0), "cm": (0, 1), "m/s": (0, 0.5), "N·s/m": (1, -0.5)}
_ASTRAY = math.radians(20)

Events = Callable[[ControlLoop, float], None]
"""Is called before each state, with the time on the course."""


def size_of(profile: Profile) -> float:
    """Its standing height, over that for which levels are written."""
    return profile.base_height(profile.keys.poses.stand) / USUAL_HEIGHT


@dataclass(frozen=True)
class Setup:
    """All that one walk meets."""

    profile: Profile  # as the robot really is. Its controller is not told of a change.
    parameters: Parameters
    ground: Surface
    course: Course
    number: int  # of the run
    seed: int  # of the sensors' noise and the pushes
    random: np.random.Generator  # for the trouble's own draws
    orientation: Array | None = None  # (4,) at the start
    height: float | None = None  # m, of the base at the start
    events: Events | None = None

    def robot(
        self, engine: type[Engine], believed: Profile, world: World = EMPTY
    ) -> SimulatedRobot:
        return SimulatedRobot(
            engine,
            believed,
            self.parameters,
            seed=self.seed,
            terrain=self.ground,
            orientation=self.orientation,
            height=self.height,
            actual=self.profile,
            world=world,
        )

    def having(self, **parameters: Any) -> "Setup":
        """With these of its `Parameters` replaced."""
        own = {name: np.array(value, float) for name, value in parameters.items()}
        return replace(self, parameters=replace(self.parameters, **own))  # type: ignore[arg-type]

    def heading(self) -> float:
        """In rad: about ahead, left, behind and right in turn, so that four runs try each."""
        return self.number * math.pi / 2 + self.random.uniform(-_ASTRAY, _ASTRAY)

    @property
    def foot(self) -> int:
        """The runs take each in turn."""
        return self.number % len(self.profile.feet)

    @property
    def leg(self) -> Array:
        """(joints,) 1 for the joints that carry that foot, and 0 for the others."""
        chain = self.profile.description.chain(self.profile.feet[self.foot])
        return np.isin(self.profile.joints, [joint.name for joint in chain]).astype(float)


def towards(heading: float) -> Array:
    """The level (3,) unit vector."""
    return np.array([math.cos(heading), math.sin(heading), 0.0])


@dataclass(frozen=True)
class Trouble:
    name: str
    unit: str
    everyday: float  # one of the levels
    levels: tuple[float, ...]  # from the mildest to the hardest
    befall: Callable[[Setup, float], Setup]  # at a level. It must pickle.
    story: str = ""  # what the level measures, and where a robot meets it

    def show(self, level: float) -> str:
        return f"{level:g}{'' if self.unit == '°' else ' '}{self.unit}".strip()

    def scaled(self, profile: Profile) -> "Trouble":
        """For a robot of this mass and size, to three digits."""
        by_mass, by_size = _SCALING.get(self.unit, (0, 0))
        factor = (profile.description.mass / USUAL_MASS) ** by_mass * size_of(profile) ** by_size
        own = (float(f"{level * factor:.3g}") for level in (self.everyday, *self.levels))
        return replace(self, everyday=next(own), levels=tuple(own))
