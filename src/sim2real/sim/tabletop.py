"""The loose object of a scene: one to reach or to bring elsewhere on a table, or one in a hand.

Positions are in the base frame, whose origin is on the table.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np

from sim2real.errors import Refusal, suggest
from sim2real.robot import rotations
from sim2real.robot.description import Shape
from sim2real.robot.profile import Profile
from sim2real.robot.region import Area
from sim2real.robot.state import Array
from sim2real.robot.visuals import Mesh
from sim2real.robot.workplace import USUAL, Workplace
from sim2real.sim.parameters import EVALUATION

KINDS = ("reach", "pick_place")
IN_HAND = "in_hand"
"""The kind of a layout whose object lies on the robot itself, which then needs no table."""
LEAST_CARRY = 0.08  # m from an object to its goal, in an area of the usual size
SPIN_DECAY = 4.0  # 1/s. Without it, a round object would roll or wobble for ever.
TRIES = 1000


@dataclass(frozen=True)
class Layout:
    """The table at the start of an episode."""

    kind: str  # one of KINDS, or IN_HAND
    position: Array  # (3,) m, of the object's centre
    yaw: float = 0.0
    goal: Array | None = None  # (3,) m, where its centre is to lie; None if it is to be reached
    workplace: Workplace = USUAL
    friction: float = 1.0  # between the object and the robot

    def __post_init__(self) -> None:
        object_shape(self.kind)

    def require_fit(self, profile: Profile) -> None:
        if self.kind != IN_HAND:
            require_table(profile)

    @functools.cached_property
    def shape(self) -> Shape:
        return object_shape(self.kind, self.workplace)

    @property
    def mesh(self) -> Mesh:
        """The object, for people to look at."""
        red, green, blue = (round(255 * level) for level in self.workplace.object.colour)
        return Mesh.of(self.shape, (red, green, blue))

    @property
    def orientation(self) -> Array:
        return rotations.from_rpy(0, 0, self.yaw)

    @property
    def spin_decay(self) -> float:
        """1/s, which stands in for rolling resistance. A box stops by itself."""
        return SPIN_DECAY * bool(self.solid and (self.shape.mesh or self.shape.kind != "box"))

    @property
    def solid(self) -> bool:
        """Whether the object is a body. One to reach floats, and nothing collides with it."""
        return self.kind != "reach"


@dataclass(frozen=True, slots=True)
class TabletopState:
    """Ground truth for the object. It is for scoring, never for control."""

    position: Array  # (3,) m
    orientation: Array  # (4,)
    speed: float = 0.0  # m/s, of its centre
    touched: bool = False  # by any part of the arm


def object_shape(kind: str, workplace: Workplace = USUAL) -> Shape:
    if kind not in (*KINDS, IN_HAND):
        raise Refusal(f"There is no tabletop task '{kind}'. {suggest(kind, KINDS)}")
    return workplace.object.shape(solid=kind != "reach")


def draw_layout(kind: str, random: np.random.Generator, workplace: Workplace = USUAL) -> Layout:
    """Uniform over the area."""
    area, shape = workplace.area, object_shape(kind, workplace)
    if kind == "reach":
        position = area.draw(random, random.uniform(*area.height))
        yaw = 0.0 if shape.kind == "sphere" else random.uniform(-math.pi, math.pi)
        return Layout(kind, position, yaw, None, workplace)
    if area.goal:
        goal = np.array([*area.goal, shape.extents[2] / 2])
        position = draw_away(goal, random, area)
    else:
        position = area.draw(random, shape.extents[2] / 2)
        goal = draw_away(position, random, area)
    return Layout(kind, position, random.uniform(-math.pi, math.pi), goal, workplace)


def draw_away(here: Array, random: np.random.Generator, area: Area) -> Array:
    """Another (3,) place of the area, at the same height."""
    for _ in range(TRIES):
        if math.dist(there := area.draw(random, here[2]), here) >= LEAST_CARRY * area.scale:
            return there
    raise Refusal(
        f"The area has no room to move an object by {LEAST_CARRY * area.scale:.2f} m. "
        "Widen area.radius or area.bearing_degrees."
    )


def layout(kind: str, n: int, stream: int = EVALUATION, workplace: Workplace = USUAL) -> Layout:
    """That of the episode with this number."""
    return draw_layout(kind, np.random.default_rng([stream, n, 1]), workplace)


def require_table(profile: Profile) -> None:
    """Refuse a robot that cannot work at this table."""
    if not (hand := profile.keys.hand):
        raise Refusal(
            f"A tabletop task needs an arm, and '{profile.name}' has no hand. "
            "Choose a robot such as so101."
        )
    if hand.table:
        raise Refusal(
            f"In a tabletop task the arm stands on the table, but hand.table of '{profile.name}' "
            f"is {hand.table:g}. Simulate it with a profile in which that is 0."
        )
