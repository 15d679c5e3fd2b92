"""Uses only the public topics and services. Ground truth goes to the score, never to control."""

import json
import sys
import time
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from sim2real.errors import NotReady
from sim2real.evaluate.course import Scorer, find_course
from sim2real.files import write_atomically
from sim2real.nodes import cdr, messages, topics
from sim2real.nodes.autopilot.episodes import EPISODES, Episodes
from sim2real.nodes.autopilot.roll_call import RollCall
from sim2real.nodes.autopilot.status_line import StatusLine
from sim2real.nodes.exits import FAULTED
from sim2real.nodes.runtime import spin
from sim2real.nodes.stack_node import ERROR, StackNode
from sim2real.nodes.tabletop import Truth, TruthReader
from sim2real.policy.phase import Phase
from sim2real.robot.state import NANOSECONDS
from sim2real.safety.monitor import Mode
from sim2real.sim.terrain import Terrain

START_TIMEOUT = 75.0  # s of wall time for the graph to come up and take each call
REPLY_TIMEOUT = 130.0  # s, which outlasts the monitor's wait for a robot to let go of its motors
RETRY = 0.2  # s
MONITOR, COMMANDS = "safety_monitor", "commands"
SILENCE = 15.0  # s of wall time without the monitor, after which a course is given up
CAMERA_TIMEOUT = 10.0  # s. A camera that comes later has someone's hands on its plug.
SETTLE = 0.5  # s for which an arm stands before an episode, and is told its goal


