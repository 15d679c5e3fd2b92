"""Steps the stand-run-sit sequence once for a fixed number of states."""

import sys
from collections import deque
from typing import Any

import numpy as np
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState, Joy

from sim2real.evaluate.stack import sequence_for
from sim2real.nodes import messages, topics
from sim2real.nodes.runtime import spin
from sim2real.nodes.stack_node import OK, StackNode, Status
from sim2real.policy.runner import Policy
from sim2real.robot.state import NANOSECONDS, RobotState
from sim2real.safety.monitor import Mode

# policy/step has a row for each joint, and then these, whose value is in the position column.
STEP_ROWS = (
    *(f"orientation/{axis}" for axis in "xyzw"),
    *(f"{name}/{axis}" for name in ("angular_velocity", "linear_velocity") for axis in "xyz"),
    *(f"goal/{index}" for index in range(3)),
)


class PolicyNode(StackNode):
    def __init__(self) -> None:
        super().__init__("policy")
        policy = Policy.load(self.setting("policy", f"{self.profile.name}_walk"))
        limits = self.limits.tightened(goal=policy.contract.goal.limit)
        self._sequence = sequence_for(self.profile, policy, limits, self.setting("goal_timeout"))
        self._states_per_step = policy.contract.states_per_step(self.profile)
        self._joints = messages.Rows(self.profile.joints)
        self._commands = messages.Commands(self.profile.joints)
        self._step_rows = messages.Rows([*self.profile.joints, *STEP_ROWS])
        self._joint_states: deque[Any] = deque(maxlen=64)
        self._odometry: deque[Any] = deque(maxlen=64)
        self._states = 0
        self._now = 0.0
        self._command = self.advertise(topics.POLICY_COMMAND)
        self._step = self.advertise(topics.POLICY_STEP)
        self.listen(topics.JOINT_STATES, lambda message: self._pair(self._joint_states, message))
        self.listen(topics.ODOM, lambda message: self._pair(self._odometry, message))
        self.listen(topics.cmd_vel(self.setting("cmd_vel_stamped")), self._on_goal, depth=1)
        self.listen(topics.JOY, self._on_joy, depth=1)
        self.serve("policy/stand", self._sequence.stand)
        self.serve("policy/start", self._sequence.start)
        self.serve("policy/sit", self._sequence.sit)

    def mode_changed(self) -> None:
        self._sequence.set_armed(self.mode is Mode.ARMED)

    def status(self) -> Status:
        sequence = self._sequence
        values = {
            "policy": sequence.policy.source,
            "sha256": sequence.policy.sha256,
            "goal": sequence.goals.goal.round(2).tolist(),
            "clamps/goal": sequence.goals.capped,
        }
        return Status(OK, sequence.phase.value, values)

    def _on_goal(self, message: Any) -> None:
        self._sequence.goals.request(messages.decode_goal(message), self._now)

    def _on_joy(self, message: Joy) -> None:
        left, forward, turn = (*message.axes, 0.0, 0.0, 0.0)[:3]
        self._sequence.goals.steer((forward, left, turn), self._now)

    def _pair(self, queue: deque[Any], message: Any) -> None:
        """Joints and the estimate are used together only when they are of the same state."""
        stamp = messages.stamp_of(message)
        other = self._odometry if queue is self._joint_states else self._joint_states
        if all(waiting != stamp for waiting, _ in other):
            queue.append((stamp, message))
            return
        waiting = None
        while waiting != stamp:
            waiting, partner = other.popleft()
        queue.clear()
        joints, odometry = (message, partner) if other is self._odometry else (partner, message)
        self._now = stamp / NANOSECONDS
        if self._states % self._states_per_step == 0:
            self._act(stamp, joints, odometry)
        self._states += 1

    def _act(self, stamp: int, joints: JointState, odometry: Odometry) -> None:
        sequence, twist = self._sequence, odometry.twist.twist
        linear_velocity = messages.vector_of(twist.linear)
        try:
            state = RobotState(
                self._joints.column(joints, "position"),
                self._joints.column(joints, "velocity"),
                messages.quaternion_of(odometry.pose.pose.orientation),
                messages.vector_of(twist.angular),
                linear_velocity,
            )
        except messages.Malformed:
            return  # The monitor has the same message, and faults on it.
        command = sequence.step(state, self._now)
        phase = sequence.phase.value
        self._command.publish(self._commands.encode(command, stamp, phase))
        base = state.orientation, state.angular_velocity, linear_velocity, sequence.goals.goal
        position = np.concatenate([state.joint_positions, *base])
        velocity = np.concatenate([state.joint_velocities, np.zeros(len(STEP_ROWS))])
        self._step.publish(
            self._step_rows.message(stamp, phase, position=position, velocity=velocity)
        )


def main() -> int:
    return spin(PolicyNode)


if __name__ == "__main__":
    sys.exit(main())
