"""A Description as a URDF that needs no other file to be simulated."""

import math
from dataclasses import replace
from xml.etree.ElementTree import Comment, Element, SubElement, indent, tostring

import numpy as np

from sim2real.robot.description import Description, Joint
from sim2real.robot.drafting.names import unused
from sim2real.robot.drafting.visuals import Visuals
from sim2real.robot.urdf_elements import add_inertial, add_joint, add_shape, text


def clean_urdf(description: Description, visuals: Visuals) -> str:
    """Every link keeps its name and place. A fixed link's mass is in the link that carries it."""
    root = Element("robot", name=description.name)
    root.append(Comment(" Written by 'sim2real robot init'. Its profile lists what was changed. "))
    taken = {body.joint.name for body in description.bodies if body.joint}
    drawn = {description.frames[name].body for name in visuals.by_link}
    drawn -= {description.frames[name].body for name in visuals.incomplete}
    for name, frame in description.frames.items():
        body = description.bodies[frame.body]
        if name != body.name:
            taken.add(mount := unused(f"{name}_mount", taken))
            add_joint(root, mount, "fixed", body.name, name, frame.pose)
        elif body.joint:
            _add_moving(root, body.joint, description.bodies[body.parent].name, name)
        link = SubElement(root, "link", name=name)
        if name == body.name:
            add_inertial(link, body.inertia)
        link.extend(visuals.by_link.get(name, ()))
        for shape in description.shapes(name):
            for tag in ("collision",) if frame.body in drawn else ("visual", "collision"):
                add_shape(link, tag, replace(shape, pose=np.linalg.inv(frame.pose) @ shape.pose))
    indent(root)
    return f'<?xml version="1.0"?>\n{tostring(root, encoding="unicode")}\n'


def _add_moving(root: Element, joint: Joint, parent: str, child: str) -> None:
    stops = {"lower": joint.lower, "upper": joint.upper}
    limit = {key: text(value) for key, value in stops.items() if math.isfinite(value)}
    kind = joint.kind if limit or joint.slides else "continuous"
    element = add_joint(root, joint.name, kind, parent, child, joint.pose)
    SubElement(element, "axis", xyz=text(joint.axis))
    # URDF demands both, and 0 stands for one that is not known.
    for key, value in (("effort", joint.effort), ("velocity", joint.velocity)):
        limit[key] = text(value if math.isfinite(value) else 0)
    SubElement(element, "limit", limit)
    if joint.leader:
        tie = {"joint": joint.leader, "multiplier": text(joint.ratio), "offset": text(joint.offset)}
        SubElement(element, "mimic", tie)
