"""A scene's robot as a plain URDF, for engines that read one and know no armature."""

from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import numpy.typing as npt

from sim2real.robot.description import Shape
from sim2real.robot.state import Array
from sim2real.sim.engine import Scene


def scene_urdf(scene: Scene) -> str:
    """One link for each body, with the payload, the joints' losses and their armature in it."""
    profile, own = scene.profile, scene.parameters
    bodies = profile.description.loaded(float(own.payload), own.com_shift).bodies
    root = Element("robot", name="robot")
    for body in bodies:
        tensor = body.inertia.tensor
        if body.joint:
            j = profile.joints.index(body.joint.name)
            # On one axis alone it would break the triangle inequality, and be thrown away.
            tensor = tensor + own.armature[j] * np.eye(3)
            joint = SubElement(root, "joint", name=body.joint.name, type="revolute")
            SubElement(joint, "parent", link=bodies[body.parent].name)
            SubElement(joint, "child", link=body.name)
            _origin(joint, body.joint.pose)
            SubElement(joint, "axis", xyz=text(body.joint.axis))
            # The motor model is what limits torque and speed.
            stops = {"lower": text(profile.motors.lower[j]), "upper": text(profile.motors.upper[j])}
            SubElement(joint, "limit", stops, effort="1e6", velocity="1e3")
            losses = {"damping": text(own.damping[j]), "friction": text(own.dry_friction[j])}
            SubElement(joint, "dynamics", losses)
        link = SubElement(root, "link", name=body.name)
        inertial = SubElement(link, "inertial")
        SubElement(inertial, "origin", xyz=text(body.inertia.centre))
        SubElement(inertial, "mass", value=text(body.inertia.mass))
        entries = {f"i{'xyz'[a]}{'xyz'[b]}": tensor[a, b] for a in range(3) for b in range(a, 3)}
        SubElement(inertial, "inertia", {key: text(value) for key, value in entries.items()})
        for shape in body.shapes:
            _shape(SubElement(link, "collision"), shape)
            visual = SubElement(link, "visual")
            _shape(visual, shape)
            colour = "0.72 0.75 0.8 1" if body.joint else "0.9 0.5 0.15 1"
            SubElement(SubElement(visual, "material", name=body.name), "color", rgba=colour)
    return tostring(root, encoding="unicode")


def text(values: npt.ArrayLike) -> str:
    """Numbers as an XML attribute, without loss."""
    return " ".join(repr(float(value)) for value in np.ravel(values))


def _origin(parent: Element, pose: Array) -> None:
    # Yaw first, then roll and pitch from what is left, which stays exact at a pitch of ±90°.
    yaw = np.arctan2(pose[1, 0], pose[0, 0])
    cos, sin = np.cos(yaw), np.sin(yaw)
    pitch = np.arctan2(-pose[2, 0], cos * pose[0, 0] + sin * pose[1, 0])
    roll = np.arctan2(sin * pose[0, 2] - cos * pose[1, 2], cos * pose[1, 1] - sin * pose[0, 1])
    SubElement(parent, "origin", xyz=text(pose[:3, 3]), rpy=text([roll, pitch, yaw]))


def _shape(parent: Element, shape: Shape) -> None:
    _origin(parent, shape.pose)
    sizes = dict(zip(("radius", "length"), map(text, shape.size), strict=False))
    attributes = {"size": text(shape.size)} if shape.kind == "box" else sizes
    SubElement(SubElement(parent, "geometry"), shape.kind, attributes)
