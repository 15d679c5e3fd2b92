"""How this gripper takes this object, worked out from the shapes of both."""

import math
from dataclasses import dataclass

import numpy as np

from sim2real.errors import Refusal
from sim2real.robot.description import Shape
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array

ROOM, LEAST_ROOM = 0.036, 0.008  # m by which the open jaws are wider than the object
SQUEEZE = 0.017  # m by which the closed ones would be narrower
CLEARANCE = 0.004  # m from the fingertips to the table, and from the object to the palm
ASIDE = 0.75  # of the way to the middle of the open jaws: the nearer jaw then pushes it less far
SQUARE = 1.15  # the largest ratio of two sides at which either is as good to hold


@dataclass(frozen=True)
class Grasp:
    """From above, across the object's narrower side. Points are in the hand's frame."""

    closed: float  # the gripper's target that squeezes it
    grip: float  # its position on it
    opened: float
    held: Array  # (3,) m, of the object's middle while it is held
    aside: Array  # (3,) m, and while the open jaws come down about it
    room: float  # m on either side of it then
    overlap: float  # m by which the fingertips reach below its top


def symmetry(shape: Shape) -> int:
    """How many of its yaws are alike to a gripper, or 0 if all are."""
    if shape.kind != "box":
        return 0
    return 4 if shape.extents[:2].max() < SQUARE * shape.extents[:2].min() else 2


def plan_grasp(profile: Profile, shape: Shape) -> Grasp:
    assert profile.hand
    gripper = profile.hand.gripper
    if not (jaws := profile.jaws):
        raise Refusal(
            f"The shapes of '{profile.name}' show no two jaws that face each other at the hand's "
            "point. Put hand.position between the fingertips, with its z along the fingers, and "
            "give each finger a box under 'shapes'."
        )
    width, height = float(shape.extents[:2].min()), float(shape.extents[2])
    margin, lever = profile.stop_margin[gripper], profile.lever[gripper]
    low, high = profile.allowed.lower[gripper] + margin, profile.allowed.upper[gripper] - margin

    def target(gap: float) -> float:
        position = round(10 * jaws.position(gap) / lever) * lever / 10
        return round(float(np.clip(position, low, high)), 6)

    closed, grip, opened = target(width - SQUEEZE), jaws.position(width), target(width + ROOM)
    order = np.argsort(jaws.positions)
    narrowest, widest = np.interp((closed, opened), jaws.positions[order], jaws.widths[order])
    if not narrowest + 0.002 < width < widest - LEAST_ROOM:
        least, most = narrowest + 0.002, jaws.widths[-1] - LEAST_ROOM
        raise Refusal(
            f"The object is {1000 * width:.0f} mm across, and the jaws of '{profile.name}' can "
            f"take from {1000 * least:.0f} to {1000 * most:.0f}. "
            "Choose another object, or push it."
        )
    ahead = max(0.0, jaws.tip + CLEARANCE - height / 2, height / 2 + CLEARANCE - jaws.palm)
    if (overlap := jaws.tip - ahead + height / 2) < 0.003:
        raise Refusal(
            f"The object is {1000 * height:.0f} mm high, which is too flat to grip without "
            f"scraping the table. Choose one of {math.ceil(1000 * CLEARANCE) + 3} mm or more."
        )
    held = jaws.middle(width) + ahead * np.eye(3)[2]
    aside = held + ASIDE * (jaws.middle(widest) - jaws.middle(width))
    return Grasp(closed, grip, opened, held, aside, (widest - width) / 2, overlap)
