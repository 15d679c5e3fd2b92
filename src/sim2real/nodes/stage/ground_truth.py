"""Publishes where the emulated robot really is, for a course's score, and its range sensors."""

import time
from collections.abc import Callable

import numpy as np
import rclpy

from sim2real.nodes import messages, network, topics
from sim2real.nodes.runtime import start_ros
from sim2real.nodes.stage.attendant import Attendant
from sim2real.nodes.stage.range_sensors import DepthTopic, MapTopic
from sim2real.nodes.stage.room import TrackTopics
from sim2real.nodes.stage.work import WorkTopic
from sim2real.robot.frames import FrameNames
from sim2real.robot.state import Fix
from sim2real.sim.contact.compliant_arm import CompliantArm
from sim2real.sim.simulated_robot import SimulatedRobot

PERIOD = 0.02  # s
MAP_RADIUS = 1.5  # m
JITTER = 1e-5  # m, which even the nominal robot's poses have, or they would pass for frozen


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
        given = self._node, robot, self._frames
        self._sensors: list[MapTopic | DepthTopic] = []
        if robot.profile.feet:
            self._sensors.append(MapTopic(*given, topics.HEIGHT_MAP.name, MAP_RADIUS))
            self._sensors.append(DepthTopic(*given, topics.DEPTH_IMAGE.name, global_tf=True))
        self._work = WorkTopic(self._node, robot) if isinstance(robot, CompliantArm) else None
        self._attendant = robot.gantry and Attendant(self._node, robot, namespace)

    def publish(self) -> None:
        if self._attendant:
            self._attendant.poll()
        if self._work:
            self._work.publish(time.time_ns())
            return
        truth = messages.serialize_ground_truth(self._robot.truth, time.time_ns(), self._frames)
        self._publisher.publish(truth)
        for sensor in self._sensors:
            if sensor.publisher.get_subscription_count():
                sensor.step(time.time_ns() - self._robot.stamp)

    def room(self, tracked: Callable[[], bool]) -> Callable[[], None]:
        """Call the result at each state, to publish a motion capture and the track."""
        topic, frame, random = topics.MOCAP, self._frames.odom, np.random.default_rng(0)
        poses = self._node.create_publisher(topic.type, topic.name, topic.qos(2, False))
        track = TrackTopics(self._node, frame)

        def publish() -> None:
            if (reading := self._robot.read()) and (fix := reading.fix) and tracked():
                place = fix.position + random.normal(0, JITTER, 3)
                poses.publish(
                    messages.encode_fix(Fix(time.time_ns(), place, fix.orientation), frame)
                )
            track.publish(self._robot)

        return publish

    def close(self) -> None:
        self._node.destroy_node()
        rclpy.shutdown()
