"""A robot as a tree of rigid bodies, with fixed links merged. Every engine is built from this."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from sim2real.robot import rotations
from sim2real.robot.state import Array, level


@dataclass(frozen=True)
class Inertia:
    """Mass properties in a body's frame."""

    mass: float
    centre: Array  # (3,) m
    tensor: Array  # (3, 3) kg·m², about the centre

    @staticmethod
    def point(mass: float, centre: Array) -> "Inertia":
        return Inertia(mass, centre, np.zeros((3, 3)))

    def moved(self, pose: Array) -> "Inertia":
        """The same mass, seen from the frame in which its own has this (4, 4) pose."""
        turn = pose[:3, :3]
        return Inertia(self.mass, turn @ self.centre + pose[:3, 3], turn @ self.tensor @ turn.T)

    def physical(self) -> "Inertia":
        """Itself, unless no rigid body has this tensor: engines then refuse it or drop it."""
        moments, axes = np.linalg.eigh(self.tensor)
        if moments[0] > 0 and moments[0] + moments[1] > moments[2]:
            return self
        moments = np.maximum(moments, 1e-6 * self.mass)  # as of a ball some millimetres across
        moments[:2] += max(1.001 * moments[2] - moments[0] - moments[1], 0) / 2
        return replace(self, tensor=axes * moments @ axes.T)

    def __add__(self, other: "Inertia") -> "Inertia":
        mass = self.mass + other.mass
        if mass == 0:
            return self
        centre = (self.mass * self.centre + other.mass * other.centre) / mass
        tensor = self.tensor + other.tensor
        for part in (self, other):
            arm = part.centre - centre
            tensor = tensor + part.mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
        return Inertia(mass, centre, tensor)


@dataclass(frozen=True)
class Shape:
    """A collision primitive, which is also what gets drawn."""

    kind: str  # box, cylinder (along z) or sphere
    size: tuple[float, ...]  # full x, y, z; radius, length; radius
    pose: Array  # (4, 4) in the body's frame
    link: str  # the URDF link that it came from
    mesh: tuple[Array, np.ndarray] | None = None  # vertices and faces, of an object in that box

    @property
    def extents(self) -> Array:
        """(3,) m, of the box around it, along its own axes."""
        if self.kind == "box":
            return np.array(self.size)
        width = 2 * self.size[0]
        return np.array([width, width, self.size[1] if self.kind == "cylinder" else width])

    @property
    def corners(self) -> Array:
        """(8, 4) homogeneous, of that box, in the body's frame."""
        own = np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * self.extents
        return np.column_stack([own, np.ones(8)]) @ self.pose.T

    @property
    def volume(self) -> float:
        share = {"box": 1, "cylinder": np.pi / 4, "sphere": np.pi / 6}[self.kind]
        return float(share * self.extents.prod())

    def reach(self, direction: Array) -> float:
        """How far it extends along a (3,) unit vector, from the origin of the body's frame."""
        along = np.abs(direction @ self.pose[:3, :3]) * self.extents / 2
        if self.kind == "cylinder":
            along = np.array([np.hypot(along[0], along[1]), along[2]])
        half = self.size[0] if self.kind == "sphere" else along.sum()
        return float(direction @ self.pose[:3, 3] + half)

    def solid(self, mass: float) -> Inertia:
        """In the body's frame, if this mass fills it evenly."""
        divisors = {"box": 12, "cylinder": (16, 16, 12), "sphere": 20}[self.kind]
        spread = mass * self.extents**2 / np.array(divisors)
        return Inertia(mass, np.zeros(3), np.diag(spread.sum() - spread)).moved(self.pose)


@dataclass(frozen=True)
class Joint:
    """Limits that the URDF leaves out are infinite. Where others have rad, a slide has m."""

    name: str
    pose: Array  # (4, 4) of the child at position zero, in the parent body's frame
    axis: Array  # (3,) unit vector in the child's frame
    lower: float
    upper: float
    effort: float
    velocity: float
    kind: str = "revolute"  # or continuous, or prismatic
    leader: str = ""  # the joint that it follows, if it has no motor of its own
    ratio: float = 1.0  # Its position is the leader's times this, plus the offset.
    offset: float = 0.0

    @property
    def motor(self) -> str:
        """The joint that moves it."""
        return self.leader or self.name

    @property
    def slides(self) -> bool:
        return self.kind == "prismatic"

    def motion(self, position: float) -> Array:
        """The child's (4, 4) pose, in the frame that it has at zero."""
        if self.slides:
            return rotations.pose(self.axis * position, level())
        return rotations.pose(0, rotations.from_rotation_vector(self.axis * position))


