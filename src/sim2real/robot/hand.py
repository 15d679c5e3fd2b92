"""Where an arm's hand and its camera are, and how the hand moves with the joints."""

from collections.abc import Sequence

import numpy as np

from sim2real.errors import Refusal
from sim2real.robot.description import Description
from sim2real.robot.kinematics import Linkage
from sim2real.robot.profile_schema import HandKeys
from sim2real.robot.state import Array, Mask


class Chain:
    """Forward kinematics of a frame that is fixed to a link, in the base frame.

    Joint positions are (..., joints), in the order of `joints`, and results share the leading axes.
    """

    def __init__(self, description: Description, joints: Sequence[str], link: str, mount: Array):
        """`mount` is the frame's (4, 4) pose in the link."""
        chain = description.chain(link)
        self.joints = np.array([joints.index(joint.motor) for joint in chain], dtype=np.intp)
        """The joints that carry the link, from the base outwards."""
        self._linkage = Linkage(chain, (len(chain),))
        self._ratios, self._offsets = np.reshape([(j.ratio, j.offset) for j in chain], (-1, 2)).T
        self._tip = description.frames[link].pose @ mount

    def pose(self, joint_positions: Array) -> Array:
        """(..., 4, 4)."""
        if not self.joints.size:
            return np.tile(self._tip, (*joint_positions.shape[:-1], 1, 1))
        return self.link_poses(joint_positions)[..., -1, :, :] @ self._tip

    def position(self, joint_positions: Array) -> Array:
        """(..., 3) m."""
        return self.pose(joint_positions)[..., :3, 3]

    def link_poses(self, joint_positions: Array) -> Array:
        """(..., depth, 4, 4), of the link that each of `joints` moves."""
        return self._linkage.poses(joint_positions[..., self.joints] * self._ratios + self._offsets)


class Hand(Chain):
    """The point between the jaws."""

    def __init__(
        self,
        description: Description,
        joints: Sequence[str],
        keys: HandKeys,
        grips: Mask,
        sweep: float = 0.0,
    ):
        """`sweep` is the share of any link's way that counts as the hand's."""
        super().__init__(description, joints, keys.link, keys.pose)
        self.speed, self.table, self.opening = keys.speed, keys.table, keys.opening
        self.low, self.high = np.transpose(keys.workspace)
        """(3,) m: the corners of its workspace."""
        self._sweep = sweep
        self._grips = np.flatnonzero(grips).tolist()

    @property
    def gripper(self) -> int:
        """The joint that opens the jaws, for a task that needs exactly one."""
        if len(self._grips) != 1:
            raise Refusal(
                f"This task needs an arm with one joint that grips, not {len(self._grips)}. "
                "Choose another robot, correct its profile's groups, or let one finger <mimic> the "
                "other in the URDF and leave it out of 'joints'."
            )
        return int(self._grips[0])

    def travel(self, path: Array) -> Array:
        """(n - 1,) m between (n, joints) positions, as its speed limit counts them."""
        own = np.linalg.norm(np.diff(self.position(path), axis=0), axis=-1)
        if not self._sweep:
            return np.asarray(own)
        links = np.linalg.norm(np.diff(self.link_poses(path)[..., :3, 3], axis=0), axis=-1)
        return np.asarray(np.maximum(own, self._sweep * links.max(axis=-1)))

    def jacobian(self, joint_positions: Array) -> Array:
        """(..., 3, joints) m/rad. A joint that does not carry the hand has a column of zeros."""
        poses = self.link_poses(joint_positions)
        columns, _ = self._linkage.slopes(poses, poses[..., -1, :3, :] @ self._tip[:, 3])
        jacobian = np.zeros((*joint_positions.shape[:-1], 3, joint_positions.shape[-1]))
        jacobian[..., self.joints] = columns.swapaxes(-1, -2)
        return jacobian

    def motion(self, joint_positions: Array) -> tuple[Array, Array]:
        """Its (4, 4) pose, and the (6, joints) Jacobian of its point and its turn, for one arm."""
        poses = self.link_poses(joint_positions)
        pose, jacobian = poses[-1] @ self._tip, np.zeros((len(joint_positions), 6))
        jacobian[self.joints, :3], jacobian[self.joints, 3:] = self._linkage.slopes(
            poses, pose[:3, 3]
        )
        return pose, jacobian.T
