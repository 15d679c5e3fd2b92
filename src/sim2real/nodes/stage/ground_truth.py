"""Publishes where the emulated robot really is, so that a course on it has a score."""

import time

import rclpy

from sim2real.nodes import messages, network, topics
from sim2real.nodes.runtime import start_ros
from sim2real.robot.frames import FrameNames
from sim2real.sim.simulated_robot import SimulatedRobot

PERIOD = 0.02  # s


class GroundTruth:
    def __init__(self, robot: SimulatedRobot, namespace: str = ""):
        namespace = network.absolute(namespace)
        start_ros()
        with network.confined_sockets():
            self._node = rclpy.create_node(
                "emulator", namespace=namespace, start_parameter_services=False
            )
        topic = topics.GROUND_TRUTH
        self._publisher = self._node.create_publisher(topic.type, topic.name, topic.qos(200, False))
        self._robot, self._frames = robot, FrameNames.of(robot.profile, namespace)

    def publish(self) -> None:
        truth = messages.serialize_ground_truth(self._robot.truth, time.time_ns(), self._frames)
        self._publisher.publish(truth)

    def close(self) -> None:
        self._node.destroy_node()
        rclpy.shutdown()
