"""The object that an arm works with. Its frame is at its middle, with z up as it lies."""

import re
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from sim2real.errors import suggest
from sim2real.robot.description import Shape
from sim2real.robot.state import Array
from sim2real.robot.units import KILOGRAMS, METRES, within
from sim2real.schema import Number, Section, number

USUAL_SIZE = 0.025  # m, the cube's edge and the ball's diameter
MOST_FACES = 4000
COLOURS = {
    "red": (0.85, 0.1, 0.1),
    "orange": (0.95, 0.5, 0.08),
    "yellow": (0.92, 0.85, 0.12),
    "green": (0.12, 0.65, 0.18),
    "cyan": (0.1, 0.75, 0.8),
    "blue": (0.1, 0.22, 0.85),
    "purple": (0.5, 0.14, 0.75),
    "pink": (0.95, 0.3, 0.65),
    "white": (0.95, 0.95, 0.95),
    "grey": (0.5, 0.5, 0.5),
    "black": (0.06, 0.06, 0.06),
}
Size = Annotated[float, within(0.002, 0.5, METRES)]


def _colour(value: Any) -> tuple[float, ...]:
    if isinstance(value, str):
        name = value.strip().lower().replace("gray", "grey")
        if re.fullmatch("#[0-9a-f]{6}", name):
            return tuple(level / 255 for level in bytes.fromhex(name[1:]))
        if name not in COLOURS:
            raise ValueError(f"there is no colour {value!r:.40}. {suggest(name[:40], COLOURS)}")
        return COLOURS[name]
    if not (isinstance(value, list | tuple) and len(value) == 3):
        raise ValueError('expected a name such as blue, "#1a38d9", or [red, green, blue]')
    if not all(0 <= number(level) <= 1 for level in value):
        raise ValueError("each level is from 0 to 1. Divide it by 255")
    return tuple(map(number, value))


class MeshKeys(Section):
    vertices: Annotated[
        tuple[tuple[Number, Number, Number], ...], Field(min_length=4, max_length=3 * MOST_FACES)
    ]
    faces: Annotated[tuple[tuple[int, int, int], ...], Field(min_length=4, max_length=MOST_FACES)]

    @model_validator(mode="after")
    def _whole(self) -> "MeshKeys":
        if np.min(self.faces) < 0 or np.max(self.faces) >= len(self.vertices):
            raise ValueError("a face names a vertex that there is not")
        return self


class Thing(Section):
    """Without a shape, it is a ball to reach or a cube to move."""

    box: tuple[Size, Size, Size] | None = None
    cylinder: tuple[Size, Size] | None = None  # radius, and height
    sphere: Size | None = None  # radius
    mesh: MeshKeys | None = None  # It collides as its convex hull.
    mass: Annotated[float, within(0.001, 10, KILOGRAMS)] = 0.02
    colour: Annotated[tuple[float, float, float], BeforeValidator(_colour)] = COLOURS["red"]

    @model_validator(mode="after")
    def _one_kind(self) -> "Thing":
        if [self.box, self.cylinder, self.sphere, self.mesh].count(None) < 3:
            raise ValueError("give only one of box, cylinder, sphere and mesh")
        return self

    def shape(self, solid: bool) -> Shape:
        """A mesh's is the box around it."""
        pose = np.eye(4)
        if self.mesh:
            points = np.array(self.mesh.vertices)
            size = tuple((2 * np.abs(points).max(axis=0)).tolist())
            return Shape("box", size, pose, "object", (points, np.array(self.mesh.faces)))
        if self.cylinder:
            return Shape("cylinder", self.cylinder, pose, "object")
        if self.sphere or not (solid or self.box):
            return Shape("sphere", (self.sphere or USUAL_SIZE / 2,), pose, "object")
        return Shape("box", self.box or (USUAL_SIZE,) * 3, pose, "object")


def depth(shape: Shape, up: Array) -> Array:
    """(...,) m by which it reaches below its middle, if the world's z is (..., 3) in its frame."""
    if shape.mesh:
        return -(up @ shape.mesh[0].T).min(axis=-1)
    along = np.abs(up) * shape.extents / 2
    if shape.kind == "cylinder":
        return np.hypot(along[..., 0], along[..., 1]) + along[..., 2]
    return along.sum(axis=-1) if shape.kind == "box" else np.linalg.norm(along, axis=-1)
