"""Steps the stand-run-sit sequence once each policy period, by the states' stamps."""

import contextlib
import sys
import time
from collections import deque
from dataclasses import replace
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String

from sim2real.errors import Refusal
from sim2real.nodes import cdr, messages, point_cloud, topics
from sim2real.nodes.camera import FrameReport
from sim2real.nodes.policy.loading import load_policies
from sim2real.nodes.policy.operator_input import OperatorInput
from sim2real.nodes.policy.sight import Sight
from sim2real.nodes.runtime import spin
from sim2real.nodes.stack_node import ERROR, OK, WARN, StackNode, Status
from sim2real.policy.decimation import Cadence
from sim2real.policy.exploration import Exploration
from sim2real.policy.goal import GoalShaper
from sim2real.policy.height_map import HeightMap
from sim2real.policy.phase import Phase
from sim2real.policy.runner import Policy
from sim2real.policy.staleness import Backlog
from sim2real.robot import rotations
from sim2real.robot.contact.wrench import MeanWrench
from sim2real.robot.state import NANOSECONDS, RobotState
from sim2real.runtime.assembling_sequence import AssemblingSequence
from sim2real.runtime.attempt import Verdict
from sim2real.runtime.inference import DelayedInference, Inference
from sim2real.runtime.inference_process import InferenceProcess
from sim2real.runtime.scanning import Scanning
from sim2real.runtime.switching import begin_with_task, grid_of
from sim2real.runtime.wiring import (
    brake_on,
    depth_hazards,
    follow_mode,
    sequence_for,
    step_columns,
    step_rows,
)
from sim2real.safety.braking import Brake


