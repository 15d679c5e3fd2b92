"""PyBullet."""

import functools
import math
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ParamSpec, TypeVar
from xml.etree.ElementTree import Element, tostring

import numpy as np

from sim2real.errors import Refusal
from sim2real.robot import rotations
from sim2real.robot.state import Array
from sim2real.sim.engine import BaseState, Engine, Force, Scene, bodies_of, damping_ratio
from sim2real.sim.parameters import nominal
from sim2real.sim.pybullet_library import pybullet
from sim2real.sim.scene_urdf import (
    body_name,
    follower_name,
    joint_name,
    rotor_name,
    scene_urdf,
    sole_name,
    terrain_urdf,
)
from sim2real.sim.tabletop import Layout, TabletopState

P = ParamSpec("P")
R = TypeVar("R")

# Rigid, a light cube rattles its way out of the jaws. Anchors keep static friction from creeping.
_GRIP = {"contactStiffness": 1e4, "contactDamping": 30, "frictionAnchor": 1}

_GROUND, _SELF, _APART = 3, 64, 128  # groups; Bullet's own for fixed and loose bodies are 2 and 1


def _connected(method: Callable[P, R]) -> Callable[P, R]:
    """PyBullet's physics lives in its window, and ends with it."""

    @functools.wraps(method)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return method(*args, **kwargs)
        except pybullet.error as error:
            raise Refusal(
                f"PyBullet has stopped ({str(error).rstrip('.')}). If it had a window, keep that "
                "open and end a run with Ctrl-C."
            ) from error

    return guarded


def _surface(scene: Scene) -> dict[str, float]:
    """The ground is rigid up to the nominal contact time, and gives by what a longer one adds."""
    profile, own = scene.profile, scene.parameters
    surface = {"lateralFriction": float(own.ground_friction), "restitution": float(own.restitution)}
    if (give := float(own.contact_time**2 - nominal(profile).contact_time ** 2)) > 0:
        share = bodies_of(profile, own).mass / (len(profile.feet) or 1)
        damping = 2 * float(damping_ratio(own.restitution)) * share / math.sqrt(give)
        surface |= {"restitution": 0, "contactStiffness": share / give, "contactDamping": damping}
    return surface


