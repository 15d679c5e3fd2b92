"""What the nodes that handle a camera's frames share."""

import contextlib
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from sim2real.errors import Refusal, suggest
from sim2real.nodes import messages, topics
from sim2real.robot.camera_topics import info_topic, raw_topic, seen_topic
from sim2real.robot.state import NANOSECONDS


def frame_number(stamp: int, rate: float) -> int:
    """A simulated camera takes a frame at the first state of each number."""
    return (stamp - 1) // round(NANOSECONDS / rate)


def camera_topics(image_topic: str) -> tuple[topics.Topic, topics.Topic]:
    """The frames' topic, and that of the CameraInfo, which by convention is beside it."""
    info = replace(topics.CAMERA_INFO, name=info_topic(image_topic))
    return replace(topics.CAMERA_IMAGE, name=image_topic), info


def policy_image(camera: str) -> topics.Topic:
    return replace(topics.POLICY_IMAGE, name=seen_topic(camera))


def image_topics(cameras: Iterable[str], setting: Callable[[str], Any]) -> dict[str, str]:
    """Each camera's driver's topic, by the parameters `image_topic` and `image_topics`."""
    found = {name: raw_topic(name) if name else setting("image_topic") for name in cameras}
    for entry in setting("image_topics") if any(found) else ():
        name, _, topic = (part.strip() for part in entry.partition("="))
        if not topic:
            raise Refusal(f"image_topics has {entry!r:.80}. Write each as CAMERA=TOPIC.")
        if name not in found:
            raise Refusal(
                f"image_topics: the policy has no camera '{name}'. {suggest(name, found)}"
            )
        found[name] = topic
    return found


class FrameReport(NamedTuple):
    """All that the monitor hears of a frame."""

    age: float  # s
    flaw: str  # why it cannot be used, if it cannot
    camera: str = ""

    def encode(self, stamp: int) -> DiagnosticArray:
        level = DiagnosticStatus.ERROR if self.flaw else DiagnosticStatus.OK
        values = {"age": self.age} | ({"camera": self.camera} if self.camera else {})
        return messages.diagnosis(stamp, level, "frame", self.flaw, values)

    @staticmethod
    def decode(message: DiagnosticArray) -> "FrameReport":
        with contextlib.suppress(ValueError, IndexError):
            (status,) = message.status
            if 0 <= (age := float(status.values[0].value)) < 1e12:
                return FrameReport(age, status.message, *(v.value for v in status.values[1:2]))
        return FrameReport(0.0, f"a message on {topics.CAMERA_STATUS.name} is malformed")


class FrameListener:
    """Hears the newest frames as bytes, reliably unless some publisher offers only best effort.

    Best effort suits every publisher, but loses a large frame whole with any one of its fragments.
    """

    def __init__(
        self,
        node: Node,
        name: str,
        callback: Callable[[bytes], None],
        depth: int,
        kind: Any = topics.CAMERA_IMAGE.type,
    ):
        self._node, self._callback, self._depth, self._kind = node, callback, depth, kind
        self.topic = node.resolve_topic_name(name)
        self.publishers = 0
        self._reliability = ReliabilityPolicy.RELIABLE
        self._subscription = self._subscribe()
        self._paused_until = 0.0
        node.create_timer(topics.MATCH_PERIOD, self._match)

    def pause(self, seconds: float) -> None:
        """Hear nothing for a while, which spares the work of receiving too."""
        self._paused_until = time.monotonic() + seconds
        self._unsubscribe()

    def newest(self, heard: bytes) -> bytes:
        """For the callback: the last of the frames that wait behind this one, if any does."""
        while taken := self._subscription and self._subscription.handle.take_message(
            self._kind, True
        ):
            heard = taken[0]
        return heard

    def _unsubscribe(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _subscribe(self) -> Any:
        qos = QoSProfile(depth=self._depth, reliability=self._reliability)
        return self._node.create_subscription(
            self._kind,
            self.topic,
            self._callback,
            qos,
            raw=True,
            event_callbacks=topics.no_mismatch_warning(),
        )

    def _match(self) -> None:
        offers = self._node.get_publishers_info_by_topic(self.topic)
        self.publishers = len(offers)
        lossy = any(o.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for o in offers)
        wanted = ReliabilityPolicy.BEST_EFFORT if lossy else ReliabilityPolicy.RELIABLE
        if offers and wanted != self._reliability:
            self._reliability = wanted
            self._unsubscribe()
        if self._subscription is None and time.monotonic() >= self._paused_until:
            self._subscription = self._subscribe()
