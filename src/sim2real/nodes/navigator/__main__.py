"""A process of its own, so that no search holds up a command. Its `cmd_vel` passes the brake."""

import contextlib
import sys
import time
from dataclasses import replace

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import PointCloud2

from sim2real.errors import Refusal
from sim2real.hardware.priority import CAMERA
from sim2real.nodes import cdr, messages, point_cloud, topics
from sim2real.nodes.navigator.goals import Goals
from sim2real.nodes.policy.operator_input import OLDEST_POSE
from sim2real.nodes.runtime import spin
from sim2real.nodes.stack_node import OK, WARN, StackNode, Status
from sim2real.policy.phase import Phase
from sim2real.policy.runner import Policy
from sim2real.policy.staleness import age_of
from sim2real.robot import rotations
from sim2real.robot.state import NANOSECONDS
from sim2real.robot.transforms import Transform
from sim2real.runtime.navigation.journey import Journey, Result

JITTER = 0.008  # s


class Navigator(StackNode):
    priority = CAMERA

    def __init__(self) -> None:
        super().__init__("navigator")
        self._goals, self._stamped = Goals(self.frames), self.setting("cmd_vel_stamped")
        self._journey: Journey | None = None
        self._policy = Policy.load(name) if (name := self.setting("policy", "")) else None
        self._new_journey(np.zeros(3))  # Its imports would make the first goal wait.
        self._estimate, self._obstacles = b"", np.zeros((0, 3))
        self._phase = self._overridden = self._cause = self._refused = ""
        self._stepped = self._stamp = 0
        self._cmd_vel = self.advertise(topics.cmd_vel(self._stamped), depth=1)
        self._progress = self.advertise(topics.NAVIGATION_STATUS)
        self.listen(topics.GOAL_POSE, self._on_goal, depth=1)
        self.listen(topics.OBSTACLES, self._on_obstacles, depth=1)
        self.listen(topics.DIAGNOSTICS, self._on_diagnostics)
        # The newest alone, so that a slow search is never followed by a queue of old states.
        self.listen(topics.ODOM, self._on_estimate, depth=1, raw=True)
        on_command = cdr.reading(cdr.JointReader(), self._on_command)
        self.listen(topics.POLICY_COMMAND, on_command, depth=1, raw=True)
        for topic in topics.tf(self.setting("global_tf")):
            own = replace(topic, foreign=not topic.latched)
            self.listen_fast(own, cdr.read_transforms, self._goals.take_transforms)
        self.serve("navigation/cancel", lambda: self._cancel("navigation/cancel was called"))

    def status(self) -> Status:
        values: dict[str, object] = {"refused": self._refused} if self._refused else {}
        values |= {"sha256": self._policy.sha256} if self._policy else {}
        if not (journey := self._journey):
            return Status(WARN if self._refused else OK, "idle", values)
        values |= {"distance": round(journey.distance, 2), "seconds": round(journey.seconds, 1)}
        values |= {"goal": journey.goal.round(3).tolist()}
        values |= {"cause": self._cause} if self._cause else {}
        level = WARN if self._refused or journey.result is Result.STUCK else OK
        return Status(level, journey.result.value, values)

    def mode_changed(self) -> None:
        self._phase = ""
        self._cancel("the safety monitor's mode changed")

    def _on_goal(self, message: PoseStamped) -> None:
        frame, pose = message.header.frame_id.removeprefix("/"), message.pose
        place = [*messages.vector_of(pose.position), *messages.quaternion_of(pose.orientation)]
        try:
            if self._phase != Phase.RUNNING or not self._estimate:
                raise Refusal("A goal was refused, as the policy does not run. Start it first.")
            if age_of(messages.stamp_of(message), time.time_ns(), self._stamp) > OLDEST_POSE:
                raise Refusal("An old goal was refused. Stamp it as it is sent, or leave that 0.")
            self._goals.accept(frame, place, self._base.pose)
        except Refusal as refusal:
            # Whoever sent it no longer wants the last one.
            self._refused = str(refusal)
            self.get_logger().warning(self._refused)
            self._cancel("the next goal was refused")
        else:
            self._refused = self._cause = ""
            self._journey = self._new_journey(self._goals.goal)
            self._step()
        self._tell()

    def _new_journey(self, goal: np.ndarray) -> Journey:
        return Journey(self.profile, self.limits.goal, goal, self._policy)

    def _on_command(self, command: cdr.Joints) -> None:
        self._phase, self._stamp = command.frame, command.stamp
        if self._phase != Phase.RUNNING:
            self._cancel("the policy stopped running")
        elif self._journey and self._is_due(self._journey.period):
            self._step()

    def _is_due(self, period: float) -> bool:
        """A stamp that jitters must not put a step off until the next command."""
        return abs(self._stamp - self._stepped) / NANOSECONDS > period - JITTER

    def _step(self) -> None:
        self._stepped = self._stamp
        if not (journey := self._journey) or journey.result is not Result.UNDER_WAY:
            return
        pose, journey.goal = np.array(self._base.pose), self._goals.goal
        if not np.isfinite(pose).all():
            self._cancel("the estimate is not finite")
            return
        base, now = rotations.pose(pose[:3], pose[3:]), self._stamp / NANOSECONDS
        self._send(journey.step(self._obstacles, base, now))

    def _cancel(self, cause: str) -> None:
        if self._journey and self._journey.result is Result.UNDER_WAY:
            self._journey.result, self._cause = Result.CANCELLED, cause
            self._send(np.zeros(3))

    def _send(self, velocity: np.ndarray) -> None:
        self._cmd_vel.publish(messages.encode_goal(velocity, 0 if self._stamped else None))
        self._tell()
        if (journey := self._journey) and journey.result is not Result.UNDER_WAY:
            why = self._cause or f"{journey.distance:.1f} m from the goal"
            self.get_logger().info(f"Navigation: {journey.result.value}, {why}.")

    def _tell(self) -> None:
        status = self.status()
        parts = status.level, "navigation", status.message, status.values
        self._progress.publish(messages.diagnosis(self._stamp, *parts))

    @property
    def _base(self) -> Transform:
        return cdr.read_pose(self._estimate)

    def _on_estimate(self, data: bytes) -> None:
        self._estimate = data

    def _on_obstacles(self, cloud: PointCloud2) -> None:
        with contextlib.suppress(Refusal):  # Only depth_input should publish here.
            points = point_cloud.decode(cloud)
            self._obstacles = points[np.isfinite(points).all(axis=1)]

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        """Once a person has taken over, the robot does not go on by itself when they let go."""
        for status in (each for each in message.status if each.name == "policy"):
            count = next((pair.value for pair in status.values if pair.key == "overridden"), "")
            if count != self._overridden and self._overridden:
                self._cancel("someone else is driving")
            self._overridden = count


def main() -> int:
    return spin(Navigator)


if __name__ == "__main__":
    sys.exit(main())
