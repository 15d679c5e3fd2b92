"""How low an arm's links reach, and what their weight asks of its joints."""

from collections.abc import Callable, Sequence

import numpy as np

from sim2real.robot.description import Description
from sim2real.robot.hand import Chain
from sim2real.robot.state import GRAVITY, Array

_NUDGE = 1e-6  # rad


def with_slopes(function: Callable[[Array], Array], q: Array) -> tuple[Array, Array]:
    """A function's (..., n) values at (..., joints) positions, and its (..., joints, n) slopes."""
    joints = q.shape[-1]
    values = function(q[..., None, :] + _NUDGE * np.eye(joints + 1, joints, -1))
    return values[..., 0, :], (values[..., 1:, :] - values[..., :1, :]) / _NUDGE


class Outline:
    """The moving links of a robot on a level base. Joint positions are (..., joints)."""

    def __init__(self, description: Description, joints: Sequence[str]):
        bodies = description.bodies[1:]
        parents = {body.parent for body in bodies}
        ends = [body.name for index, body in enumerate(bodies, 1) if index not in parents]
        self._branches = [Chain(description, joints, name, np.eye(4)) for name in ends]
        # A height is the z row of a link's pose times a point. The rows come branch by branch.
        carriers = [joint.name for name in ends for joint in description.chain(name)]
        corners, self._weights = [], np.zeros((4 * len(carriers), 1))
        self.links: list[str] = []
        """The link of each corner."""
        for body in bodies:
            assert body.joint
            row = 4 * carriers.index(body.joint.name)
            inertia = body.inertia
            self._weights[row : row + 4, 0] = GRAVITY * inertia.mass * np.append(inertia.centre, 1)
            points = [point for shape in body.shapes for point in shape.corners]
            for point in points or [np.eye(4)[3]]:  # A link without shapes is known by its joint.
                corners.append(np.pad(point, (row, len(self._weights) - row - 4)))
                self.links.append(body.name)
        self._corners = np.transpose(corners)

    def heights(self, joint_positions: Array) -> Array:
        """(..., corners) m, of the box around each shape, in the base frame."""
        return self._z_rows(joint_positions) @ self._corners

    def load(self, joint_positions: Array) -> Array:
        """(..., joints) N·m with which the joints hold the links up."""
        return with_slopes(lambda q: self._z_rows(q) @ self._weights, joint_positions)[1][..., 0]

    def _z_rows(self, q: Array) -> Array:
        rows = [branch.link_poses(q)[..., 2, :] for branch in self._branches]
        return np.concatenate(rows, axis=-2).reshape(*q.shape[:-1], -1)
