"""Uses only the public topics and services. Ground truth goes to the score, never to control."""

import json
import sys
import time
from collections.abc import Callable, Generator, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from sim2real.errors import NotReady
from sim2real.evaluate.pilot import BaseTruth, Pilot, Route, TableTruth
from sim2real.evaluate.task import TASKS
from sim2real.files import write_atomically
from sim2real.nodes import cdr, messages, topics
from sim2real.nodes.autopilot.roll_call import RollCall
from sim2real.nodes.autopilot.status_line import StatusLine
from sim2real.nodes.camera import image_topics
from sim2real.nodes.exit_codes import FAULTED
from sim2real.nodes.runtime import spin
from sim2real.nodes.stack_node import ERROR, StackNode
from sim2real.nodes.tabletop import TruthReader
from sim2real.policy.contract import POSITION_KINDS, USUAL_TASKS
from sim2real.policy.phase import Phase
from sim2real.policy.step_rows import STEP_ROWS
from sim2real.policy.stored_contract import load_contract
from sim2real.robot.state import NANOSECONDS
from sim2real.runtime.gantry_sequence import GROUNDED
from sim2real.runtime.lifecycle import NOT_ARMED, NOT_STANDING
from sim2real.safety.monitor import Mode
from sim2real.sim.contact.fixture import Work
from sim2real.sim.terrain import Terrain
from sim2real.sim.worlds.loading import load_world

START_TIMEOUT = 75.0  # s of wall time for the graph to come up and take each call
REPLY_TIMEOUT = 130.0  # s, which outlasts the monitor's wait for a robot to let go of its motors
RETRY = 0.2  # s
LAST_WORD = 1.0  # s in which the monitor tells of a fault that is behind a refusal
MONITOR, COMMANDS = "safety_monitor", "commands"
SILENCE = 15.0  # s of wall time without the monitor, after which a course is given up
CAMERA_TIMEOUT = 10.0  # s. A camera that comes later has someone's hands on its plug.
FIRST_PICTURE = 2.0  # s that a browser takes to draw the scene


