"""A robot and its ground as a MuJoCo model."""

import functools
from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from sim2real.robot.description import Joint, Shape
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.sim.engine import bodies_of, damping_ratio, gearing, require_solid_feet
from sim2real.sim.parameters import Parameters, nominal
from sim2real.sim.tabletop import Layout
from sim2real.sim.terrain import FLAT, Surface

OBJECT = "tabletop_object"
"""The name of a layout's body, geom and free joint."""

# MuJoCo's softness is for each unit of mass, so at the usual one jaws would sink into a light cube.
_GRIP = {"solref": (0.01, 1), "solimp": (0.99, 0.999, 0.001, 0.5, 2)}
DEEPEST, FIRM = 0.006, 0.0025  # of the standing height: how far feet may sink, and then do instead
_SELF = 2  # the contact bit of the links that collide with each other
NO_SLIP = 5  # iterations


def contact_reference(contact_time: ArrayLike, restitution: ArrayLike) -> Array:
    """(..., 2) `solref` of a ground with the stiffness 1 / contact_time², for each unit of mass.

    The arguments broadcast. Without restitution, it is (contact_time, 1).
    """
    ratio = damping_ratio(restitution)
    # MuJoCo's time constant is that of the decay, so it grows as the damping falls.
    return np.stack(np.broadcast_arrays(np.asarray(contact_time) / ratio, ratio), axis=-1)


def build_model(
    profile: Profile,
    parameters: Parameters,
    timestep: float,
    *,
    fixed_height: float | None = None,
    only_feet_collide: bool = False,
    terrain: Surface = FLAT,
    layout: Layout | None = None,
    edit: Callable[[mujoco.MjSpec], None] = lambda _: None,
) -> mujoco.MjModel:
    """A model without actuators: torques go into `qfrc_applied`.

    Joints and bodies keep their URDF names, and each foot has a site and a touch sensor of its
    name. With `fixed_height` the base hangs there; otherwise its free joint comes first, unless
    the profile fixes it. A layout's cube has the last free joint; its ball is a mocap body.
    `edit` may change the model before it is compiled.
    """
    require_solid_feet(profile)
    if profile.fixed_base and fixed_height is None:
        fixed_height = profile.base_height(profile.keys.poses.rest)
    spec = _spec(profile, parameters, fixed_height, only_feet_collide, terrain, layout)
    spec.option.timestep = timestep
    if profile.feet and (sinking := _sinking(profile)) > DEEPEST:
        spec.option.noslip_iterations = NO_SLIP
        stops = (joint.solimp_limit for joint in spec.joints)
        for impedance in (*(geom.solimp for geom in spec.worldbody.geoms), *stops):
            impedance[:2] = 1 - (1 - impedance[:2]) * FIRM / sinking
    edit(spec)
    model = spec.compile()
    if layout and layout.spin_decay:
        model.dof_damping[-3:] = layout.spin_decay * model.body(OBJECT).inertia
    return model


@functools.lru_cache(maxsize=8)
def _sinking(profile: Profile) -> float:
    """The share of its height by which the nominal robot would sink into MuJoCo's usual ground.

    That ground gives by millimetres, and more under a light foot, whatever the robot's size. And
    its friction is viscous, so that a foot creeps in proportion. Under a small robot the feet then
    skate away within seconds, and it tips.
    """
    own = nominal(profile)
    model = _spec(profile, own, None, True, FLAT, None).compile()
    share = profile.description.mass / len(profile.feet)
    mobility = model.body_invweight0[model.site_bodyid, 0].mean()
    impedance = model.geom("ground").solimp[1]
    depth = own.gravity * own.contact_time**2 * share * mobility * (1 - impedance) / impedance**2
    return float(depth) / abs(profile.base_height(profile.keys.poses.stand))


