"""The truth about a simulated tool, on `ground_truth/work`."""

import numpy as np
from rclpy.node import Node

from sim2real.nodes import messages, topics
from sim2real.sim.contact.compliant_arm import CompliantArm
from sim2real.sim.contact.fixture import Work
from sim2real.sim.simulated_robot import SimulatedRobot


class WorkTopic:
    def __init__(self, node: Node, robot: SimulatedRobot, namespace: str = ""):
        assert isinstance(robot, CompliantArm)
        topic, self._robot, self._rows = topics.WORK, robot, messages.Rows(Work._fields)
        name = f"{namespace.rstrip('/')}/{topic.name}" if namespace else topic.name
        self._publisher = node.create_publisher(topic.type, name, topic.qos(200, False))

    def publish(self, stamp: int) -> None:
        self._publisher.publish(self._rows.serialize(stamp, position=np.array(self._robot.work)))
