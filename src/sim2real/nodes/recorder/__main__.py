"""Writes every topic to a bag. It only listens: if it fails, control goes on."""

import errno
import functools
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from geometry_msgs.msg import TwistStamped
from rclpy.serialization import serialize_message

from sim2real.errors import Refusal
from sim2real.evaluate.provenance import open_bag
from sim2real.files import MEGABYTE
from sim2real.nodes import cdr, topics
from sim2real.nodes.camera import FrameListener, camera_topics, image_topics, policy_image
from sim2real.nodes.camera_input.timing import FrameAges
from sim2real.nodes.cmd_vel import CmdVelMailbox
from sim2real.nodes.exit_codes import CUT_SHORT
from sim2real.nodes.recorder.asked_frames import KEPT, AskedFrames
from sim2real.nodes.recorder.disk_space import DiskSpace
from sim2real.nodes.recorder.rate_limit import RateLimit
from sim2real.nodes.runtime import spin
from sim2real.nodes.settings import shipped_policy
from sim2real.nodes.stack_node import ERROR, LINGER, OK, WARN, StackNode, Status
from sim2real.policy.runner import Policy
from sim2real.runtime.switching import grid_of

FLUSH_PERIOD = 0.5  # s: no more than this is lost if the process is killed
BACKLOG = 2000  # messages of each topic that may wait for a slow disk
FRAME_BACKLOG = 2  # A real camera's frames are large, and must not keep the rest waiting.
HEAVY = 100_000  # bytes of a frame
LONGEST_LAG, RESPITE = 0.1, 2.0  # s behind, after which heavy frames are ignored for so long
DRAIN_TIMEOUT = 2.5  # s
SHIPPED = "shipped"
CORE = (topics.JOINT_STATES, topics.ODOM, topics.POLICY_COMMAND, topics.JOINT_COMMANDS)
LEFT_OUT = (
    topics.CAMERA_IMAGE,
    topics.CAMERA_INFO,
    topics.POLICY_IMAGE,
    topics.HEIGHT_MAP,
    topics.DEPTH_IMAGE,
)
"""Under these names."""


