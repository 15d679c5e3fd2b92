"""A policy that moves a tool, as a sequence steps it: between an arm's joints and its axes."""

import numpy as np

from sim2real.policy.runner import Policy
from sim2real.robot import rotations
from sim2real.robot.contact.spring import least_motion, offset
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, RobotState
from sim2real.runtime.ordered import Inferring, Runner, Unfit


class HandRunner(Runner):
    """Axes are the (6,) `HAND_AXES`. Upright is how the hand is turned in the standing pose."""

    def __init__(self, policy: Policy, profile: Profile, inferring: Inferring):
        assert profile.hand
        self._policy, self._profile, self._hand = policy, profile, profile.hand
        self._target = profile.keys.poses.stand
        self.origin = self._hand.pose(self._target)
        """(4, 4) of the tool where its axes are zero."""
        self.bias: Array = np.zeros(6)
        """Of the wrench."""

    def axes(self, positions: Array) -> Array:
        return offset(self._hand.pose(positions), self.origin)

    def joints(self, axes: Array, near: Array) -> Array:
        """The positions nearest to `near`, which must be close, that put the tool there."""
        turn = rotations.from_rotation_vector(axes[3:])
        wanted = rotations.pose(self.origin[:3, 3] + axes[:3], turn)
        wanted[:3, :3] = wanted[:3, :3] @ self.origin[:3, :3]
        for _ in range(2):
            pose, jacobian = self._hand.motion(near)
            near = near + least_motion(jacobian) @ offset(wanted, pose)
        return near

    def seen(self, state: RobotState) -> RobotState:
        """As the policy has it."""
        if state.wrench is None:
            raise Unfit({"stale_wrench": "no wrench has reached the policy"})
        pose, jacobian = self._hand.motion(state.joint_positions)
        wrench = ((state.wrench - self.bias).reshape(2, 3) @ pose[:3, :3].T).ravel()
        return RobotState(
            offset(pose, self.origin), jacobian @ state.joint_velocities, wrench=wrench
        )

    def reset(self, held: Array | None = None) -> None:
        self._policy.reset()
        self._target = self._target if held is None else held

    def act(self, state: RobotState, goal: Array) -> Array:
        axes = self._policy.act(self.seen(state), goal).position
        if not np.isfinite(axes).all():
            raise Unfit({"non_finite_command": "the network gave NaN or infinity"})
        self._target, gains = self.joints(axes, self._target), self._profile.servo
        zeros, limit = 0 * self._target, self._profile.allowed.torque
        return np.array([self._target, zeros, zeros, gains.kp, gains.kd, limit])
