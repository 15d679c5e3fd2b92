"""Writing the parts of a URDF."""

from xml.etree.ElementTree import Element, SubElement

import numpy as np
import numpy.typing as npt

from sim2real.robot.description import Inertia, Shape
from sim2real.robot.state import Array


def text(values: npt.ArrayLike) -> str:
    """Numbers as an XML attribute, to twelve digits."""
    return " ".join(f"{value + 0.0:.12g}" for value in np.ravel(values))


def rpy(pose: Array) -> Array:
    """(3,) roll, pitch and yaw of a (4, 4) pose."""
    # Yaw first, then roll and pitch from what is left, which stays exact at a pitch of ±90°.
    yaw = np.arctan2(pose[1, 0], pose[0, 0])
    cos, sin = np.cos(yaw), np.sin(yaw)
    pitch = np.arctan2(-pose[2, 0], cos * pose[0, 0] + sin * pose[1, 0])
    roll = np.arctan2(sin * pose[0, 2] - cos * pose[1, 2], cos * pose[1, 1] - sin * pose[0, 1])
    return np.array([roll, pitch, yaw])


def add_joint(root: Element, name: str, kind: str, parent: str, child: str, pose: Array) -> Element:
    joint = SubElement(root, "joint", name=name, type=kind)
    SubElement(joint, "parent", link=parent)
    SubElement(joint, "child", link=child)
    add_origin(joint, pose)
    return joint


def add_inertial(link: Element, inertia: Inertia) -> None:
    inertial = SubElement(link, "inertial")
    SubElement(inertial, "origin", xyz=text(inertia.centre), rpy="0 0 0")
    SubElement(inertial, "mass", value=text(inertia.mass))
    pairs = [(a, b) for a in range(3) for b in range(a, 3)]
    entries = {f"i{'xyz'[a]}{'xyz'[b]}": text(inertia.tensor[a, b]) for a, b in pairs}
    SubElement(inertial, "inertia", entries)


def add_shape(link: Element, tag: str, shape: Shape) -> Element:
    """A <collision> or a <visual>."""
    element = SubElement(link, tag)
    add_origin(element, shape.pose)
    sizes = dict(zip(("radius", "length"), map(text, shape.size), strict=False))
    attributes = {"size": text(shape.size)} if shape.kind == "box" else sizes
    SubElement(SubElement(element, "geometry"), shape.kind, attributes)
    return element


def add_origin(parent: Element, pose: Array) -> None:
    SubElement(parent, "origin", xyz=text(pose[:3, 3].round(12)), rpy=text(rpy(pose).round(12)))
