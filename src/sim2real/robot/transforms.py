"""A robot as tf has it: a transform for each of the URDF's joints, from parent link to child."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from sim2real.robot import floats, rotations, urdf

Pose = Sequence[float]
"""A position in m, and then a quaternion."""


class Transform(NamedTuple):
    parent: str
    child: str
    pose: Pose  # of the child, in the parent
    stamp: int = 0


def compose(first: Pose, second: Pose) -> Pose:
    x, y, z = floats.turned(floats.matrix(first[3:]), *second[:3])
    return (first[0] + x, first[1] + y, first[2] + z, *floats.multiply(first[3:], second[3:]))


def inverse(pose: Pose) -> Pose:
    x, y, z, i, j, k, w = pose
    return compose((0, 0, 0, -i, -j, -k, w), (-x, -y, -z, 0, 0, 0, 1))


class _Moving(NamedTuple):
    at_zero: Transform
    axis: list[float]
    slides: bool
    source: int  # the measured joint that it follows
    multiplier: float
    offset: float


class LinkTree:
    """A joint that is not measured follows the one that it mimics, or stays as near 0 as it can."""

    def __init__(self, root: Element, measured: Sequence[str], prefix: str = ""):
        self.links = {prefix + link.get("name", "") for link in root.findall("link")}
        self.fixed: list[Transform] = []
        self._moving: list[_Moving] = []
        for element in root.findall("joint"):
            parent, child = (prefix + urdf.joint_end(element, end) for end in ("parent", "child"))
            place = element.find("origin")
            turn = rotations.from_rpy(*urdf.numbers(place, "rpy", 0, 0, 0)).tolist()
            at_zero = Transform(parent, child, (*urdf.numbers(place, "xyz", 0, 0, 0), *turn))
            if element.get("type") == "fixed":
                self.fixed.append(at_zero)
                continue
            joint, mimic = urdf.read_joint(element, np.eye(4)), element.find("mimic")
            if joint.name in measured:
                drive = measured.index(joint.name), 1.0, 0.0
            elif mimic is not None and (leader := mimic.get("joint", "")) in measured:
                (multiplier,) = urdf.numbers(mimic, "multiplier", 1)
                drive = measured.index(leader), multiplier, urdf.numbers(mimic, "offset", 0)[0]
            else:
                drive = 0, 0.0, min(max(0.0, joint.lower), joint.upper)
            self._moving.append(_Moving(at_zero, joint.axis.tolist(), joint.slides, *drive))

    def moving(self, positions: Sequence[float], stamp: int) -> Iterator[Transform]:
        """`positions` are those of the measured joints. One that is no number is left out."""
        for (parent, child, pose, _), axis, slides, source, multiplier, offset in self._moving:
            if math.isfinite(position := multiplier * positions[source] + offset):
                x, y, z = (position * part for part in axis)
                turn = floats.from_rotation_vector(x, y, z)
                motion = (x, y, z, 0, 0, 0, 1) if slides else (0, 0, 0, *turn)
                yield Transform(parent, child, compose(pose, motion), stamp)