def _spec(
    profile: Profile,
    parameters: Parameters,
    fixed_height: float | None,
    only_feet_collide: bool,
    terrain: Surface,
    layout: Layout | None,
) -> mujoco.MjSpec:
    spec = mujoco.MjSpec()
    spec.modelname, spec.visual.global_.bvactive = profile.name, False
    spec.compiler.degree, spec.compiler.balanceinertia = False, True
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    spec.option.gravity = 0, 0, -parameters.gravity
    world = spec.worldbody
    # Priority makes the ground's friction and softness the contact's, where MuJoCo would mix.
    solref = contact_reference(parameters.contact_time, parameters.restitution)
    plane = {"name": "ground", "type": mujoco.mjtGeom.mjGEOM_PLANE, "size": (0, 0, 1)}
    for part in (plane, *map(geom_of, terrain.shapes())):
        geom = world.add_geom(priority=1, contype=0, solref=solref, **part)
        geom.friction[0] = parameters.ground_friction

    description = bodies_of(profile, parameters)
    links: list[mujoco.MjsBody] = []
    for index, body in enumerate(description.bodies):
        if body.joint is None:
            link = world.add_body(name=body_name(body.name), pos=(0, 0, fixed_height or 0))
            if fixed_height is None:
                link.add_freejoint()
        elif body.joint.leader:
            link = links[body.parent].add_body(name=body.name, **_place(body.joint.pose))
            _add_follower(spec, link, body.joint, profile)
        else:
            link = links[body.parent].add_body(name=body.name, **_place(body.joint.pose))
            j = profile.joints.index(body.joint.name)
            kinds, stops = mujoco.mjtJoint, (profile.motors.lower[j], profile.motors.upper[j])
            link.add_joint(
                name=body.joint.name,
                type=kinds.mjJNT_SLIDE if body.joint.slides else kinds.mjJNT_HINGE,
                axis=body.joint.axis,
                range=(0, 0) if profile.wheels[j] else stops,
                armature=parameters.armature[j],
                damping=parameters.damping[j],
                frictionloss=parameters.dry_friction[j],
            )
        links.append(link)
        inertia = body.inertia.physical()
        link.explicitinertial, link.mass, link.ipos = True, inertia.mass, inertia.centre
        link.fullinertia = inertia.tensor[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)]
        for shape in body.shapes:
            collides = shape.link in profile.feet or not only_feet_collide
            grip = _gripping(layout) if layout else {}
            own = _SELF * (index in profile.self_colliding and not only_feet_collide)
            own *= shape.link not in profile.feet
            link.add_geom(contype=collides | own, conaffinity=own, **geom_of(shape), **grip)
    if layout:
        layout.require_fit(profile)
        _add_object(spec, layout)

    for foot in profile.feet:
        frame = description.frames[foot]
        span = max(_span(shape, frame.pose[:3, 3]) for shape in description.shapes(foot))
        site = links[frame.body].add_site(name=foot, group=4, **_place(frame.pose))
        site.size[0] = 1.3 * span + 0.005
        touch = {"type": mujoco.mjtSensor.mjSENS_TOUCH, "objtype": mujoco.mjtObj.mjOBJ_SITE}
        spec.add_sensor(name=foot, objname=foot, **touch)
    return spec


def body_name(link: str) -> str:
    """MuJoCo keeps `world` for its own, and an arm's URDF often has a root link of that name."""
    return "the robot's world" if link == "world" else link


def _add_follower(
    spec: mujoco.MjSpec, link: mujoco.MjsBody, joint: Joint, profile: Profile
) -> None:
    kind = mujoco.mjtJoint.mjJNT_SLIDE if joint.slides else mujoco.mjtJoint.mjJNT_HINGE
    link.add_joint(name=joint.name, type=kind, axis=joint.axis, armature=gearing(profile, joint))
    tie = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=joint.name, name2=joint.leader)
    tie.data[:5], tie.solref, tie.solimp = (joint.offset, joint.ratio, 0, 0, 0), *_GRIP.values()


def place_followers(model: mujoco.MjModel, qpos: Array, robots: Any = ...) -> None:
    """Put the joints without a motor where their leaders have them, in (..., nq) positions."""
    for own, leader, data in zip(model.eq_obj1id, model.eq_obj2id, model.eq_data, strict=True):
        position = data[0] + data[1] * qpos[robots, model.jnt_qposadr[leader]]
        qpos[robots, model.jnt_qposadr[own]] = position


def _gripping(layout: Layout) -> dict[str, Any]:
    """For the object and the robot alike, since a contact has the larger of their frictions."""
    return _GRIP | {"friction": (layout.friction, 0.005, 0.0001)}


def _add_object(spec: mujoco.MjSpec, layout: Layout) -> None:
    thing, solid, turn = layout.workplace.object, layout.solid, np.roll(layout.orientation, 1)
    body = spec.worldbody.add_body(name=OBJECT, pos=layout.position, quat=turn, mocap=not solid)
    looks = object_geom(spec, layout.shape) | {"rgba": (*thing.colour, 1)}
    body.add_geom(name=OBJECT, contype=solid, conaffinity=solid, **looks, **_gripping(layout))
    if solid:
        body.explicitinertial, body.mass, body.ipos = True, thing.mass, (0, 0, 0)
        body.inertia = layout.shape.solid(thing.mass).tensor.diagonal()
        body.add_freejoint(name=OBJECT)


def object_geom(spec: mujoco.MjSpec, shape: Shape) -> dict[str, Any]:
    """The arguments of `add_geom` for the object, whose mesh this adds to the model."""
    if not shape.mesh:
        return geom_of(shape)
    (vertices, faces), hull = shape.mesh, mujoco.mjtMeshInertia.mjMESH_INERTIA_CONVEX
    spec.add_mesh(name=OBJECT, uservert=vertices.ravel(), userface=faces.ravel(), inertia=hull)
    return {"type": mujoco.mjtGeom.mjGEOM_MESH, "meshname": OBJECT}


def _span(shape: Shape, centre: Array) -> float:
    """The radius of a ball about `centre` that holds the shape."""
    own = shape.size[0] if shape.kind == "sphere" else np.linalg.norm(shape.extents) / 2
    return float(own + np.linalg.norm(shape.pose[:3, 3] - centre))


def _place(pose: Array) -> dict[str, Array]:
    return {"pos": pose[:3, 3], "quat": np.roll(Rotation.from_matrix(pose[:3, :3]).as_quat(), 1)}


def geom_of(shape: Shape) -> dict[str, Any]:
    """The arguments of `add_geom` for it."""
    size = np.array(shape.size) * {"box": 0.5, "cylinder": (1, 0.5), "sphere": 1}[shape.kind]
    kind = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}")
    return {"type": kind, "size": size, **_place(shape.pose)}
