"""What the operator asks for, on `cmd_vel`, `goal_pose`, `joy` and `remote`."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import Joy
from std_srvs.srv import Trigger

from sim2real.errors import Refusal
from sim2real.nodes import messages, topics
from sim2real.nodes.cmd_vel import CmdVelMailbox
from sim2real.nodes.message_info import Letter, Mailbox
from sim2real.nodes.policy.track_input import TrackInput
from sim2real.nodes.stack_node import StackNode
from sim2real.policy.flight_goals import FlightGoals
from sim2real.policy.gamepad import SILENCE, Gamepad, Pad
from sim2real.policy.goal import GoalShaper, PositionGoal
from sim2real.policy.staleness import Waiting, age_of
from sim2real.robot.state import NANOSECONDS
from sim2real.runtime.sequence import Sequence

OLDEST_POSE = 2.0  # s, which leaves time to work a goal out from a camera's frame
SHOWN = 2.0  # s for which a passing problem stays in the diagnostics


class OperatorInput:
    """Call `poll` often, and before each step. Close it after use."""

    def __init__(self, node: StackNode, sequence: Sequence, start: Callable[[], None]):
        """`start` is what `policy/start` does."""
        self._node, self._sequence = node, sequence
        self.stamp = 0
        """The newest state's, in ns. Goals run out on that clock."""
        self._timeout: float = node.setting("goal_timeout")
        self._layout = Gamepad.load(node.setting("gamepad"))
        self._pads: dict[bytes, Pad] = {}
        self._actions: dict[str, Callable[[], object]] = {
            "stand": self._stand,
            "start": start,
            "sit": self._sit,
        }
        self._actions["next_policy"] = sequence.select_next
        self._arm = node.create_client(Trigger, "safety/arm")
        self._arming = self._stand_once_armed = False
        self._waiting = Waiting()
        self._pose_problem = ""
        self._problems: dict[str, tuple[str, float]] = {}
        self._joy = Mailbox(node, topics.JOY)
        self._cmd_vel: CmdVelMailbox | None = None
        if isinstance(sequence.goals, FlightGoals):
            TrackInput(node, sequence.goals, partial(self.complain, "track"))
        if isinstance(goals := sequence.goals, PositionGoal):
            node.listen(topics.GOAL_POSE, partial(self._on_goal_pose, goals), depth=1)
        else:
            self._cmd_vel = CmdVelMailbox(node, node.setting("cmd_vel_stamped"))
            node.listen(topics.REMOTE, self._on_remote, depth=1)

    @property
    def problem(self) -> str:
        """Why some input is not obeyed as it came, if any is not."""
        now = time.monotonic()
        passing = [text for text, seen in self._problems.values() if now - seen < SHOWN]
        return " ".join(filter(None, [self._pose_problem, *passing]))

    def poll(self) -> None:
        self._waiting.look(time.monotonic())
        for letter, age in self._fresh(self._joy, "joy", SILENCE):
            self._on_joy(letter, self._now - age)
        if self._cmd_vel and isinstance(goals := self._sequence.goals, GoalShaper):
            for letter, age in self._fresh(self._cmd_vel, "cmd_vel", self._timeout):
                goals.request(messages.decode_goal(letter.message), self._now - age, letter.sender)
            self.complain("dispute", goals.dispute(self._now))

    def mode_changed(self) -> None:
        """Call it once the sequence knows the mode."""
        wanted, self._stand_once_armed = self._stand_once_armed, False
        if wanted and self._sequence.armed:
            try:
                self._sequence.stand()
            except Refusal as refusal:
                self.complain("stand", str(refusal))

    def close(self) -> None:
        self._joy.close()
        if self._cmd_vel:
            self._cmd_vel.close()

    @property
    def _now(self) -> float:
        return self.stamp / NANOSECONDS

    def _age(self, message: Any) -> float:
        stamp = messages.stamp_of(message) if hasattr(message, "header") else 0
        return age_of(stamp, time.time_ns(), self.stamp)

    def _fresh(
        self, mailbox: Mailbox | CmdVelMailbox, name: str, oldest: float
    ) -> Iterator[tuple[Letter, float]]:
        for letter in mailbox.take():
            age = self._age(letter.message)
            if age > oldest:
                self.complain(name, _too_old(name, age))
            elif not self._node.simulated:  # A simulator waits with this node.
                age = max(age, self._waiting.of((time.time_ns() - letter.sent) / NANOSECONDS))
            if age <= oldest:
                yield letter, age

    def _on_goal_pose(self, goals: PositionGoal, message: PoseStamped) -> None:
        frames = self._node.frames
        frame, base = message.header.frame_id, frames.odom if goals.in_room else frames.base
        if (age := self._age(message)) > OLDEST_POSE:
            self._pose_problem = _too_old("goal_pose", age)
        elif frame.lstrip("/") in ("", base, base.removeprefix(self._node.frames.prefix)):
            goals.request(messages.vector_of(message.pose.position))
            self._pose_problem = goals.problem
        else:
            self._pose_problem = (
                f"A goal in the frame {frame!r:.60} was refused, and the last one stays. "
                f"Give it in '{base}'."
            )
        if self._pose_problem:
            self._node.get_logger().warning(self._pose_problem, throttle_duration_sec=1.0)

    def _on_remote(self, message: Joy) -> None:
        if (age := self._age(message)) <= SILENCE:
            left, forward, turn = (*message.axes, 0.0, 0.0, 0.0)[:3]
            self._sequence.goals.steer((forward, left, turn), self._now - age, "remote")

    def _on_joy(self, letter: Letter, now: float) -> None:
        joy, sender = letter.message, letter.sender
        if sender not in self._pads:
            self._pads[sender] = Pad(self._layout)
        intent = self._pads[sender].update(joy.axes, joy.buttons, letter.sent / NANOSECONDS)
        held = intent.sticks is not None
        self._sequence.goals.steer(intent.sticks or (0.0, 0.0, 0.0), now, sender, held)
        self.complain("gamepad", intent.problem)
        try:
            if intent.press:
                self._actions[intent.press]()
        except Refusal as refusal:
            self.complain("button", f"The gamepad's {intent.press}: {refusal}")

    def _stand(self) -> None:
        if self._sequence.armed:
            self._sequence.stand()
        elif not self._arm.service_is_ready():
            raise Refusal("The safety monitor does not answer.")
        elif not self._arming:
            self._arming = self._stand_once_armed = True
            self._arm.call_async(Trigger.Request()).add_done_callback(self._on_arm_reply)

    def _on_arm_reply(self, reply: Any) -> None:
        self._arming = False
        if not reply.result().success:
            self._stand_once_armed = False
            self.complain("button", f"The gamepad's stand: {reply.result().message}")

    def _sit(self) -> None:
        self._stand_once_armed = False
        self._sequence.sit()

    def complain(self, kind: str, text: str) -> None:
        """It is logged once, however long it lasts."""
        if text:
            now, before = time.monotonic(), self._problems.get(kind)
            if not before or now - before[1] > SHOWN:
                self._node.get_logger().warning(text)
            self._problems[kind] = text, now


def _too_old(topic: str, age: float) -> str:
    return (
        f"A message on {topic} was ignored: its stamp is {age:.1f} s from the present. "
        "Stamp it as it is sent, by a clock that agrees with this computer's, or leave it 0."
    )