class Autopilot(StackNode):
    def __init__(self) -> None:
        super().__init__("autopilot")
        name, kind = self.setting("course", ""), self.setting("tabletop", "")
        self._course = find_course(name) if name and not kind else None
        self._episodes: Episodes | None = None
        self._stamp = 0
        self._scorer = Scorer(self._course, self.profile.keys.fall_height) if self._course else None
        self._terrain = Terrain.parse(self.setting("terrain", "flat"))
        self._stamped = self.setting("cmd_vel_stamped")
        self._services_by_name = {
            name: self.create_client(Trigger, name)
            for name in ("safety/arm", "policy/stand", "policy/start")
        }
        self._phase = Phase.PASSIVE.value
        self._begin: int | None = None
        self._elapsed = 0.0
        self._nodes = RollCall(self.setting("peers", [MONITOR]), time.monotonic())
        self._commands = RollCall([COMMANDS], time.monotonic())
        self._recording_stopped = False
        self._completed = self._scored = self._sat = False
        self._faults: list[str] = []
        self._monitor: dict[str, str] = {}
        self._problem = ""
        self._line = StatusLine()
        self._script = self._fly(self.setting("arm", False))
        self.listen(topics.POLICY_COMMAND, self._on_command)
        self.listen(topics.DIAGNOSTICS, self._on_diagnostics)
        if self._course:
            self._cmd_vel = self.advertise(topics.cmd_vel(self._stamped))
            self.listen(topics.GROUND_TRUTH, self._on_truth, depth=2000)
        elif name:
            self._episodes = Episodes(EPISODES[name] if self.simulated else 1, kind)
            self._goal_pose = self.advertise(topics.GOAL_POSE)
            service = topics.NEXT_EPISODE_SERVICE
            self._services_by_name[service] = self.create_client(Trigger, service)
            hear = cdr.reading(TruthReader(), self._on_tabletop)
            self.listen(topics.TABLETOP, hear, depth=2000, raw=True)

    def housekeep(self) -> bool:
        for roll in (self._nodes, self._commands):
            roll.tick(time.monotonic())
        if not self.leaving:
            next(self._script, None)
        self._show()
        return super().housekeep()

    def close(self) -> None:
        self._line.close()
        scorer = self._scorer
        judged = scorer and self._scored and (self._completed or self._faults or scorer.fell)
        result: dict[str, Any] = {
            "score": round(scorer.score(), 4) if scorer and judged else None,
            "fell": scorer.fell if scorer and self._scored else None,
            "faults": self._faults,
            "completed": self._completed,
            "clamped_states": int(self._monitor.get("clamped_states", 0)),
            "armed_states": int(self._monitor.get("armed_states", 0)),
            "problem": self._problem or None,
        }
        if (episodes := self._episodes) and episodes.truth:
            decided = self._completed or self._faults
            result |= {"score": episodes.score() if decided else None, "fell": False}
            result["episodes"] = episodes.outcomes()
        if path := self.setting("result", ""):
            write_atomically(Path(path), json.dumps(result))
            return
        if result["fell"] or self._faults or self._problem:
            self.exit_status = FAULTED
        if self._course or self._episodes or self.exit_status:
            self.get_logger().info(json.dumps(result))

    def _fly(self, arm: bool) -> Iterator[None]:
        """Resumed 50 times a second. It arms once only, so a node that restarts stays disarmed."""
        calls = ("safety/arm", "policy/stand", "policy/start")[: 2 if self._episodes else 3]
        for service in calls if arm else ():
            if not (yield from self._call(service)):
                break
        else:
            if self._episodes:
                yield from self._work(self._episodes, arm)
            elif self._course:
                yield from self._walk(self._course.seconds)
            else:
                return
        self.leave()

    def _work(self, episodes: Episodes, start: bool) -> Iterator[None]:
        """Without `start`, the first episode waits for an operator."""
        while self.mode is not Mode.ARMED and not self._failed():
            yield
        for number in range(episodes.count):
            if number and not (yield from self._lay_table(episodes)):
                return
            if start or number:
                started = (yield from self._stand()) and (yield from self._call("policy/start"))
                if not started:
                    return
            if not (yield from self._until(lambda: self._begin is not None)):
                return
            yield from self._until(lambda: self._is_over(episodes) or self._phase != Phase.RUNNING)
            if not self._is_over(episodes):
                return
        self._completed = True

    def _is_over(self, episodes: Episodes) -> bool:
        return episodes.decided if episodes.judges else self._elapsed >= episodes.seconds

    def _stand(self) -> Generator[None, None, bool]:
        """Wait until the arm has come to rest in its standing pose."""
        if not (yield from self._until(lambda: self._phase == Phase.STANDING)):
            return False
        end = self._stamp + SETTLE * NANOSECONDS
        return (yield from self._until(lambda: self._stamp >= end))

    def _lay_table(self, episodes: Episodes) -> Generator[None, None, bool]:
        if not ((yield from self._call("policy/stand")) and (yield from self._stand())):
            return False
        self._begin = None
        episodes.expect()
        if not (yield from self._call(topics.NEXT_EPISODE_SERVICE)):
            return False
        return (yield from self._until(lambda: episodes.laid_anew))

    def _until(self, condition: Callable[[], bool]) -> Generator[None, None, bool]:
        """Returns False if the robot is no longer armed, or the monitor is gone, before then."""
        while not condition():
            if self.mode is not Mode.ARMED or self._monitor_lost():
                return False
            yield
        return True

    def _failed(self) -> bool:
        return bool(self._faults) or self._monitor_lost()

    def _monitor_lost(self) -> bool:
        lost = self._nodes.silence(MONITOR) > SILENCE
        if lost and not self._faults:
            self._faults.append("dead_man: the safety monitor has gone silent")
        return lost

    def _walk(self, seconds: float) -> Iterator[None]:
        while self._begin is None and not self._failed():
            yield
        yield from self._until(lambda: self._phase != Phase.RUNNING or self._elapsed >= seconds)
        self._completed = self._elapsed >= seconds

    def _call(self, service: str) -> Generator[None, None, bool]:
        """Keep calling until it succeeds. A fault or the timeout ends the attempt."""
        client, deadline = self._services_by_name[service], time.monotonic() + START_TIMEOUT
        reason = "it did not answer"
        while time.monotonic() < deadline and not self._failed():
            # A server that has not discovered this node yet would drop its reply.
            if self._nodes.awaited:
                reason = f"{' and '.join(self._nodes.awaited)} did not start"
            elif client.service_is_ready():
                reply, asked = client.call_async(Trigger.Request()), time.monotonic()
                while not (reply.done() or self._monitor_lost()):
                    if time.monotonic() > asked + REPLY_TIMEOUT:
                        break
                    yield
                if reply.done() and reply.result().success:
                    return True
                reason = reply.result().message if reply.done() else "it did not answer"
                # What a person must put right is not waited for: it would stand up in their hands.
                if service == "safety/arm" and not reason.startswith(NotReady.CODE):
                    break
                if "stale_image" in reason and "stale_state" not in reason and not self.simulated:
                    deadline = min(deadline, time.monotonic() + CAMERA_TIMEOUT)
            pause = time.monotonic() + RETRY
            while time.monotonic() < pause:
                yield
        if self._faults and service != "safety/arm":
            return False  # The fault is the outcome.
        self._problem = f"{service} failed: {reason}"
        if "stale_image" in reason:
            topic = self.resolve_topic_name(self.setting("image_topic"))
            self._problem += f" Start the camera's driver on {topic}, or set image_topic."
        return False

    def _on_command(self, message: JointState) -> None:
        self._phase, stamp = message.header.frame_id, messages.stamp_of(message)
        self._stamp = stamp
        self._commands.hear(COMMANDS)
        if self.leaving:
            return
        if self._episodes and self._episodes.truth:
            self._ask_for(self._episodes.truth)
        if self._phase != Phase.RUNNING:
            return
        if self._begin is None:
            self._begin = stamp
        self._elapsed = (stamp - self._begin) / NANOSECONDS
        if self._episodes:
            self._episodes.begin(self._begin)
        elif self._course:
            goal = self._course.goal(self._elapsed)
            self._cmd_vel.publish(messages.encode_goal(goal, stamp if self._stamped else None))

    def _ask_for(self, truth: Truth) -> None:
        """Where the cube is to go is the user's wish. Where it is, the policy is never told."""
        if truth.layout.goal is not None:
            goal = messages.stamped(PoseStamped, truth.stamp, self.base_frame)
            messages.set_vector(goal.pose.position, truth.layout.goal)
            self._goal_pose.publish(goal)

    def _on_tabletop(self, truth: Truth) -> None:
        assert self._episodes is not None
        if not self._faults:
            self._episodes.add(truth)

    def _on_truth(self, message: Odometry) -> None:
        if self._scorer is None or self._begin is None:
            return
        elapsed = (messages.stamp_of(message) - self._begin) / NANOSECONDS
        # Sitting down lowers the base, and is no fall.
        self._sat |= self._phase == Phase.SITTING_DOWN
        if 0 <= elapsed <= self._scorer.course.seconds and not self._sat:
            pose, twist = message.pose.pose, message.twist.twist
            orientation = messages.quaternion_of(pose.orientation)
            linear = messages.vector_of(twist.linear)
            height = self._terrain.clearance(pose.position.x, pose.position.y, pose.position.z)
            self._scorer.add(elapsed, height, orientation, linear, twist.angular.z)
            self._scored = True

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            self._completed |= (status.name, status.message) == ("excitation", "completed")
            self._nodes.hear(status.name)
            self._recording_stopped |= (status.name, status.level) == ("recorder", ERROR)
            if status.name == MONITOR:
                before = self._monitor.get("fault")
                self._monitor = {entry.key: entry.value for entry in status.values}
                if (fault := self._monitor.get("fault")) and fault != before:
                    self._faults.append(fault)

    def _show(self) -> None:
        """Nothing is told on the word of a node that has since gone silent."""
        silent = self._nodes.silent
        troubles = [f"{name} is silent" for name in silent]
        troubles += ["recording stopped"] * self._recording_stopped
        if MONITOR in silent:
            words, detail = [], "the backend makes the robot safe without it"
        elif self.mode is not Mode.FAULT and self._commands.awaited:
            words, detail = ["starting the nodes"], ", ".join(self._nodes.awaited)
        else:
            words = [self.mode.value if self.mode else "starting"]
            detail = self._monitor.get("fault") or self._monitor.get("hazards", "")
            if self.mode is not Mode.LOWERING and not (
                self._commands.silent or self._commands.awaited
            ):
                words.append(self._phase.replace("_", " "))
                if self._phase == Phase.RUNNING and self.mode is Mode.ARMED:
                    progress, detail = self._progress() or ([], detail)
                    words += progress
        self._line.show(", ".join(words + troubles), detail)

    def _progress(self) -> tuple[list[str], str] | None:
        if course := self._course:
            vx, vy, yaw = course.goal(self._elapsed)
            clamped = self._monitor.get("clamped_states", 0)
            detail = f"{self._elapsed:.0f} of {course.seconds:.0f} s, {clamped} clamps"
            return [f"goal {vx:+.1f} {vy:+.1f} m/s {yaw:+.1f} rad/s"], detail
        if episodes := self._episodes:
            number = max(1, len(episodes.judges))
            return [f"episode {number} of {episodes.count}"], f"{self._elapsed:.0f} s"
        return None


def main() -> int:
    return spin(Autopilot)


if __name__ == "__main__":
    sys.exit(main())
