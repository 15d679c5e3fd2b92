"""What a simulated arm's camera sees, and the truth about its table, for bridge and emulator."""

import numpy as np
from rclpy.node import Node

from sim2real.bags.cdr import Template
from sim2real.bags.images import CAMERA_INFO, camera_info
from sim2real.evaluate.pilot import TableTruth
from sim2real.nodes import cdr, messages, topics
from sim2real.nodes.camera import camera_topics, frame_number
from sim2real.robot.frames import FrameNames
from sim2real.robot.profile import Profile
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.tabletop import Layout, TabletopState

ROWS = (
    *(f"{name}/{axis}" for name in ("object", "hand", "start", "goal") for axis in "xyz"),
    *(f"orientation/{axis}" for axis in "xyzw"),
    "speed",
    "touched",
)
"""Of `ground_truth/tabletop`, in the position column. Its `frame_id` is the task's kind."""


class TruthReader:
    def __init__(self) -> None:
        self._read, self._rows = cdr.JointReader(), messages.Rows(ROWS)

    def __call__(self, data: bytes) -> TableTruth:
        message = self._read(data)
        values = self._rows.column(message, "position")
        place, hand, start, goal, turn, (speed, touched) = np.split(values, (3, 6, 9, 12, 16))
        layout = Layout(message.frame, start, goal=None if np.isnan(goal).any() else goal)
        return TableTruth(
            message.stamp, layout, TabletopState(place, turn, speed, bool(touched)), hand
        )


class TabletopPublisher:
    def __init__(
        self,
        node: Node,
        profile: Profile,
        frames: FrameNames,
        image_topic: str = topics.CAMERA_IMAGE.name,
    ):
        self._profile, self._rows = profile, messages.Rows(ROWS)
        self._frame_id, self._number = frames.camera, -1
        if profile.keys.camera:
            shape, self._info_numbers = camera_info(profile, frames.camera)
            self._info = Template(CAMERA_INFO, shape)
        self._truths, self._images, self._infos = (
            node.create_publisher(topic.type, topic.name, topic.qos(depth, listening=False))
            for topic, depth in zip(
                (topics.TABLETOP, *camera_topics(image_topic)), (200, 20, 20), strict=True
            )
        )

    def publish(self, robot: SimulatedRobot, layout: Layout | None, stamp: int) -> None:
        """Call after each step. The frames are paced by the robot's own time."""
        if layout is None:
            return
        camera, hand = self._profile.keys.camera, self._profile.hand
        if camera and (number := frame_number(robot.stamp, camera.rate)) != self._number:
            self._number = number
            self._images.publish(cdr.write_image(stamp, self._frame_id, robot.photograph().pixels))
            self._infos.publish(self._info.encode(stamp, self._info_numbers))
        assert hand is not None
        state, goal = robot.tabletop, np.full(3, np.nan) if layout.goal is None else layout.goal
        places = state.position, hand.position(robot.joint_positions), layout.position, goal
        values = np.concatenate([*places, state.orientation, [state.speed, state.touched]])
        self._truths.publish(self._rows.serialize(stamp, layout.kind, values))
