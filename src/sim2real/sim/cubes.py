"""The cubes that a hand is given, and how they are laid on its palm."""

import math
from typing import Annotated

import numpy as np

from sim2real.errors import Refusal
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.robot.thing import Thing
from sim2real.robot.units import KILOGRAMS, METRES, SHARE, within
from sim2real.robot.workplace import Workplace
from sim2real.schema import Range, Section
from sim2real.sim.tabletop import IN_HAND, Layout

PALM = "palm"
"""The link whose origin is the place on the palm's surface where an object is laid."""
ASIDE = 0.01  # m along x and y, by which whoever lays a cube may miss that place
ABOVE = 0.02  # m from which it is let go, so that it begins clear of the fingers


class Cubes(Section):
    """Uniform ranges. The usual ones are the benchmark's."""

    edge: Annotated[Range, within(0.01, 0.3, METRES)] = (0.06, 0.08)
    mass: Annotated[Range, within(0.005, 3, KILOGRAMS)] = (0.05, 0.15)
    friction: Annotated[Range, within(0.05, 3, SHARE)] = (0.5, 1.2)

    def draw(self, palm: Array, random: np.random.Generator) -> Layout:
        edge, mass, friction = (random.uniform(*r) for r in (self.edge, self.mass, self.friction))
        place = palm + np.append(random.uniform(-ASIDE, ASIDE, 2), ABOVE + edge / 2)
        return cube_at(place, edge, mass, friction, random.uniform(-math.pi, math.pi))


def cube_at(place: Array, edge: float, mass: float, friction: float = 1, yaw: float = 0) -> Layout:
    workplace = Workplace(object=Thing(box=(edge, edge, edge), mass=mass))
    return Layout(IN_HAND, place, yaw, None, workplace, friction)


def has_palm(profile: Profile) -> bool:
    frame = profile.description.frames.get(PALM)
    return bool(profile.lifecycle == "holding" and frame and frame.body == 0)


def palm_of(profile: Profile) -> Array:
    """(3,) m in the world. Refuses a robot that cannot be handed an object."""
    if not has_palm(profile):
        raise Refusal(
            f"'{profile.name}' has no palm to lay an object on. Choose a robot such as leap, or "
            f"give yours joints that hold, and a link '{PALM}' that is fixed to its base."
        )
    place = profile.description.frames[PALM].pose[:3, 3]
    return place + np.array([0, 0, profile.base_height(profile.keys.poses.rest)])
