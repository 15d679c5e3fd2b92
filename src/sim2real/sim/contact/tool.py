"""A tool against its part, in a PyBullet world of their own. A stiff spring ties it to the hand."""

import math
from collections.abc import Iterator

import numpy as np

from sim2real.robot import rotations
from sim2real.robot.contact.part import TOOL_LENGTH, Part
from sim2real.robot.contact.spring import offset
from sim2real.robot.state import Array
from sim2real.sim.contact.fixture import Fixture, Screw
from sim2real.sim.pybullet_library import pybullet

SCALE = 100.0  # units to the metre. Bullet's tolerances are made for things of about one unit.
MARGIN = 0.001 / SCALE  # m that it adds around a hull
WEDGES = 16
BREAKING, USUAL_BREAKING = 0.001, 0.02
"""Share of a piece's size by which a contact may slide before Bullet forgets it. With the usual
one, a contact on the chamfer stays as a ledge in the bore. It is one value for the whole process.
"""
# The tool is as light as a step of 1 ms allows.
MASS, INERTIA, TURNING_GIVE, DAMPING = 0.1, 2e-3, 300.0, (30.0, 0.5)
_UNITS = np.repeat([SCALE, SCALE**2], 3)  # of a force and of a moment


def wedges(part: Part, height: float) -> Iterator[Array]:
    """(n, 3) corners of each convex piece of the part, whose mouth is at the origin."""
    half = math.pi / WEDGES
    wall, outer, top = part.radius + MARGIN, part.face / 2, -MARGIN
    section = [(wall, top - part.chamfer), (wall + part.chamfer, top), (outer, top)]
    section += [(outer, -height), (wall, -height)]
    for angle in 2 * half * np.arange(WEDGES):
        sides = np.exp(1j * (angle + np.array([-half, half]))) / math.cos(half)
        yield np.array([(r * side.real, r * side.imag, z) for r, z in section for side in sides])
    yield np.array(
        [(x, y, z) for x in (-wall, wall) for y in (-wall, wall) for z in (-part.bore, -height)]
    )


class Tool:
    """That world has the part's frame, and so goes down with a screw."""

    def __init__(self, fixture: Fixture, friction: float, hand: Array, timestep: float):
        """`hand` is its (4, 4) pose at the start, whose z axis points along the tool."""
        part, self._part, self._timestep = fixture.part, fixture.part, timestep
        roll, pitch = fixture.tilt
        self._frame = rotations.pose(fixture.place, rotations.from_rpy(roll, pitch, 0))
        self._back = np.linalg.inv(self._frame)
        self._stiffness = np.repeat([float(fixture.give), TURNING_GIVE], 3)
        self._damping = np.repeat(DAMPING, 3)
        self.screw = Screw(part.thread, fixture) if part.thread else None
        self._at = at = {"physicsClientId": pybullet.connect(pybullet.DIRECT)}
        pybullet.setTimeStep(timestep, **at)
        rigid = {"useMaximalCoordinates": True, **at}
        for corners in wedges(part, max(fixture.place[2], part.bore + 0.005)):
            hull = pybullet.createCollisionShape(
                pybullet.GEOM_MESH, vertices=(SCALE * corners).tolist(), **at
            )
            piece = pybullet.createMultiBody(0, hull, **rigid)
            pybullet.changeDynamics(piece, -1, lateralFriction=friction, **at)
        shape = pybullet.createCollisionShape(
            pybullet.GEOM_CYLINDER,
            radius=SCALE * part.diameter / 2,
            height=SCALE * TOOL_LENGTH,
            collisionFramePosition=(0, 0, -SCALE * TOOL_LENGTH / 2),
            **at,
        )
        self.pose = self._back @ hand
        """(4, 4) of its tip, in the part's frame."""
        place, turn = SCALE * self.pose[:3, 3], rotations.quaternion(self.pose[:3, :3])
        self._body = pybullet.createMultiBody(MASS, shape, -1, place, turn, **rigid)
        inertia = [INERTIA * SCALE**2] * 3
        still = {"linearDamping": 0, "angularDamping": 0, "lateralFriction": 1}
        pybullet.changeDynamics(
            self._body, -1, mass=MASS, localInertiaDiagonal=inertia, **still, **at
        )
        self._twist = np.zeros(6)

    @property
    def depth(self) -> float:
        """m of it that are in the hole. It is negative beside the hole, however low."""
        x, y, z = self.pose[:3, 3].tolist()
        return -z if math.hypot(x, y) < self._part.radius else -abs(z)

    def step(self, hand: Array, twist: Array) -> Array:
        """The wrench on a hand with that pose and twist, along the base's axes."""
        at, body, turn = self._at, self._body, self._frame[:3, :3]
        hand, twist = self._back @ hand, (twist.reshape(2, 3) @ turn).ravel()
        hand[2, 3] += self.screw.advance if self.screw else 0.0
        pull = self._stiffness * offset(hand, self.pose) + self._damping * (twist - self._twist)
        own, world = (pull * _UNITS).tolist(), pybullet.WORLD_FRAME
        pybullet.applyExternalForce(body, -1, own[:3], SCALE * self.pose[:3, 3], world, **at)
        pybullet.applyExternalTorque(body, -1, own[3:], world, **at)
        pybullet.setPhysicsEngineParameter(contactBreakingThreshold=BREAKING, **at)
        pybullet.stepSimulation(**at)
        pybullet.setPhysicsEngineParameter(contactBreakingThreshold=USUAL_BREAKING, **at)
        place, orientation = pybullet.getBasePositionAndOrientation(body, **at)
        self.pose = rotations.pose(np.divide(place, SCALE), np.array(orientation))
        linear, angular = pybullet.getBaseVelocity(body, **at)
        self._twist = np.array([*(speed / SCALE for speed in linear), *angular])
        if self.screw:  # It turns clockwise from above, and the hand the other way.
            lean = math.hypot(*self.pose[:2, 2].tolist())
            pull[5] -= self.screw.step(self.depth, -pull[2], lean, self._timestep)
        return np.asarray(-pull.reshape(2, 3) @ turn.T).ravel()

    def close(self) -> None:
        if self._at:
            pybullet.disconnect(**self._at)
        self._at = {}
