"""What a room tells a simulated multirotor: the gates and poles, and to an emulator its pose."""

from geometry_msgs.msg import Pose, PoseArray
from rclpy.node import Node

from sim2real.nodes import messages, topics
from sim2real.robot import rotations
from sim2real.sim.flight.multirotor import SimulatedMultirotor
from sim2real.sim.simulated_robot import SimulatedRobot

REPEAT = 50  # states


class TrackTopics:
    def __init__(self, node: Node, frame: str):
        self._frame, self._states = frame, 0
        self._publishers = [
            node.create_publisher(topic.type, topic.name, topic.qos(2, listening=False))
            for topic in (topics.GATES, topics.POLES)
        ]

    def publish(self, robot: SimulatedRobot) -> None:
        """Call it at each state."""
        self._states += 1
        if not (isinstance(robot, SimulatedMultirotor) and robot.told):
            return
        if not robot.news and self._states % REPEAT != 1:
            return
        for publisher, rows in zip(self._publishers, robot.told[:2], strict=True):
            message = messages.stamped(PoseArray, 0, self._frame)
            for row in rows:
                x, y, z, yaw = (*row, 0, 0)[:4]
                message.poses.append(
                    messages.set_pose(Pose(), (x, y, z), rotations.from_rpy(0, 0, yaw))
                )
            publisher.publish(message)
