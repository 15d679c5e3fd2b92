"""What `doctor` finds wrong with one camera's frames."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from rclpy.serialization import deserialize_message

from sim2real.errors import Refusal
from sim2real.hardware.findings import Finding, Level, judge_timing, problem
from sim2real.nodes import cdr, topics
from sim2real.nodes.camera import FrameListener
from sim2real.nodes.camera_input.frozen_frames import FROZEN, Repeats
from sim2real.nodes.camera_input.timing import FrameAges, lateness
from sim2real.policy.camera import decode


class CameraVisit:
    def __init__(
        self, node: Any, topic: str, rate: float, trust_stamps: bool, began: Callable[[], float]
    ):
        """Frames count from the time that `began` gives, on the steady clock."""
        self._node, self._rate, self._began = node, rate, began
        self.topic = FrameListener(node, topic, self._on_frame, 20).topic
        self._frame, self._frame_times = b"", list[float]()
        self._repeats, self._frozen = Repeats(), 0.0
        self._ages, self._least_age = FrameAges(trust_stamps), math.inf

    @property
    def heard(self) -> bool:
        return bool(self._frame)

    def findings(self, seconds: float, timeout: float) -> Iterator[Finding]:
        name, image = self.topic, deserialize_message(self._frame, topics.CAMERA_IMAGE.type)
        try:
            decode(image.encoding, image.width, image.height, image.step, bytes(image.data))
        except Refusal as refusal:
            yield problem("camera", f"On {name}: {refusal}")
        if (count := self._node.count_publishers(name)) > 1:
            yield problem("camera", f"{count} nodes publish {name}. Leave one.")
        what = f"{name} ({image.width} × {image.height})"
        if self._frozen > timeout:
            yield problem("camera", f"On {name}, {FROZEN}.")
            return
        if self._least_age > timeout / 2:
            level = Level.PROBLEM if self._least_age > timeout else Level.WARNING
            yield Finding(level, "camera", f"On {name}, {lateness(self._least_age)}.")
        for finding in judge_timing(what, self._frame_times, seconds, self._rate, timeout):
            yield replace(finding, check="camera")

    def _on_frame(self, data: bytes) -> None:
        if (since := time.monotonic() - self._began()) < 0:
            return
        self._frame, frame = data, cdr.read_image(data)  # Only the last is kept.
        if (repeating := self._repeats.take(frame.data, since)) is not None:
            self._frozen = max(self._frozen, repeating)
            return
        self._frame_times.append(since)
        age = self._ages.age(frame.stamp, time.monotonic_ns(), time.time_ns())
        self._least_age = min(self._least_age, age)