class Autopilot(StackNode):
    def __init__(self) -> None:
        super().__init__("autopilot")
        self._services_by_name = {
            name: self.create_client(Trigger, name)
            for name in ("safety/arm", "policy/stand", "policy/start")
        }
        self._pilot = self._pilot_of(course) if (course := self.setting("course", "")) else None
        self._phase, self._stamp, self._elapsed = Phase.PASSIVE.value, 0, -1.0
        self._nodes = RollCall(self.setting("peers", [MONITOR]), time.monotonic())
        self._commands = RollCall([COMMANDS], time.monotonic())
        self._recording_stopped = False
        self._completed = self._sat = False
        self._faults: list[str] = []
        self._monitor: dict[str, str] = {}
        self._problem = self._awaited = ""
        self._line = StatusLine()
        self._unwatched: bool = self.setting("awaits_viewer", False)
        self._script = self._fly(self.setting("arm", False), self.setting("start", False))
        self.listen(topics.POLICY_COMMAND, self._on_command)
        self.listen(topics.DIAGNOSTICS, self._on_diagnostics)

    def _pilot_of(self, course: str) -> Pilot:
        kind, terrain = self.setting("goal_kind", "velocity"), self.setting("terrain", "flat")
        task = TASKS.find(self.setting("task_name", "") or USUAL_TASKS[kind])
        world = load_world(self.setting("world", ""), self.setting("world_start", ""))
        ground, policy = world.over(Terrain.parse(terrain)), self.setting("policy", "")
        pilot = task.pilot(Route(course, kind, self.profile, ground, self.simulated, policy, world))
        if pilot.follows_steps:
            self.listen_fast(topics.POLICY_STEP, cdr.JointReader(), partial(self._on_step, pilot))
        self._stamped = self.setting("cmd_vel_stamped")
        self._is_position = pilot.gives_poses or kind in POSITION_KINDS
        self._goals = self.advertise(
            topics.GOAL_POSE if self._is_position else topics.cmd_vel(self._stamped)
        )
        if pilot.episodes > 1:
            service = topics.NEXT_EPISODE_SERVICE
            self._services_by_name[service] = self.create_client(Trigger, service)
        self.listen(topics.GROUND_TRUTH, partial(self._on_base, pilot), depth=2000)
        reader = TruthReader(load_contract(policy).workplace) if policy else TruthReader()
        hear = cdr.reading(reader, partial(self._on_table, pilot))
        self.listen(topics.TABLETOP, hear, depth=2000, raw=True)
        self.listen_fast(topics.WORK, cdr.JointReader(), partial(_on_work, pilot))
        return pilot

    def housekeep(self) -> bool:
        for roll in (self._nodes, self._commands):
            roll.tick(time.monotonic())
        if not self.leaving:
            next(self._script, None)
        self._show()
        return super().housekeep()

    def close(self) -> None:
        self._line.close()
        result: dict[str, Any] = {
            "score": None,
            "fell": None,
            "faults": self._faults,
            "completed": self._completed,
            "clamped_states": int(self._monitor.get("clamped_states", 0)),
            "armed_states": int(self._monitor.get("armed_states", 0)),
            "problem": self._problem or None,
        }
        if self._pilot:
            result |= self._pilot.result(self._completed or bool(self._faults))
        if path := self.setting("result", ""):
            write_atomically(Path(path), json.dumps(result))
            return
        if result["fell"] or self._faults or self._problem:
            self.exit_status = FAULTED
        if self._pilot or self.exit_status:
            self.get_logger().info(json.dumps(result))

    def _fly(self, arm: bool, start: bool) -> Iterator[None]:
        """Resumed 50 times a second. It arms once only, so a node that restarts stays disarmed."""
        if self._unwatched and not (yield from self._await_viewer()):
            return
        calls = ("safety/arm", "policy/stand", "policy/start")[: 2 + (start and not self._pilot)]
        for service in calls if arm else ():
            if not (yield from self._call(service)):
                break
        else:
            if not self._pilot:
                return
            yield from self._follow(self._pilot, start)
        self.leave()

    def _await_viewer(self) -> Generator[None, None, bool]:
        """Returns False if someone else arms the robot or stops it first: it is then theirs."""
        seen = time.monotonic()
        while self._unwatched or time.monotonic() < seen + FIRST_PICTURE:
            if self.mode not in (None, Mode.DISARMED):
                self._unwatched = False
                return False
            if self._unwatched:
                seen = time.monotonic()
            yield
        return True

    def _follow(self, pilot: Pilot, start: bool) -> Iterator[None]:
        """Without `start`, the first episode waits for an operator."""
        deadline = time.monotonic() + SILENCE
        while not (self._begun or (start and self.mode is Mode.ARMED) or self._failed()):
            if start and time.monotonic() > deadline:
                return  # It was stopped at once, and a later arming is not the autopilot's.
            yield
        for number in range(pilot.episodes):
            if number and not (yield from self._lay_out(pilot)):
                return
            if start or number:
                ready = not pilot.settle or (yield from self._stand(pilot))
                if not (ready and (yield from self._call("policy/start"))):
                    return
            if not (yield from self._until(lambda: self._begun)):
                return
            yield from self._until(
                lambda: pilot.is_over(self._elapsed) or self._phase != Phase.RUNNING
            )
            if pilot.ends_itself and self._phase == Phase.STOPPING:
                yield from self._until(lambda: self._phase != Phase.STOPPING)
            ended = pilot.ends_itself and self._phase == Phase.STANDING
            if not (ended or pilot.is_over(self._elapsed)):
                return
        self._completed = True

    @property
    def _begun(self) -> bool:
        return self._elapsed >= 0

    def _stand(self, pilot: Pilot) -> Generator[None, None, bool]:
        """Wait until the robot has come to rest in its standing pose."""
        if not (yield from self._until(lambda: self._phase == Phase.STANDING)):
            return False
        end = self._stamp + pilot.settle * NANOSECONDS
        return (yield from self._until(lambda: self._stamp >= end))

    def _lay_out(self, pilot: Pilot) -> Generator[None, None, bool]:
        if not ((yield from self._call("policy/stand")) and (yield from self._stand(pilot))):
            return False
        self._elapsed = -1.0
        pilot.expect()
        if not (yield from self._call(topics.NEXT_EPISODE_SERVICE)):
            return False
        return (yield from self._until(pilot.is_laid_out))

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

    def _call(self, service: str) -> Generator[None, None, bool]:
        """Keep calling until it succeeds. A fault or the timeout ends the attempt."""
        client, deadline = self._services_by_name[service], time.monotonic() + START_TIMEOUT
        reason, asking = "it did not answer", True
        while time.monotonic() < deadline and not self._failed():
            # A server that has not discovered this node yet would drop its reply.
            if self._nodes.awaited:
                reason = f"{' and '.join(self._nodes.awaited)} did not start"
            elif asking and client.service_is_ready():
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
                if service == "policy/start" and reason in (NOT_ARMED, NOT_STANDING, GROUNDED):
                    # It has sat or stopped, and a later stand is not the autopilot's.
                    deadline, asking = time.monotonic() + LAST_WORD, False
                unseen = any(f"stale_{what}" in reason for what in ("image", "scan", "pose"))
                if unseen and "stale_state" not in reason and not self.simulated:
                    deadline = min(deadline, time.monotonic() + CAMERA_TIMEOUT)
            pause = time.monotonic() + RETRY
            while time.monotonic() < pause:
                yield
        if self._faults and service != "safety/arm":
            return False  # The fault is the outcome.
        self._problem = f"{service} failed: {reason}"
        if "stale_image" in reason:
            wanted = image_topics(cameras := self.setting("cameras", [""]), self.setting)
            where = " and ".join(map(self.resolve_topic_name, wanted.values()))
            key = "image_topics" if any(cameras) else "image_topic"
            self._problem += f" Start the camera's driver on {where}, or set {key}."
        if "stale_pose" in reason:
            topic = self.resolve_topic_name(self.setting("pose_topic"))
            self._problem += f" Start the motion capture on {topic}, or set pose_topic."
        if "stale_scan" in reason:
            topic = self.resolve_topic_name(self.setting("scan_topic"))
            self._problem += f" The policy needs a mapper on {topic}: see docs/height-scan.md."
        return False

    def _on_command(self, message: JointState) -> None:
        if message.header.frame_id != self._phase:
            self._awaited = ""
        self._phase, stamp = message.header.frame_id, messages.stamp_of(message)
        self._stamp = stamp
        self._commands.hear(COMMANDS)
        # Sitting down lowers the base, and is no fall.
        self._sat |= self._begun and self._phase == Phase.SITTING_DOWN
        if self.leaving or not (pilot := self._pilot):
            return
        if running := self._phase == Phase.RUNNING:
            if not self._begun:
                pilot.begin(stamp)
            self._elapsed = pilot.elapsed(stamp)
        if (goal := pilot.goal(self._elapsed if running else -1.0)) is None:
            return
        if self._is_position:
            pose = messages.stamped(
                PoseStamped, stamp, self.frames.odom if pilot.in_room else self.frames.base
            )
            messages.set_vector(pose.pose.position, goal)
            self._goals.publish(pose)
        else:
            self._goals.publish(messages.encode_goal(goal, stamp if self._stamped else None))

    def _on_step(self, pilot: Pilot, step: cdr.Joints) -> None:
        if step.frame == Phase.RUNNING and self._begun:
            joints = len(self.profile.joints)
            goal = joints + STEP_ROWS.index("goal/0")
            pilot.see_step(step.position[:joints], step.position[goal : goal + 3])

    def _on_table(self, pilot: Pilot, truth: TableTruth) -> None:
        if not self._faults:
            pilot.see_table(truth)

    def _on_base(self, pilot: Pilot, message: Odometry) -> None:
        if not self._sat:
            pose, twist, vector = message.pose.pose, message.twist.twist, messages.vector_of
            place = vector(pose.position), messages.quaternion_of(pose.orientation)
            motion = vector(twist.linear), vector(twist.angular)
            pilot.see_base(BaseTruth(messages.stamp_of(message), *place, *motion))

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            self._completed |= (status.name, status.message) == ("excitation", "completed")
            self._nodes.hear(status.name)
            if self._pilot:
                self._pilot.see_node(status.name, status.message)
                self._pilot.see_values(status.name, {e.key: e.value for e in status.values})
            self._recording_stopped |= (status.name, status.level) == ("recorder", ERROR)
            if status.name == "view":
                self._unwatched &= not any(
                    e.key == "tabs" and e.value != "0" for e in status.values
                )
            if status.name == "policy":
                self._awaited = next((e.value for e in status.values if e.key == "awaits"), "")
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
        troubles += ["waiting for you to open the view"] * self._unwatched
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
                state, _, request = self._awaited.rpartition(". ")
                words[-1] += f". {request.rstrip('.')}" if request else ""
                detail = ". ".join(filter(None, [state, detail]))
                if self._pilot and self._phase == Phase.RUNNING and self.mode is Mode.ARMED:
                    progress, detail = self._pilot.progress(max(self._elapsed, 0.0))
                    words.append(progress)
                    detail += f", {self._monitor.get('clamped_states', 0)} clamps"
        self._line.show(", ".join(words + troubles), detail)


def _on_work(pilot: Pilot, message: cdr.Joints) -> None:
    if message.name == list(Work._fields):
        pilot.see_work(message.stamp, Work(*message.position.tolist()))


def main() -> int:
    return spin(Autopilot)


if __name__ == "__main__":
    sys.exit(main())
