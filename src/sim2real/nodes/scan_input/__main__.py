"""A process of its own, so that no map, however large or late, holds up a command."""

import sys
import time
from dataclasses import replace

import numpy as np
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import PointCloud2

from sim2real.errors import Refusal
from sim2real.hardware.priority import CAMERA
from sim2real.nodes import cdr, messages, point_cloud, topics
from sim2real.nodes.camera import FrameListener, FrameReport
from sim2real.nodes.camera_input.timing import FrameAges
from sim2real.nodes.runtime import spin
from sim2real.nodes.scan_input.placing import Placing
from sim2real.nodes.stack_node import ERROR, OK, WARN, StackNode, Status
from sim2real.policy.height_map import nearby
from sim2real.robot.state import NANOSECONDS
from sim2real.robot.transforms import Transform

DEPTH = 4


class ScanInput(StackNode):
    priority = CAMERA

    def __init__(self) -> None:
        super().__init__("scan_input")
        self._radius = self.setting("radius", 1.5)
        odom_topic, trusted = self.setting("scan_odom_topic"), self.setting("trust_scan_stamps")
        self._placing = Placing(self.profile, self.frames.prefix, odom_topic)
        self._map_ages, self._odometry_ages = FrameAges(trusted), FrameAges(trusted)
        self._estimated = 0  # when the newest estimate came, in ns on the steady clock
        self._waiting: tuple[PointCloud2, int] | None = None  # with its stamp on the states' clock
        self._last_stamp = self._maps = self._points = 0
        self._report = FrameReport(0.0, "")
        self._reports = self.advertise(topics.SCAN_STATUS)
        self._output = self.advertise(topics.POLICY_MAP)
        self.listen_fast(topics.ODOM, cdr.read_pose, self._on_estimate)
        if odom_topic:
            theirs = replace(topics.ODOM, name=odom_topic, foreign=True)
            self.listen_fast(theirs, cdr.read_pose, self._on_odometry)
        for fixed in topics.tf(self.setting("global_tf"))[1:]:
            self.listen_fast(fixed, cdr.read_transforms, self._placing.take_fixed)
        name = self.setting("scan_topic")
        self._listener = FrameListener(self, name, self._on_cloud, DEPTH, PointCloud2)

    def status(self) -> Status:
        listener, report = self._listener, self._report
        values = {"topic": listener.topic, "maps": self._maps, "points": self._points}
        values["age_ms"] = round(report.age * 1000)
        if not (self._reports.get_subscription_count() and self._output.get_subscription_count()):
            return Status(WARN, "discovering the graph", values)
        if not listener.publishers:
            return Status(WARN, f"nothing publishes {listener.topic}", values)
        return Status(ERROR if report.flaw else OK, report.flaw or "running", values)

    def _on_estimate(self, estimate: Transform) -> None:
        self._placing.trail.add(estimate.stamp, *np.split(np.array(estimate.pose), [3]))
        self._estimated = time.monotonic_ns()
        self._convert()

    def _on_odometry(self, odometry: Transform) -> None:
        stamp = self._on_our_clock(odometry.stamp, self._odometry_ages)
        self._placing.take_odometry(odometry._replace(stamp=stamp))

    def _on_cloud(self, data: bytes) -> None:
        try:
            cloud = deserialize_message(self._listener.newest(data), PointCloud2)
        except cdr.UNREADABLE:
            return
        stamp = messages.stamp_of(cloud)
        if not stamp or stamp != self._last_stamp:  # A mapper whose sensor has died repeats itself.
            self._last_stamp = stamp
            self._waiting = cloud, self._on_our_clock(stamp, self._map_ages)
            self._convert()

    def _on_our_clock(self, stamp: int, ages: FrameAges) -> int:
        """That of the states, which need not be this computer's."""
        newest, steady = self._placing.trail.newest or 0, time.monotonic_ns()
        if self.simulated:
            return stamp or newest
        age = ages.age(stamp, steady, time.time_ns())
        since = steady - self._estimated if newest else 0
        return newest + since - round(age * NANOSECONDS)

    def _convert(self) -> None:
        """Once the estimate has caught up with the map."""
        newest = self._placing.trail.newest
        if not self._waiting or newest is None or newest < self._waiting[1]:
            return
        (cloud, stamp), self._waiting = self._waiting, None
        age, flaw = (newest - stamp) / NANOSECONDS, ""
        try:
            if self._listener.publishers > 1:
                raise Refusal(f"Several nodes publish {self._listener.topic}. Leave one.")
            pose, base = self._placing.place(cloud.header.frame_id.removeprefix("/"), stamp)
            points = nearby(point_cloud.decode(cloud), pose, base, self._radius)
            self._maps, self._points = self._maps + 1, len(points)
            self._output.publish(point_cloud.encode(points, stamp, self.frames.odom))
        except Refusal as refusal:
            flaw = str(refusal).rstrip(".")
        self._report = FrameReport(age, flaw)
        self._reports.publish(self._report.encode(max(stamp, 0)))


def main() -> int:
    return spin(ScanInput, large_frames=True)


if __name__ == "__main__":
    sys.exit(main())
