"""A whole robot's inverse dynamics, in the frame and the layout of `leg_dynamics`."""

from dataclasses import dataclass

import numpy as np

from sim2real.adapt.identification.leg_dynamics import Motion, about_origin, cross, next_link
from sim2real.robot.description import Inertia
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array


@dataclass(frozen=True)
class Link:
    origin: Array  # (3, n) m
    turn: Array  # (3, 3, n)
    motion: Motion

    def wrench(self, inertia: Inertia) -> Array:
        """(6, n) force, and moment about the base's origin, that move such a body with it."""
        centre = inertia.centre @ self.turn
        own = self.motion.wrench(inertia.mass, centre, inertia.tensor, self.turn)
        return about_origin(own, self.origin + centre)


class WholeBody:
    """What a motion takes if something outside holds the base."""

    def __init__(self, profile: Profile, base: Motion, joints: Array):
        """`joints` is (3, joints, n): positions, velocities and accelerations."""
        bodies, samples = profile.description.bodies, joints.shape[2]
        self.links = [Link(np.zeros((3, 1)), np.eye(3)[..., None], base)]
        self._screws = np.zeros((len(profile.joints), 6, samples))
        places = [-1]
        for body in bodies[1:]:
            assert body.joint
            above, j = self.links[body.parent], profile.joints.index(body.joint.name)
            own = next_link(above.origin, above.turn, above.motion, body.joint, joints[:, j])
            self.links.append(link := Link(*own))
            axis = body.joint.axis @ link.turn
            self._screws[j] = np.concatenate([cross(link.origin, axis), axis])
            places.append(j)
        carried = [link.wrench(body.inertia) for link, body in zip(self.links, bodies, strict=True)]
        self.torques = np.zeros(joints.shape[1:])
        """(joints, n) N·m, without the joints' own losses."""
        for index in range(len(bodies) - 1, 0, -1):
            self.torques[places[index]] = np.sum(self._screws[places[index]] * carried[index], 0)
            carried[bodies[index].parent] = carried[bodies[index].parent] + carried[index]
        self.wrench = carried[0]
        """(6, n) that the outside gives."""

    def about_axes(self, wrench: Array) -> Array:
        """(joints, n) N·m: the moment of a (6, n) wrench about each joint."""
        return np.einsum("jin,in->jn", self._screws, wrench)