class PolicyNode(StackNode):
    def __init__(self) -> None:
        super().__init__("policy")
        policy, *others = policies = load_policies(self.setting("policy", [""]), self.profile)
        if task := self.setting("task", ""):
            begin_with_task(policies, task)
        recovery = Policy.load(name) if (name := self.setting("recovery", "")) else None
        timeout = self.setting("goal_timeout")
        self._processes = contextlib.ExitStack()
        self._sequence = sequence_for(
            self.profile, policy, self.limits, timeout, recovery, None, others, self._inference
        )
        self._cadence = Cadence(policy.period, self.profile.state_period)
        self._joints = messages.Rows(self.profile.joints)
        self._commands = messages.Commands(self.profile.joints, len(policies))
        if bound := self.setting("exploration", 0.0):
            noises = [Exploration(bound, len(each.joint_names), each.period) for each in policies]
            self._sequence.explore = lambda: noises[self._sequence.active]()
        self._sight = Sight(self, policy) if policy.contract.all_cameras else None
        self._scanning = None
        if grid := grid_of(policies):
            self._scanning = scanning = Scanning(self.profile, grid, self._sequence)
            self.listen(topics.POLICY_MAP, partial(_on_map, scanning), 1)
            self.listen(topics.SCAN_STATUS, partial(_on_status, scanning), 1)
        self._brake = None
        if self.setting("depth", False):
            self._brake = brake = brake_on(self._sequence, self.profile)
            self.listen(topics.OBSTACLES, partial(_on_obstacles, brake), 1)
            self.listen(topics.DEPTH_STATUS, partial(_on_status, brake), 1)
        self._step_rows = messages.Rows(step_rows(self._sequence, self.profile.joints))
        self._joint_states: deque[Any] = deque(maxlen=64)
        self._odometry: deque[Any] = deque(maxlen=64)
        self._backlog = Backlog(policy.period)
        self._command = self.advertise(topics.POLICY_COMMAND)
        self._step = self.advertise(topics.POLICY_STEP)
        self._hazards = self.advertise(topics.POLICY_HAZARDS)
        self._reported: dict[str, str] | None = None  # A predecessor's last report still stands.
        self._choice = 0, 0  # the selected and the active policy, as last told
        on_joints = partial(self._pair, self._joint_states)
        self.listen_fast(topics.JOINT_STATES, cdr.JointReader(), on_joints)
        self.listen_fast(topics.ODOM, cdr.read_odometry, partial(self._pair, self._odometry))
        self._felt, self._verdict = MeanWrench(), Verdict("")
        if policy.contract.part:
            self._verdicts = self.advertise(topics.ASSEMBLY_STATUS)
            self.listen_fast(topics.WRENCH, cdr.read_wrench, lambda s: self._felt.take(s.wrench))
        self._operator = OperatorInput(self, self._sequence, self._start)
        self.listen(topics.POLICY_TASK, self._on_task)
        self.listen(topics.POLICY_SELECT, self._on_select)
        self.serve("policy/next_policy", self._sequence.select_next)
        self.serve("policy/next_task", self._next_task)
        self.serve("policy/stand", self._sequence.stand)
        self.serve("policy/start", self._start)
        self.serve("policy/sit", self._sequence.sit)

    def mode_changed(self) -> None:
        follow_mode(self._sequence, self.mode)
        self._operator.mode_changed()
        self._report_hazards()

    def housekeep(self) -> bool:
        self._operator.poll()
        sequence = self._sequence
        if (choice := (sequence.selected, sequence.active)) != self._choice:
            if sequence.active != self._choice[1]:
                self.get_logger().info(f"The policy is now {sequence.names[sequence.active]}.")
            self._choice = choice
            self.diagnose()
        if isinstance(sequence, AssemblingSequence) and sequence.verdict != self._verdict:
            self._tell(sequence.verdict)
        return super().housekeep()

    def close(self) -> None:
        self._operator.close()
        self._processes.close()

    def status(self) -> Status:
        sequence = self._sequence
        values: dict[str, Any] = {
            "policy": sequence.policy.source,
            "sha256": sequence.policy.sha256,
            "policies": ", ".join(sequence.names),
            "selected": sequence.names[sequence.selected],
            "active": sequence.names[sequence.active],
            "goal": sequence.goals.goal.round(3).tolist(),
            "clamps/goal": sequence.goals.capped,
        }
        if isinstance(sequence.goals, GoalShaper):
            values["overridden"] = sequence.goals.overridden
        if (selected := self._selected).tasks:
            values |= {"task": selected.task, "tasks": ", ".join(selected.tasks)}
        if recovery := sequence.recovery:
            values |= {"recovery": recovery.source, "recovery_sha256": recovery.sha256}
        if player := sequence.player:
            latency = round(player.latency * sequence.period * 1000)
            values |= {"chunks": player.chunks, "inference_ms": latency, "held_steps": player.held}
        if self._verdict.state:
            values["attempt"] = self._verdict.state
        if problem := self._operator.problem:
            values["goal_problem"] = problem
        if awaited := sequence.awaits:
            values["awaits"] = awaited
        level = ERROR if self._causes else WARN if problem else OK
        return Status(level, sequence.phase.value, values | self._causes)

    @property
    def _selected(self) -> Policy:
        """A task is for this one, though it may not have taken over yet."""
        return self._sequence.policies[self._sequence.selected]

    @property
    def _causes(self) -> dict[str, str]:
        unseen = self._scanning.hazards if self._scanning else {}
        return unseen | depth_hazards(self._brake, self._sequence) | self._sequence.hazards

    def _tell(self, verdict: Verdict) -> None:
        self._verdict, (state, cause) = verdict, verdict
        told = WARN if cause else OK, "assembly", state, {"cause": cause} if cause else {}
        self._verdicts.publish(messages.diagnosis(self._operator.stamp, *told))
        if cause:
            self.get_logger().warning(f"The attempt has failed: {cause}.")
        self.diagnose()

    def _inference(self, policy: Policy) -> Inference:
        if self.simulated:
            return DelayedInference(policy)
        return self._processes.enter_context(contextlib.closing(InferenceProcess(policy)))

    def _report_hazards(self) -> None:
        if (causes := self._causes) != self._reported:
            self._reported = causes
            self._hazards.publish(messages.encode_hazards(self._reported))

    def _start(self) -> None:
        if self._sight and not self._sight.ready and self._sequence.armed:
            raise Refusal("No frame has reached the policy yet. See camera_input's diagnostics.")
        self._sequence.start()

    def _on_select(self, message: String) -> None:
        try:
            self._sequence.select(message.data)
        except Refusal as refusal:
            self._operator.complain("select", f"policy/select: {refusal}")

    def _on_task(self, message: String) -> None:
        try:
            self._selected.select(message.data)
        except Refusal as refusal:
            self.get_logger().warning(str(refusal), throttle_duration_sec=1.0)

    def _next_task(self) -> str:
        policy = self._selected
        if not policy.tasks:
            raise Refusal(f"{policy.source} has no tasks to select.")
        task = policy.tasks[(policy.tasks.index(policy.task) + 1) % len(policy.tasks)]
        policy.select(task)
        return task

    def _pair(self, queue: deque[Any], message: Any) -> None:
        """Joints and the estimate are used together only when they are of the same state."""
        stamp = message.stamp
        other = self._odometry if queue is self._joint_states else self._joint_states
        if all(waiting != stamp for waiting, _ in other):
            queue.append((stamp, message))
            return
        waiting = None
        while waiting != stamp:
            waiting, partner = other.popleft()
        queue.clear()
        joints, odometry = (message, partner) if other is self._odometry else (partner, message)
        self._operator.stamp = stamp
        if not self.simulated and self._backlog.holds(stamp, time.monotonic()):
            return
        if self._sight:
            self._sight.take_state(stamp, partial(self._act, stamp, joints, odometry))
        elif self._cadence.due(stamp):
            self._act(stamp, joints, odometry)

    def _act(self, stamp: int, joints: cdr.Joints, odometry: cdr.Motion) -> None:
        sequence, sight = self._sequence, self._sight
        if sight and sequence.phase is Phase.RUNNING and sight.blind(stamp):
            return  # If the monitor still hears of frames, it faults on this silence instead.
        try:
            state = RobotState(
                self._joints.column(joints, "position"),
                self._joints.column(joints, "velocity"),
                odometry.orientation,
                odometry.angular_velocity,
                odometry.linear_velocity,
                images=dict(sight.images) if sight else {},
                position=odometry.position,
                wrench=self._felt.pop(),
            )
        except messages.Malformed:
            return  # The monitor has the same message, and faults on it.
        if scanning := self._scanning:
            pose = odometry.position, odometry.orientation
            state = replace(state, height_scan=scanning.step(stamp, *pose, state.joint_positions))
            self._report_hazards()
        if brake := self._brake:
            brake.place(rotations.pose(odometry.position, odometry.orientation), stamp)
            self._report_hazards()
            if brake.holding and sequence.phase is Phase.RUNNING:
                self._operator.complain("obstacle", "Something is in the way, or hides the floor.")
        self._operator.poll()
        command = sequence.step(state, stamp / NANOSECONDS)
        self._cadence.period = self._backlog.period = sequence.period
        if command is None:
            self._report_hazards()
            return
        phase = sequence.phase.value
        self._command.publish(self._commands.serialize(command, stamp, phase, sequence.active))
        self._step.publish(self._step_rows.serialize(stamp, phase, *step_columns(sequence, state)))


def _on_map(scanning: Scanning, cloud: PointCloud2) -> None:
    with contextlib.suppress(Refusal):  # Only scan_input should publish here.
        scanning.offer(HeightMap(messages.stamp_of(cloud), point_cloud.decode(cloud)))


def _on_obstacles(brake: Brake, cloud: PointCloud2) -> None:
    with contextlib.suppress(Refusal):  # Only depth_input should publish here.
        brake.see(point_cloud.decode(cloud), messages.stamp_of(cloud))


def _on_status(reader: Scanning | Brake, status: DiagnosticArray) -> None:
    if flaw := FrameReport.decode(status).flaw:
        reader.complain(flaw)


def main() -> int:
    return spin(PolicyNode, "frames")


if __name__ == "__main__":
    sys.exit(main())
