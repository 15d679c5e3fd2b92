"""A motion capture's poses, on the clock of the robot's states."""

import time

from geometry_msgs.msg import PoseStamped

from sim2real.nodes import messages, topics
from sim2real.nodes.camera_input.timing import FrameAges
from sim2real.nodes.stack_node import StackNode
from sim2real.robot.state import NANOSECONDS, Fix


class MotionCapture:
    def __init__(self, node: StackNode):
        self._ages, self._stamp = FrameAges(node.setting("trust_pose_stamps")), 0
        self.newest: Fix | None = None
        node.listen(topics.mocap(node.setting("pose_topic")), self._on_pose, depth=1)

    def _on_pose(self, message: PoseStamped) -> None:
        """A system that has lost the body may repeat its last pose, to the last bit."""
        fix, now, last = messages.decode_fix(message), time.time_ns(), self.newest
        age = self._ages.age(fix.stamp, time.monotonic_ns(), now)
        repeated, self._stamp = fix.stamp and fix.stamp == self._stamp, fix.stamp
        frozen = (
            last
            and (last.position == fix.position).all()
            and (last.orientation == fix.orientation).all()
        )
        if not (repeated or frozen):
            self.newest = Fix(now - round(age * NANOSECONDS), fix.position, fix.orientation)
