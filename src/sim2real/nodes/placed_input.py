"""A node that fixes what a range sensor sends in the estimator's world, as of its own stamp."""

import time
from typing import Any

import numpy as np
from rclpy.serialization import deserialize_message

from sim2real.errors import Refusal
from sim2real.hardware.priority import CAMERA
from sim2real.nodes import cdr, messages, point_cloud, topics
from sim2real.nodes.camera import FrameListener, FrameReport
from sim2real.nodes.camera_input.timing import FrameAges
from sim2real.nodes.placing import Placing
from sim2real.nodes.stack_node import ERROR, OK, WARN, StackNode, Status
from sim2real.robot.state import NANOSECONDS, Array
from sim2real.robot.transforms import Transform

QUEUE = 4


class PlacedInput(StackNode):
    priority = CAMERA

    def __init__(self, name: str, key: str, kind: Any, output: topics.Topic, reports: topics.Topic):
        """Its parameters are `KEY_topic`, for messages of that `kind`, and `trust_KEY_stamps`."""
        super().__init__(name)
        self.placing = Placing(self.profile, self.frames.prefix, self.setting("scan_odom_topic"))
        self._kind, self._ages = kind, FrameAges(self.setting(f"trust_{key}_stamps"))
        self._estimated = 0  # when the newest estimate came, in ns on the steady clock
        self._waiting: tuple[Any, int] | None = None  # with its stamp on the states' clock
        self._last_stamp = self._maps = self._points = 0
        self._report = FrameReport(0.0, "")
        self._reports, self._output = self.advertise(reports), self.advertise(output)
        self.listen_fast(topics.ODOM, cdr.read_pose, self._on_estimate)
        for fixed in topics.tf(self.setting("global_tf"))[1:]:
            self.listen_fast(fixed, cdr.read_transforms, self.placing.take_fixed)
        self._listener = FrameListener(self, self.setting(f"{key}_topic"), self.heard, QUEUE, kind)

    def points(self, message: Any, stamp: int, age: float) -> Array:
        """(n, 3) to publish, or a Refusal. `stamp` is on the states' clock."""
        raise NotImplementedError

    def status(self) -> Status:
        listener, report = self._listener, self._report
        values = {"topic": listener.topic, "maps": self._maps, "points": self._points}
        values["age_ms"] = round(report.age * 1000)
        if not (self._reports.get_subscription_count() and self._output.get_subscription_count()):
            return Status(WARN, "discovering the graph", values)
        if not listener.publishers:
            return Status(WARN, f"nothing publishes {listener.topic}", values)
        return Status(ERROR if report.flaw else OK, report.flaw or "running", values)

    def heard(self, data: bytes) -> None:
        try:
            message = deserialize_message(self._listener.newest(data), self._kind)
        except cdr.UNREADABLE:
            return
        stamp = messages.stamp_of(message)
        if not stamp or stamp != self._last_stamp:  # A driver whose sensor has died repeats itself.
            self._last_stamp = stamp
            self._waiting = message, self.on_our_clock(stamp, self._ages)
            self._convert()

    def on_our_clock(self, stamp: int, ages: FrameAges) -> int:
        """That of the states, which need not be this computer's."""
        newest, steady = self.placing.trail.newest or 0, time.monotonic_ns()
        if self.simulated:
            return stamp or newest
        age = ages.age(stamp, steady, time.time_ns())
        since = steady - self._estimated if newest else 0
        return newest + since - round(age * NANOSECONDS)

    def _on_estimate(self, estimate: Transform) -> None:
        self.placing.trail.add(estimate.stamp, *np.split(np.array(estimate.pose), [3]))
        self._estimated = time.monotonic_ns()
        self._convert()

    def _convert(self) -> None:
        """Once the estimate has caught up with the message."""
        newest = self.placing.trail.newest
        if not self._waiting or newest is None or newest < self._waiting[1]:
            return
        (message, stamp), self._waiting = self._waiting, None
        age, flaw = (newest - stamp) / NANOSECONDS, ""
        try:
            if self._listener.publishers > 1:
                raise Refusal(f"Several nodes publish {self._listener.topic}. Leave one.")
            points = self.points(message, stamp, age)
            self._maps, self._points = self._maps + 1, len(points)
            self._output.publish(point_cloud.encode(points, stamp, self.frames.odom))
        except Refusal as refusal:
            flaw = str(refusal).rstrip(".")
        self._report = FrameReport(age, flaw)
        self._reports.publish(self._report.encode(max(stamp, 0)))
