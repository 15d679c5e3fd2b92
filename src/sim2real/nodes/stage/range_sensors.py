"""A simulated mapper's and depth camera's topics, for a simulator and an emulator alike."""

import array
from dataclasses import replace
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image

from sim2real.nodes import cdr, messages, point_cloud, topics
from sim2real.nodes.camera import camera_topics
from sim2real.robot.frames import FrameNames
from sim2real.robot.transforms import Transform
from sim2real.sim.depth_camera import LENS, DepthCamera, mount_of
from sim2real.sim.mapper import Mapper
from sim2real.sim.simulated_robot import SimulatedRobot


class MapTopic:
    def __init__(
        self, node: Node, robot: SimulatedRobot, frames: FrameNames, name: str, radius: float
    ):
        self._mapper, self._frame = Mapper(robot, radius), frames.base
        self.publisher = _advertise(node, replace(topics.HEIGHT_MAP, name=name))

    def step(self, ahead: int = 0) -> bool:
        """Whether it published. Stamps are so many ns `ahead` of the simulated time."""
        if cloud := self._mapper.step():
            self.publisher.publish(
                point_cloud.encode(cloud.points, cloud.stamp + ahead, self._frame)
            )
        return bool(cloud)


class DepthTopic:
    """As a camera's driver: 16UC1 frames, their CameraInfo, and the mount on tf_static."""

    def __init__(
        self, node: Node, robot: SimulatedRobot, frames: FrameNames, name: str, global_tf: bool
    ):
        self._camera, self._frame = DepthCamera(robot), frames.optical("depth")
        self.publisher, self._infos = (_advertise(node, each) for each in camera_topics(name))
        self._tf = [_advertise(node, fixed) for fixed in topics.tf(global_tf)[1:]]
        pose = np.concatenate(mount_of(robot.profile)).tolist()
        self._mount = cdr.write_transforms([Transform(frames.base, self._frame, pose)])

    def step(self, ahead: int = 0) -> bool:
        """Whether it published. Stamps are so many ns `ahead` of the simulated time."""
        if not (shot := self._camera.step()):
            return False
        if self._mount:
            for publisher in self._tf:
                publisher.publish(self._mount)
            self._mount = b""
        info, image = (
            messages.stamped(kind, shot.stamp + ahead, self._frame) for kind in (CameraInfo, Image)
        )
        info.width, info.height = image.width, image.height = LENS.width, LENS.height
        info.k = [LENS.fx, 0.0, LENS.cx, 0.0, LENS.fy, LENS.cy, 0.0, 0.0, 1.0]
        info.p = np.pad(np.reshape(info.k, (3, 3)), ((0, 0), (0, 1))).ravel()
        info.r, info.distortion_model, info.d = np.eye(3).ravel(), "plumb_bob", [0.0] * 5
        millimetres = np.nan_to_num(1000 * shot.depth.metres).round().astype("<u2")
        image.encoding, image.step = "16UC1", 2 * LENS.width
        image.data = array.array("B", millimetres.tobytes())
        self._infos.publish(info)
        self.publisher.publish(image)
        return True


def _advertise(node: Node, topic: topics.Topic) -> Any:
    return node.create_publisher(topic.type, topic.name, topic.qos(2, listening=False))
