"""Offers the policy node's services and commands, so the rest of the graph is as in any run."""

import sys
import time

from sim2real.nodes import cdr, messages, topics
from sim2real.nodes.exit_codes import REFUSED
from sim2real.nodes.runtime import spin
from sim2real.nodes.stack_node import ERROR, OK, StackNode, Status
from sim2real.policy.decimation import Cadence
from sim2real.policy.staleness import Backlog
from sim2real.runtime.excitation import excitation_for
from sim2real.safety.monitor import Mode


class ExcitationNode(StackNode):
    def __init__(self) -> None:
        super().__init__("excitation")
        self._excitation = excitation = excitation_for(self.profile, self.limits.power)
        self._cadence = Cadence(excitation.period, self.profile.state_period)
        self._backlog = Backlog(excitation.period)
        self._joints = messages.Rows(self.profile.joints)
        self._commands = messages.Commands(self.profile.joints)
        self._command = self.advertise(topics.POLICY_COMMAND)
        self.listen_fast(topics.JOINT_STATES, cdr.JointReader(), self._on_joints)
        self.serve("policy/stand", excitation.stand)
        self.serve("policy/start", excitation.start)
        self.serve("policy/sit", excitation.sit)

    def mode_changed(self) -> None:
        self._excitation.set_armed(self.mode is Mode.ARMED)

    def status(self) -> Status:
        own = self._excitation
        if own.problem:
            return Status(ERROR, own.problem)
        return Status(OK, "completed" if own.completed else own.phase.value)

    def housekeep(self) -> bool:
        if self._excitation.finished and not self.leaving:
            self.diagnose()
            self.leave()
        return super().housekeep()

    def close(self) -> None:
        if problem := self._excitation.problem:
            print(f"sim2real: {problem}", file=sys.stderr)
            self.exit_status = REFUSED

    def _on_joints(self, joints: cdr.Joints) -> None:
        behind = not self.simulated and self._backlog.holds(joints.stamp, time.monotonic())
        if behind or not self._cadence.due(joints.stamp):
            return
        try:
            state = [self._joints.column(joints, name) for name in ("position", "velocity")]
        except messages.Malformed:
            return  # The monitor has the same message, and faults on it.
        command, phase = self._excitation.step(*state), self._excitation.phase.value
        self._command.publish(self._commands.serialize(command, joints.stamp, phase))


def main() -> int:
    return spin(ExcitationNode, "control")


if __name__ == "__main__":
    sys.exit(main())
