"""A round tool and the hole that it goes into. docs/contact.md describes each key."""

import math
from typing import Annotated

from pydantic import Field, model_validator

from sim2real.robot.units import DEGREES, METRES, SECONDS, TORQUE, TURNING, within
from sim2real.schema import Positive, PositiveNumber, Section

HAND_AXES = ("x", "y", "z", "roll", "pitch", "yaw")
"""The joints of a policy that assembles: the tool's tip from the middle of the hole's mouth, where
that is believed to be, and its turn from upright. Both are along the base's axes.
"""
HOVER = 0.003  # m by which the tip begins above the highest that the mouth may be
TOOL_LENGTH = 0.04  # m of it that are free

Fine = Annotated[float, within(0, 0.01, METRES)]
Moment = Annotated[float, Positive, within(0, 20, TORQUE)]


class Thread(Section):
    """A started screw, and a screwdriver that runs while it is pressed and stalls at its torque."""

    pitch: Annotated[Fine, Positive]
    turns: Annotated[float, Positive, Field(le=30)]  # at most
    torque: Moment
    tolerance: Moment
    speed: Annotated[float, Positive, within(0, 20, TURNING)] = math.tau
    press: PositiveNumber = 3.0  # N


class Part(Section):
    diameter: Annotated[float, within(0.002, 0.05, METRES)]  # of the tool
    clearance: Annotated[float, within(5e-5, 0.005, METRES)]  # by which the hole's is larger
    chamfer: Fine = 0.0005  # at 45°, about the mouth
    face: Annotated[float, Positive, within(0, 0.3, METRES)]  # the diameter of what has the hole
    bore: Annotated[float, Positive, within(0, TOOL_LENGTH, METRES)]  # the hole's depth
    depth: Annotated[float, Positive, within(0, TOOL_LENGTH, METRES)]  # at which the tool is in
    error: tuple[Fine, Fine]  # of the hole's place: along x and along y, and in height
    tilt_degrees: Annotated[float, within(0, 5, DEGREES)] = 1.0  # about x and about y
    seconds: Annotated[float, within(1, 120, SECONDS)]
    thread: Thread | None = None

    @model_validator(mode="after")
    def _fits(self) -> "Part":
        if self.face <= 2 * (self.radius + self.chamfer):
            raise ValueError("the face must be wider than the hole with its chamfer. Raise it")
        if self.bore < self.depth + (0 if self.thread else 2 * self.error[1]):
            raise ValueError(
                "the bore is too short. A peg counts as in once it is 'depth' below the lowest "
                "that the mouth may be, so it needs that and twice the error in height"
            )
        return self

    @property
    def radius(self) -> float:
        """Of the hole."""
        return (self.diameter + self.clearance) / 2

    @property
    def start(self) -> float:
        """m above the believed mouth, at which the policy takes over."""
        return self.error[1] + HOVER

    @property
    def deepest(self) -> float:
        """m below the believed mouth that the tip may have to go."""
        travel = self.thread.pitch * (self.thread.turns + 0.5) if self.thread else 0.0
        return self.bore + self.error[1] + travel
