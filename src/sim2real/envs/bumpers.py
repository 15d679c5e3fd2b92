"""Balls that stand for a legged robot's shins and trunk on uneven ground.

A box against a box costs MuJoCo ten times what a ball does, and each shape meets several tiles.
"""

from dataclasses import dataclass

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.state import Array

SIZE = 0.75  # of a foot's radius
SHORTEST_SHIN = (
    4  # radii of a foot; a shorter last link is an ankle, which is always near the ground
)


@dataclass(frozen=True)
class Bumper:
    body: str
    centre: Array  # (3,) m, in the body's frame
    radius: float


def bumpers(profile: Profile) -> list[Bumper]:
    """At each knee, in the middle of each shin, and under the trunk's front and rear."""
    description, foot_radius = profile.description, profile.keys.feet.radius
    radius, found = SIZE * foot_radius, []
    for frame in map(description.frames.__getitem__, profile.feet):
        if np.linalg.norm(foot := frame.pose[:3, 3]) > SHORTEST_SHIN * foot_radius:
            shin = description.bodies[frame.body].name
            found += [Bumper(shin, share * foot, radius) for share in (0, 0.5)]
    trunk, down = description.bodies[0], np.array([0.0, 0.0, -1.0])
    for end in np.outer((1, -1), (1.0, 0.0, 0.0)) if trunk.shapes else ():
        shape = max(trunk.shapes, key=lambda shape: shape.reach(end))
        corner = sum((way * (shape.reach(way) - radius) for way in (end, down)), np.zeros(3))
        found.append(Bumper(trunk.name, corner, radius))
    return found
