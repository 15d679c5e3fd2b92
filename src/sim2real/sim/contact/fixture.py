"""Where a part really is, and how its screw turns. Values may have a leading (robots,) axis."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sim2real.robot.contact.part import Part, Thread
from sim2real.robot.state import Array
from sim2real.sim.parameters import EVALUATION

GIVE = (1e4, 2e4)  # N/m of the arm, the grip and the fixture together. It is our choice.
CLUTCH = 0.07  # share by which a screwdriver's torque may be off
RUNNING = 0.03  # of that torque, while the screw runs down
CAM_OUT = math.radians(3)  # from the screw's axis, at which a bit no longer drives it
SNUG = 2.0  # rad from where the head touches to the full torque


class Work(NamedTuple):
    """The truth, for scoring."""

    depth: float  # m of the tool in the hole
    tightness: float  # N·m of a screw
    peak: float  # N, the largest force so far


@dataclass(frozen=True)
class Fixture:
    part: Part
    place: Array  # (3,) m in the base frame, of the middle of the mouth
    tilt: Array  # (2,) rad about x and y
    give: Array  # () N/m
    turns: Array  # () that a screw has left
    clutch: Array  # () factor on the screwdriver's torque

    @staticmethod
    def draw(part: Part, believed: Any, random: np.random.Generator, *robots: int) -> "Fixture":
        def within(*bounds: float) -> Array:
            return random.uniform(-1, 1, (*robots, len(bounds))) * bounds

        place = believed + within(part.error[0], *part.error)
        tilt = within(*[math.radians(part.tilt_degrees)] * 2)
        turns = (part.thread.turns if part.thread else 0) * random.uniform(0.5, 1, robots)
        own = random.uniform(*GIVE, robots), turns, 1 + within(CLUTCH)[..., 0]
        return Fixture(part, place, tilt, *map(np.asarray, own))


def numbered(part: Part, believed: Any, number: int, stream: int = EVALUATION) -> Fixture:
    return Fixture.draw(part, believed, np.random.default_rng([stream, number, 1]))


class Screw:
    """Its turn and its advance are coupled, and neither flanks nor a hexagon are simulated."""

    def __init__(self, thread: Thread, fixture: Fixture):
        self._thread, self._fixture = thread, fixture
        self.angle = np.zeros_like(fixture.turns)

    @property
    def advance(self) -> Array:
        """m."""
        return self._thread.pitch * np.minimum(self.angle / math.tau, self._fixture.turns)

    @property
    def tightness(self) -> Array:
        """N·m."""
        return (
            np.maximum(self.angle - math.tau * self._fixture.turns, 0) * self._thread.torque / SNUG
        )

    def step(self, depth: Any, press: Any, lean: Any, seconds: float) -> Array:
        """The N·m on a bit that is so deep in its socket, pressed by so many N, at that angle."""
        thread, fixture = self._thread, self._fixture
        driven = (depth >= fixture.part.depth) & (press >= thread.press) & (lean < CAM_OUT)
        last = math.tau * fixture.turns + SNUG * fixture.clutch
        self.angle = np.minimum(self.angle + driven * (thread.speed * seconds), last)
        return np.asarray(driven * np.maximum(self.tightness, RUNNING * thread.torque))
