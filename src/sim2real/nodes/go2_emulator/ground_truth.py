"""Publishes where the emulated robot really is, so that a course on it has a score."""

import time

import rclpy

from sim2real.nodes import messages, network, topics
from sim2real.nodes.runtime import start_ros
from sim2real.sim.simulated_robot import SimulatedRobot

RATE = 50.0


class GroundTruth:
    def __init__(self, robot: SimulatedRobot, namespace: str = ""):
        namespace = network.absolute(namespace)
        start_ros()
        with network.confined_sockets():
            self._node = rclpy.create_node(
                "go2_emulator", namespace=namespace, start_parameter_services=False
            )
        topic = topics.GROUND_TRUTH
        self._publisher = self._node.create_publisher(topic.type, topic.name, topic.qos(200, False))
        self._robot, self._frame = robot, robot.profile.description.bodies[0].name
        self._every, self._steps = round(1 / (RATE * robot.period)), 0

    def after_step(self) -> None:
        self._steps += 1
        if self._steps % self._every == 0:
            truth = messages.serialize_ground_truth(self._robot.truth, time.time_ns(), self._frame)
            self._publisher.publish(truth)

    def close(self) -> None:
        self._node.destroy_node()
        rclpy.shutdown()
