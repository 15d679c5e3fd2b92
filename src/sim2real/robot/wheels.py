"""Wheels: the joints of the groups that brake. They have no stops, and no angle to keep."""

import math
from dataclasses import replace

import numpy as np

from sim2real.robot.description import Description, Joint
from sim2real.robot.groups import joint_groups, joints_that
from sim2real.robot.profile_schema import ProfileKeys
from sim2real.robot.state import Mask

PLACEHOLDER = 8 * math.pi  # rad between two stops, beyond which a URDF means that there are none
OFF_AXLE = 0.02  # of the radius


def named(keys: ProfileKeys) -> Mask:
    """(joints,)."""
    return np.isin(keys.joints, joints_that("brake", joint_groups(keys)))


def without_angles(keys: ProfileKeys, description: Description) -> tuple[ProfileKeys, Description]:
    """With no stop, pose or stiffness for a wheel, so that one figure may serve all joints."""
    wheels = named(keys)
    if not wheels.any():
        return keys, description
    for index, body in enumerate(description.bodies):
        if (joint := body.joint) and wheels[keys.joints.index(joint.name)]:
            _require_wheel(joint, index, keys, description)
            joint = replace(joint, lower=-math.inf, upper=math.inf, kind="continuous")
            description = description.with_body(index, replace(body, joint=joint))
    for name, fields in (("poses", ("stand", "rest")), ("standing", ("kp",)), ("limits", ("kp",))):
        section = getattr(keys, name)
        zeroed = {field: np.where(wheels, 0.0, getattr(section, field)) for field in fields}
        keys = keys.model_copy(update={name: section.model_copy(update=zeroed)})
    return keys, description


def _require_wheel(joint: Joint, body: int, keys: ProfileKeys, description: Description) -> None:
    start = f"'{joint.name}' is in a group that brakes, which is for wheels, but"
    if joint.slides or joint.upper - joint.lower < PLACEHOLDER:
        raise ValueError(
            f"{start} it {'slides' if joint.slides else 'has stops'}. "
            "Make it continuous in the URDF, or put it in a group that damps."
        )
    if any(other.parent == body for other in description.bodies):
        raise ValueError(f"{start} it carries another joint. Put it in a group that damps.")
    for foot in keys.feet.links:
        frame = description.frames[foot]
        off = float(np.linalg.norm(np.cross(joint.axis, frame.pose[:3, 3])))
        if frame.body == body and off > OFF_AXLE * keys.feet.radius:
            raise ValueError(
                f"{start} its foot '{foot}' is {off:.3g} m off the axle. "
                "In feet.links, name a link at the wheel's centre."
            )
