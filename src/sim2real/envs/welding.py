"""Limbs that a policy only holds still, made rigid: a humanoid's arms are half its joints."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from sim2real.policy.contract import Contract
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array


class Welds:
    """A joint that carries the trunk, a foot or a driven joint keeps moving, as it gives."""

    def __init__(self, profile: Profile, contract: Contract, wanted: bool):
        description, driven = profile.description, contract.action.joints or contract.joints
        links = [b.name for b in description.bodies if b.joint and b.joint.name in driven]
        links += [*profile.feet, description.bodies[profile.trunk].name]
        carrying = [joint.name for link in links for joint in description.chain(link)]
        self._rigid = wanted & ~np.isin(profile.joints, carrying)
        self._profile, self._pose = profile, contract.default_pose
        self.moving = np.flatnonzero(~self._rigid) if self._rigid.any() else slice(None)
        """Picks the joints that the model has from all of them."""

    def add_to(self, spec: mujoco.MjSpec) -> None:
        for j in np.flatnonzero(self._rigid):
            name = self._profile.joints[j]
            own, joint = self._profile.description.joints[name], spec.joint(name)
            turn = Rotation.from_matrix((own.pose @ own.motion(self._pose[j]))[:3, :3])
            joint.parent.quat = np.roll(turn.as_quat(), 1)
            spec.delete(joint)
            spec.compiler.fusestatic = True

    def whole(self, positions: Array, velocities: Array) -> tuple[Array, Array]:
        """Those of all joints, given the (robots, moving) ones."""
        if isinstance(self.moving, slice):
            return positions, velocities
        shape = len(positions), len(self._pose)
        angles, speeds = np.empty(shape, order="F"), np.zeros(shape, order="F")
        angles[:] = self._pose
        angles[:, self.moving], speeds[:, self.moving] = positions, velocities
        return angles, speeds