@dataclass(frozen=True)
class Body:
    """A link, together with all that is fixed to it."""

    name: str
    parent: int  # index into Description.bodies; -1 for the base
    joint: Joint | None  # None for the base
    inertia: Inertia
    shapes: tuple[Shape, ...]


@dataclass(frozen=True)
class Frame:
    """Where a URDF link sits."""

    body: int
    pose: Array  # (4, 4) in that body's frame


@dataclass(frozen=True)
class Description:
    """A whole robot. The base is the first body, and parents come before their children."""

    name: str
    bodies: tuple[Body, ...]
    frames: dict[str, Frame]  # by URDF link name

    @property
    def mass(self) -> float:
        return sum(body.inertia.mass for body in self.bodies)

    @property
    def joints(self) -> dict[str, Joint]:
        """Those with a motor."""
        return {b.joint.name: b.joint for b in self.bodies if b.joint and not b.joint.leader}

    @property
    def followers(self) -> list[Joint]:
        return [body.joint for body in self.bodies if body.joint and body.joint.leader]

    def following(self, mimics: Mapping[str, tuple[str, float, float]]) -> "Description":
        """With each of these joints tied to a leader, by a ratio and an offset."""
        bodies = list(self.bodies)
        for index, body in enumerate(bodies):
            if body.joint and body.joint.name in mimics:
                leader, ratio, offset = mimics[body.joint.name]
                joint = replace(body.joint, leader=leader, ratio=ratio, offset=offset)
                bodies[index] = replace(body, joint=joint)
        return replace(self, bodies=tuple(bodies))

    def below(self, body: int) -> list[int]:
        """That body, and all that hang on it."""
        found = [body]
        for index, other in enumerate(self.bodies):
            if other.parent in found:
                found.append(index)
        return found

    def chain(self, link: str) -> list[Joint]:
        """The joints that carry a link, from the base outwards."""
        joints: list[Joint] = []
        body = self.bodies[self.frames[link].body]
        while body.joint:
            joints.insert(0, body.joint)
            body = self.bodies[body.parent]
        return joints

    def poses(self, angles: Mapping[str, float]) -> list[Array]:
        """Each body's (4, 4) pose in the base frame. A joint that is left out is at zero."""
        poses: list[Array] = []
        for body in self.bodies:
            pose = np.eye(4)
            if joint := body.joint:
                position = joint.ratio * angles.get(joint.motor, 0.0) + joint.offset
                pose = poses[body.parent] @ joint.pose @ joint.motion(position)
            poses.append(pose)
        return poses

    def with_body(self, index: int, body: Body) -> "Description":
        return replace(self, bodies=(*self.bodies[:index], body, *self.bodies[index + 1 :]))

    def shapes(self, link: str) -> list[Shape]:
        """A link's own shapes, in its body's frame."""
        return [shape for shape in self.bodies[self.frames[link].body].shapes if shape.link == link]

    def scaled(self, mass: float, inertia: float) -> "Description":
        """With each body denser by the factor `mass`, and its tensor times `inertia` on top."""
        owns = (body.inertia for body in self.bodies)
        scaled = (Inertia(mass * own.mass, own.centre, mass * inertia * own.tensor) for own in owns)
        bodies = (replace(body, inertia=new) for body, new in zip(self.bodies, scaled, strict=True))
        return replace(self, bodies=tuple(bodies))

    def lowest(self, angles: Mapping[str, float], orientation: Array) -> float:
        """How far the shapes reach below the base's origin, when the base is turned so."""
        down = -rotations.matrix(orientation)[2]
        return max(
            float(down @ pose[:3, 3]) + shape.reach(down @ pose[:3, :3])
            for body, pose in zip(self.bodies, self.poses(angles), strict=True)
            for shape in body.shapes
        )

    def loaded(self, payload: float, shift: Array, body: int = 0) -> "Description":
        """With a payload at that body's centre of mass, and that centre then shifted."""
        own = self.bodies[body].inertia
        inertia = Inertia(own.mass + payload, own.centre + shift, own.tensor)
        return self.with_body(body, replace(self.bodies[body], inertia=inertia))
