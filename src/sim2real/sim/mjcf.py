"""A robot on flat ground as a MuJoCo model."""

from xml.etree.ElementTree import Element, SubElement, tostring

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from sim2real.robot.description import Shape
from sim2real.robot.profile import Profile
from sim2real.robot.state import GRAVITY, Array
from sim2real.robot.urdf_elements import text
from sim2real.sim.engine import require_solid_feet
from sim2real.sim.parameters import Parameters


def build_model(
    profile: Profile,
    parameters: Parameters,
    timestep: float,
    *,
    fixed_height: float | None = None,
    only_feet_collide: bool = False,
) -> mujoco.MjModel:
    """A model without actuators: torques go into `qfrc_applied`.

    Joints and bodies keep their URDF names, and each foot has a site and a touch sensor of its
    name. With `fixed_height` the base hangs there; otherwise its free joint comes first.
    """
    require_solid_feet(profile)
    root = Element("mujoco", model=profile.name)
    SubElement(root, "compiler", angle="radian", inertiafromgeom="false", balanceinertia="true")
    SubElement(root, "option", timestep=repr(timestep), gravity=f"0 0 {-GRAVITY}")
    SubElement(SubElement(root, "visual"), "global", bvactive="false")
    world = SubElement(root, "worldbody")
    # Priority makes the ground's friction the contact's, where MuJoCo would take the larger.
    ground = {"priority": "1", "friction": text(parameters.ground_friction), "contype": "0"}
    SubElement(world, "geom", ground, name="ground", type="plane", size="0 0 1")

    description = profile.description.loaded(float(parameters.payload), parameters.com_shift)
    elements: list[Element] = []
    for body in description.bodies:
        if body.joint is None:
            element = SubElement(world, "body", name=body.name, pos=f"0 0 {fixed_height or 0}")
            if fixed_height is None:
                SubElement(element, "freejoint")
        else:
            place = _place(body.joint.pose)
            element = SubElement(elements[body.parent], "body", place, name=body.name)
            j = profile.joints.index(body.joint.name)
            SubElement(
                element,
                "joint",
                name=body.joint.name,
                axis=text(body.joint.axis),
                range=text([profile.motors.lower[j], profile.motors.upper[j]]),
                armature=text(parameters.armature[j]),
                damping=text(parameters.damping[j]),
                frictionloss=text(parameters.dry_friction[j]),
            )
        elements.append(element)
        inertia = body.inertia.physical()
        tensor = inertia.tensor[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)]
        mass = {"mass": text(inertia.mass), "fullinertia": text(tensor)}
        SubElement(element, "inertial", mass, pos=text(inertia.centre))
        for shape in body.shapes:
            collides = shape.link in profile.feet or not only_feet_collide
            SubElement(element, "geom", _geom(shape), contype=str(int(collides)), conaffinity="0")

    sensors = SubElement(root, "sensor")
    for foot in profile.feet:
        frame = description.frames[foot]
        spans = (_span(shape, frame.pose[:3, 3]) for shape in description.shapes(foot))
        size = text(1.3 * max(spans) + 0.005)
        SubElement(
            elements[frame.body], "site", _place(frame.pose), name=foot, size=size, group="4"
        )
        SubElement(sensors, "touch", name=foot, site=foot)
    return mujoco.MjModel.from_xml_string(tostring(root, encoding="unicode"))


def _span(shape: Shape, centre: Array) -> float:
    """The radius of a ball about `centre` that holds the shape."""
    own = shape.size[0] if shape.kind == "sphere" else np.linalg.norm(shape.extents) / 2
    return float(own + np.linalg.norm(shape.pose[:3, 3] - centre))


def _place(pose: Array) -> dict[str, str]:
    quaternion = np.roll(Rotation.from_matrix(pose[:3, :3]).as_quat(), 1)
    return {"pos": text(pose[:3, 3]), "quat": text(quaternion)}


def _geom(shape: Shape) -> dict[str, str]:
    halves = {"box": 0.5, "cylinder": (1, 0.5), "sphere": 1}[shape.kind]
    return {"type": shape.kind, "size": text(np.array(shape.size) * halves), **_place(shape.pose)}
