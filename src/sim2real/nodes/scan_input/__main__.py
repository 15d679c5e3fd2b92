"""A process of its own, so that no map, however large or late, holds up a command."""

import sys
from dataclasses import replace

from sensor_msgs.msg import PointCloud2

from sim2real.nodes import cdr, point_cloud, topics
from sim2real.nodes.camera_input.timing import FrameAges
from sim2real.nodes.placed_input import PlacedInput
from sim2real.nodes.runtime import spin
from sim2real.policy.height_map import nearby
from sim2real.robot.state import Array
from sim2real.robot.transforms import Transform


class ScanInput(PlacedInput):
    def __init__(self) -> None:
        super().__init__("scan_input", "scan", PointCloud2, topics.POLICY_MAP, topics.SCAN_STATUS)
        self._radius = self.setting("radius", 1.5)
        self._odometry_ages = FrameAges(self.setting("trust_scan_stamps"))
        if name := self.setting("scan_odom_topic"):
            theirs = replace(topics.ODOM, name=name, foreign=True)
            self.listen_fast(theirs, cdr.read_pose, self._on_odometry)

    def points(self, message: PointCloud2, stamp: int, age: float) -> Array:
        pose, base = self.placing.place(message.header.frame_id.removeprefix("/"), stamp)
        return nearby(point_cloud.decode(message), pose, base, self._radius)

    def _on_odometry(self, odometry: Transform) -> None:
        stamp = self.on_our_clock(odometry.stamp, self._odometry_ages)
        self.placing.take_odometry(odometry._replace(stamp=stamp))


def main() -> int:
    return spin(ScanInput, "frames")


if __name__ == "__main__":
    sys.exit(main())
