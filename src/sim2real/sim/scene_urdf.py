"""A scene's robot as a plain URDF, for engines that read one and know no armature.

Its names are made here, so that no engine's rules for names bear on a user's URDF.
"""

from collections.abc import Iterable
from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement, indent

import numpy as np

from sim2real.robot.description import Inertia, Shape
from sim2real.robot.state import Array
from sim2real.robot.urdf_elements import add_inertial, add_joint, add_shape, text
from sim2real.sim.engine import Scene, bodies_of, gearing

BASE = "body_0"
_SOLE = Inertia(1e-5, np.zeros(3), 1e-9 * np.eye(3))  # Engines drop a link without mass.
_LEFT_IN_LINK = 0.05  # of an armature: a link far lighter than its rotor slows a solver down
_COLOURS = {
    "base": "0.9 0.5 0.15 1",
    "leg": "0.72 0.75 0.8 1",
    "foot": "0.12 0.12 0.14 1",
    "ground": "0.55 0.6 0.65 1",
}


def body_name(index: int) -> str:
    """The link of the description's body with this index."""
    return f"body_{index}"


def joint_name(index: int) -> str:
    """For the profile's joint with this index."""
    return f"joint_{index}"


def sole_name(index: int) -> str:
    """The link that holds the shapes of the profile's foot with this index."""
    return f"sole_{index}"


def ankle_name(index: int) -> str:
    """The fixed joint that carries that link."""
    return f"ankle_{index}"


def follower_name(index: int) -> str:
    """The joint of the body with this index, if it follows another."""
    return f"follower_{index}"


def rotor_name(joint: str) -> str:
    """The joint of the flywheel that stands for that one's armature."""
    return f"rotor_of_{joint}"


def scene_urdf(scene: Scene, rotors: bool = False) -> Element:
    """One link for each body, with the payload, the joints' losses and their armature in it.

    Each foot's shapes sit on a link of their own, so that its contact force can be told apart.
    With `rotors`, most of each armature is instead a flywheel on the base, which must be fixed.
    The engine is to gear it to its joint, and so it weighs on no other.
    """
    profile, own = scene.profile, scene.parameters
    description = bodies_of(profile, own)
    root = Element("robot", name="robot")
    # A slide's armature is a mass without weight, which no link can have.
    in_links = own.armature * (_LEFT_IN_LINK if rotors else 1) * ~profile.slides
    for index, body in enumerate(description.bodies):
        name, inertia = body_name(index), body.inertia
        if body.joint and body.joint.leader:
            _add_follower(root, scene, index, rotors)
        elif body.joint:
            j = profile.joints.index(body.joint.name)
            # On one axis alone it would break the triangle inequality, and be thrown away.
            inertia = replace(inertia, tensor=inertia.tensor + in_links[j] * np.eye(3))
            kind = "continuous" if profile.wheels[j] else "revolute"
            kind, parent = "prismatic" if body.joint.slides else kind, body_name(body.parent)
            joint = add_joint(root, joint_name(j), kind, parent, name, body.joint.pose)
            SubElement(joint, "axis", xyz=text(body.joint.axis))
            # The motor model is what limits torque and speed.
            stops = {"lower": text(profile.motors.lower[j]), "upper": text(profile.motors.upper[j])}
            SubElement(
                joint, "limit", {} if profile.wheels[j] else stops, effort="1e6", velocity="1e3"
            )
            losses = {"damping": text(own.damping[j]), "friction": text(own.dry_friction[j])}
            SubElement(joint, "dynamics", losses)
        shapes = [shape for shape in body.shapes if shape.link not in profile.feet]
        _add_link(root, name, inertia.physical(), shapes, "leg" if body.joint else "base")
    for index, foot in enumerate(profile.feet):
        frame, sole = description.frames[foot], sole_name(index)
        add_joint(root, ankle_name(index), "fixed", body_name(frame.body), sole, frame.pose)
        back = np.linalg.inv(frame.pose)
        shapes = [replace(shape, pose=back @ shape.pose) for shape in description.shapes(foot)]
        _add_link(root, sole, _SOLE, shapes, "foot")
    if rotors:
        _add_rotors(root, scene, in_links)
    indent(root)  # PyBullet breaks a long line wherever its buffer ends.
    return root


def terrain_urdf(scene: Scene) -> Element:
    """The terrain's shapes, as one link without mass."""
    root = Element("robot", name="terrain")
    _add_link(root, "terrain", Inertia.point(0.0, np.zeros(3)), scene.terrain.shapes(), "ground")
    indent(root)
    return root


def _add_follower(root: Element, scene: Scene, index: int, geared: bool) -> None:
    """An engine without gears has it fixed where it starts."""
    profile, body = scene.profile, scene.profile.description.bodies[index]
    assert body.joint
    own, ends = body.joint, (body_name(body.parent), body_name(index))
    if not geared:
        start = own.ratio * scene.pose[profile.joints.index(own.leader)] + own.offset
        add_joint(root, follower_name(index), "fixed", *ends, own.pose @ own.motion(start))
        return
    # Without its offset, since a gear has none.
    kind, pose = "prismatic" if own.slides else "continuous", own.pose @ own.motion(own.offset)
    joint = add_joint(root, follower_name(index), kind, *ends, pose)
    SubElement(joint, "axis", xyz=text(own.axis))
    SubElement(
        joint,
        "limit",
        {"lower": "-10", "upper": "10"} if own.slides else {},
        effort="1e6",
        velocity="1e3",
    )
    _add_flywheel(root, follower_name(index), gearing(profile, own))


def _add_flywheel(root: Element, joint: str, moment: float) -> None:
    link = f"flywheel_of_{joint}"
    SubElement(
        add_joint(root, rotor_name(joint), "continuous", BASE, link, np.eye(4)), "axis", xyz="0 0 1"
    )
    _add_link(root, link, replace(_SOLE, tensor=moment * np.eye(3)), (), "base")


def _add_rotors(root: Element, scene: Scene, in_links: Array) -> None:
    profile, left = scene.profile, scene.parameters.armature.copy()
    for body in (b for b in profile.description.bodies if b.joint and not b.joint.leader):
        carrying = [profile.joints.index(j.name) for j in profile.description.chain(body.name)]
        left[carrying] -= in_links[carrying[-1]] * ~profile.slides[carrying]
    for j, moment in enumerate(np.maximum(left, 1e-9)):
        _add_flywheel(root, joint_name(j), moment)


def _add_link(
    root: Element, name: str, inertia: Inertia, shapes: Iterable[Shape], part: str
) -> None:
    link = SubElement(root, "link", name=name)
    add_inertial(link, inertia)
    for shape in shapes:
        add_shape(link, "collision", shape)
        material = SubElement(add_shape(link, "visual", shape), "material", name=part)
        SubElement(material, "color", rgba=_COLOURS[part])