class Recorder(StackNode):
    in_control_loop = False
    priority = None

    def __init__(self) -> None:
        super().__init__("recorder")
        if (names := self.setting("policy", [SHIPPED])) == [SHIPPED]:  # Not every robot has one.
            names = [shipped_policy(self.profile)]
        policies = [Policy.load(name) for name in names if name]  # An excitation has none.
        folder = Path(self.setting("folder", "bag"))
        self._bag = open_bag(folder, self.profile, self.limits, *policies)
        self._space, self._began = DiskSpace(folder), time.monotonic()
        self._failure = ""
        self._discovered = time.monotonic()
        cameras = list(policies[0].contract.all_cameras) if policies else []
        self._core = [*CORE, *map(policy_image, cameras)]
        if grid_of(policies):
            self._core.append(topics.POLICY_MAP)
        for topic in (*topics.fixed_topics(), *topics.tf(self.setting("global_tf"))):
            if topic not in LEFT_OUT:
                self.listen(topic, self._writer(topic), depth=BACKLOG, raw=True)
        for name in cameras:
            self._record_seen(name, chunks=policies[0].contract.chunk is not None)
        self._record_cameras(cameras or [""] * bool(self.profile.camera))
        self._cmd_vel = CmdVelMailbox(self, self.setting("cmd_vel_stamped"))
        self._goals: tuple[int, bool] | None = None  # the channel, and whether it is stamped
        self._quiet_since = time.monotonic()
        self.listen(topics.POLICY_COMMAND, self._on_activity, raw=True)
        self.create_timer(FLUSH_PERIOD, lambda: self._guard(self._flush))

    def status(self) -> Status:
        values = {"folder": self._bag.folder, "messages": self._bag.count}
        if refused := sum(budget.refused for budget in self._budgets):
            values["frames_left_out"] = refused
        if self._failure:
            return Status(ERROR, self._failure, values)
        if not all(self.count_publishers(self.resolve_topic_name(t.name)) for t in self._core):
            self._discovered = time.monotonic()
        # A publisher learns of a subscriber a little after the subscriber learns of it.
        if time.monotonic() - self._discovered < LINGER:
            return Status(WARN, "discovering the graph", values)
        return Status(OK, "recording", values)

    def may_exit(self, safe_for: float) -> bool:
        quiet = time.monotonic() - self._quiet_since
        return min(quiet, safe_for) >= 2 * LINGER or safe_for >= DRAIN_TIMEOUT

    def housekeep(self) -> bool:
        self._write_goals()
        return super().housekeep()

    def close(self) -> None:
        self._cmd_vel.close()
        self._guard(self._bag.close)

    def _record_seen(self, camera: str, chunks: bool) -> None:
        write = self._writer(topic := policy_image(camera))
        if not chunks:
            self.listen(topic, write, depth=BACKLOG, raw=True)
            return
        asked = AskedFrames(camera, write)
        self.listen(topic, asked.take_frame, depth=KEPT, raw=True)
        self.listen(
            topics.POLICY_STEP, cdr.reading(cdr.JointReader(), asked.take_step), BACKLOG, raw=True
        )

    def _record_cameras(self, cameras: list[str]) -> None:
        """They share the budget evenly, so that none crowds another out."""
        self._budgets: list[RateLimit] = []
        self._frames: list[FrameListener] = []
        self._lags, self._heavy = FrameAges(trusted=False), False
        rate = self.setting("image_budget") * MEGABYTE
        for name in image_topics(cameras, self.setting).values():
            images, info = camera_topics(name)
            self.listen(info, self._writer(info), depth=BACKLOG, raw=True)
            if rate > 0:
                self._budgets.append(budget := RateLimit(rate / len(cameras)))
                write = functools.partial(self._write_frame, self._channel(images), budget)
                depth = BACKLOG if self.simulated else FRAME_BACKLOG
                self._frames.append(FrameListener(self, images.name, write, depth))
        if self._frames and not self.simulated:
            self.listen_fast(topics.POLICY_COMMAND, cdr.JointReader(), self._keep_up)

    def _writer(self, topic: topics.Topic) -> Callable[[bytes], None]:
        return functools.partial(self._write, self._channel(topic))

    def _flush(self) -> None:
        self._bag.flush()
        if self._space.runs_out():
            self._bag.close()  # With its index, any tool can open it.
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def _on_activity(self, _: bytes) -> None:
        self._quiet_since = time.monotonic()
        self._write_goals()

    def _write_goals(self) -> None:
        """A bag's topic has one type, which is that of its first message."""
        for letter in self._cmd_vel.take():
            message, stamped = letter.message, isinstance(letter.message, TwistStamped)
            self._goals = self._goals or (self._channel(topics.cmd_vel(stamped)), stamped)
            if stamped != self._goals[1]:
                message = message.twist if stamped else TwistStamped(twist=message)
            self._write(self._goals[0], serialize_message(message))

    def _channel(self, topic: topics.Topic) -> int:
        return self._bag.topic(self.resolve_topic_name(topic.name), topic.type_name, topic.latched)

    def _keep_up(self, command: cdr.Joints) -> None:
        """What waits to be written is lost in a crash, so a late recorder sheds large frames."""
        if self._lags.age(command.stamp, time.monotonic_ns(), 0) > LONGEST_LAG and self._heavy:
            for frames in self._frames:
                frames.pause(RESPITE)

    def _write_frame(self, channel: int, budget: RateLimit, data: bytes) -> None:
        began, self._heavy = time.monotonic(), self._heavy or len(data) > HEAVY
        if self.simulated or budget.allows(began):
            self._write(channel, data)
            budget.spend(len(data), began, time.monotonic())

    def _write(self, channel: int, data: bytes) -> None:
        self._guard(functools.partial(self._bag.write, channel, time.time_ns(), data))

    def _guard(self, action: Callable[[], None]) -> None:
        if self._failure:
            return
        try:
            action()
        except (OSError, Refusal) as failure:  # The metadata's writer wraps the disk's error.
            cause = getattr(failure.__cause__ or failure, "strerror", failure)
            self._failure = (
                f"Recording has stopped after {time.monotonic() - self._began:.0f} s: {cause}. "
                f"Control goes on, and {self._bag.folder} keeps what came before. "
                "Make room, or record to another disk."
            )
            self.exit_status = CUT_SHORT
            self.get_logger().error(self._failure)


def main() -> int:
    return spin(Recorder)


if __name__ == "__main__":
    sys.exit(main())