class PyBulletEngine(Engine):
    name, armature_in_links = "pybullet", True

    def __init__(self, scene: Scene):
        profile, own = scene.profile, scene.parameters
        self.client = client = pybullet.connect(pybullet.GUI if scene.gui else pybullet.DIRECT)
        self._at = at = {"physicsClientId": client}
        self._open, self._terrain = True, scene.terrain
        self._gui, self._fixed_base, self._steps = scene.gui, scene.fixed_base, 0
        # Otherwise a cylinder is a prism of 32 sides, on which a wheel would bump along.
        self._round = pybullet.URDF_USE_IMPLICIT_CYLINDER * bool(profile.wheels.any())
        pybullet.setGravity(0, 0, -float(own.gravity), **at)
        pybullet.setTimeStep(scene.timestep, **at)
        plane = pybullet.createCollisionShape(pybullet.GEOM_PLANE, **at)
        grounds = [pybullet.createMultiBody(0, plane, **at)]
        if scene.terrain.shapes():
            grounds.append(self._load(terrain_urdf(scene), useFixedBase=True))
        for ground in grounds:
            pybullet.changeDynamics(ground, -1, **_surface(scene), **at)
        self.robot = robot = self._load(
            scene_urdf(scene, rotors=profile.fixed_base),
            basePosition=scene.position.tolist(),
            baseOrientation=scene.orientation.tolist(),
            useFixedBase=scene.fixed_base,
            flags=pybullet.URDF_USE_SELF_COLLISION * bool(profile.self_colliding),
        )
        links = range(pybullet.getNumJoints(robot, **at))
        infos = [pybullet.getJointInfo(robot, link, **at) for link in links]
        by_joint = {info[1].decode(): info[0] for info in infos}
        by_link = {info[12].decode(): info[0] for info in infos}
        self._joints = [by_joint[joint_name(j)] for j in range(len(profile.hinges))]
        self._feet = [by_link[sole_name(f)] for f in range(len(profile.feet))]
        bodies = range(1, len(profile.description.bodies))
        self._bodies = [-1, *(by_link[body_name(index)] for index in bodies)]
        self._forces: Sequence[Force] = ()
        if listed := [self._bodies[index] for index in profile.self_colliding]:
            for link in (-1, *links):  # Two collide if the group of either is in the other's mask.
                group, mask = (_SELF, _GROUND | _SELF) if link in listed else (_APART, _GROUND)
                pybullet.setCollisionFilterGroupMask(robot, link, group, mask, **at)
        # Bodies have drag by default. A call that sets it goes to the base, whatever link it names.
        pybullet.changeDynamics(robot, -1, linearDamping=0, angularDamping=0, **at)
        for link in (-1, *links):  # A contact has the product of both sides' values.
            pybullet.changeDynamics(robot, link, lateralFriction=1, restitution=1, **at)
        for joint, angle in zip(self._joints, scene.pose, strict=False):
            pybullet.resetJointState(robot, joint, angle, **at)
        # Each joint's built-in motor, told to stand still with little force, is dry friction.
        pybullet.setJointMotorControlArray(
            robot,
            self._joints,
            pybullet.VELOCITY_CONTROL,
            forces=own.dry_friction[: len(self._joints)].tolist(),
            **at,
        )
        if profile.fixed_base:
            self._add_gears(scene, by_joint)
            for ground in grounds:
                pybullet.setCollisionFilterPair(robot, ground, -1, -1, False, **at)
        if scene.layout:
            self._object = self._add_object(scene.layout)
        self._view = (0.7, 0.1) if profile.fixed_base else (1.3, 0.25)  # distance, height
        # PyBullet reports the base's principal inertial frame, not its link frame.
        centre, axes = pybullet.getDynamicsInfo(robot, -1, **at)[3:5]
        self._centre, self._from_axes = np.array(centre), np.array(axes) * (-1, -1, -1, 1)
        if scene.gui:
            pybullet.configureDebugVisualizer(pybullet.COV_ENABLE_GUI, 0, **at)

    def _add_gears(self, scene: Scene, by_joint: dict[str, int]) -> None:
        """From each joint to its flywheel, and from each follower to its leader."""
        profile, at = scene.profile, self._at
        for j in range(len(profile.joints)):
            self._gear(self._joints[j], by_joint[rotor_name(joint_name(j))])
        for index, body in enumerate(profile.description.bodies):
            if (joint := body.joint) and joint.leader:
                j, name = profile.joints.index(joint.leader), follower_name(index)
                pybullet.resetJointState(
                    self.robot, by_joint[name], joint.ratio * scene.pose[j], **at
                )
                self._gear(by_joint[name], by_joint[rotor_name(name)])
                self._gear(self._joints[j], by_joint[name], joint.ratio, erp=0.5)

    def _gear(self, leader: int, follower: int, ratio: float = 1.0, **tie: float) -> None:
        robot, at, origin = self.robot, self._at, (0, 0, 0)
        pybullet.setJointMotorControl2(robot, follower, pybullet.VELOCITY_CONTROL, force=0, **at)
        gear = pybullet.createConstraint(
            robot, leader, robot, follower, pybullet.JOINT_GEAR, (0, 0, 1), origin, origin, **at
        )
        pybullet.changeConstraint(gear, gearRatio=-1 / ratio, maxForce=1e6, **tie, **at)

    def _add_object(self, layout: Layout) -> int:
        at, shape, thing = self._at, layout.shape, layout.workplace.object
        kind = pybullet.GEOM_MESH if shape.mesh else getattr(pybullet, f"GEOM_{shape.kind.upper()}")
        size = {"radius": shape.size[0], "halfExtents": (shape.extents / 2).tolist()}
        solid, seen = size | {"height": shape.extents[2]}, size | {"length": shape.extents[2]}
        if shape.mesh:  # Without faces, it collides as its hull.
            solid = {"vertices": shape.mesh[0].tolist()}
            seen = solid | {"indices": shape.mesh[1].ravel().tolist()}
        body = pybullet.createMultiBody(
            thing.mass if layout.solid else 0,
            pybullet.createCollisionShape(kind, **solid, **at) if layout.solid else -1,
            pybullet.createVisualShape(kind, **seen, rgbaColor=(*thing.colour, 1), **at),
            layout.position.tolist(),
            layout.orientation.tolist(),
            **at,
        )
        grip = _GRIP | {"lateralFriction": layout.friction}
        pybullet.changeDynamics(
            body, -1, linearDamping=0, angularDamping=layout.spin_decay, **grip, **at
        )
        return int(body)

    def _load(self, urdf: Element, flags: int = 0, **placing: object) -> int:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "body.urdf"
            path.write_bytes(tostring(urdf))
            flags |= pybullet.URDF_USE_INERTIA_FROM_FILE | self._round
            return int(pybullet.loadURDF(str(path), flags=flags, **placing, **self._at))

    @_connected
    def step(self, torque: Array) -> None:
        pybullet.setJointMotorControlArray(
            self.robot, self._joints, pybullet.TORQUE_CONTROL, forces=torque.tolist(), **self._at
        )
        for force in self._forces:
            link, vector = self._bodies[force.body], force.vector.tolist()
            point = self._in_world(link, force.point).tolist()
            pybullet.applyExternalForce(
                self.robot, link, vector, point, pybullet.WORLD_FRAME, **self._at
            )
            if force.torque is not None:
                turning = force.torque.tolist()
                pybullet.applyExternalTorque(
                    self.robot, link, turning, pybullet.WORLD_FRAME, **self._at
                )
        pybullet.stepSimulation(**self._at)
        self._steps += 1
        if self._gui and self._steps % 16 == 1:
            x, y, _ = self.base().position
            distance, height = self._view
            aim = (x, y, height + float(self._terrain.height(x, y)))
            pybullet.resetDebugVisualizerCamera(distance, 40, -20, aim, **self._at)

    @_connected
    def set_timestep(self, seconds: float) -> bool:
        pybullet.setTimeStep(seconds, **self._at)
        return True

    def _in_world(self, link: int, point: Array) -> Array:
        if link < 0:
            base = self.base()
            return base.position + rotations.matrix(base.orientation) @ point
        state = pybullet.getLinkState(self.robot, link, computeForwardKinematics=True, **self._at)
        return np.array(state[4]) + rotations.matrix(np.array(state[5])) @ point

    @_connected
    def joints(self) -> tuple[Array, Array]:
        states = pybullet.getJointStates(self.robot, self._joints, **self._at)
        return np.array([s[0] for s in states]), np.array([s[1] for s in states])

    @_connected
    def base(self) -> BaseState:
        centre, axes = pybullet.getBasePositionAndOrientation(self.robot, **self._at)
        linear, angular = map(np.array, pybullet.getBaseVelocity(self.robot, **self._at))
        orientation = rotations.multiply(np.array(axes), self._from_axes)
        arm = rotations.matrix(orientation) @ self._centre
        return BaseState(centre - arm, orientation, linear - rotations.skew(angular) @ arm, angular)

    @_connected
    def foot_forces(self) -> Array:
        forces = dict.fromkeys(self._feet, 0.0)
        for contact in pybullet.getContactPoints(self.robot, **self._at):
            if contact[3] in forces:
                forces[contact[3]] += contact[9]
        return np.array([forces[link] for link in self._feet])

    @_connected
    def cube(self) -> TabletopState:
        position, orientation = pybullet.getBasePositionAndOrientation(self._object, **self._at)
        speed = math.hypot(*pybullet.getBaseVelocity(self._object, **self._at)[0])
        contacts = pybullet.getContactPoints(self._object, self.robot, **self._at)
        touched = any(contact[8] <= 0 or contact[9] > 0 for contact in contacts)
        return TabletopState(np.array(position), np.array(orientation), speed, touched)

    @_connected
    def push(self, velocity: Array) -> None:
        if self._fixed_base:
            return
        linear, angular = pybullet.getBaseVelocity(self.robot, **self._at)
        pybullet.resetBaseVelocity(self.robot, (velocity + linear).tolist(), angular, **self._at)

    def exert(self, forces: Sequence[Force]) -> None:
        self._forces = forces

    def close(self) -> None:
        # A second call must not end the engine that has been given this client's number since.
        if self._open and pybullet.isConnected(**self._at):
            pybullet.disconnect(**self._at)
        self._open = False
