"""What a simulated arm's cameras see, and the truth about its table, for bridge and emulator."""

import functools
from collections.abc import Mapping

import numpy as np
from rclpy.node import Node

from sim2real.bags.cdr import Template
from sim2real.bags.images import CAMERA_INFO, camera_info
from sim2real.evaluate.pilot import TableTruth
from sim2real.nodes import cdr, messages, topics
from sim2real.nodes.camera import camera_topics, frame_number
from sim2real.policy.contract import Contract
from sim2real.robot.frames import FrameNames
from sim2real.robot.profile import Profile
from sim2real.robot.workplace import USUAL, Thing, Workplace
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.tabletop import IN_HAND, Layout, TabletopState

ROWS = (
    *(f"{name}/{axis}" for name in ("object", "hand", "start", "goal") for axis in "xyz"),
    *(f"orientation/{axis}" for axis in "xyzw"),
    "speed",
    "touched",
    "height",
)
"""Of `ground_truth/tabletop`, in the position column. Its `frame_id` is the task's kind.

`hand` is zero for a robot whose profile has none. `height` is the object's own.
"""


@functools.lru_cache(maxsize=1)
def _with_cube(edge: float) -> Workplace:
    """A hand gets another cube in each episode, so no contract can say how large it is."""
    return Workplace(object=Thing(box=(edge, edge, edge)))


class TruthReader:
    def __init__(self, workplace: Workplace = USUAL):
        self.workplace = workplace
        """The topic tells where the object is, and this what it is."""
        self._read, self._rows = cdr.JointReader(), messages.Rows(ROWS)

    def __call__(self, data: bytes) -> TableTruth:
        message = self._read(data)
        values = self._rows.column(message, "position")
        place, hand, start, goal, turn, rest = np.split(values, (3, 6, 9, 12, 16))
        speed, touched, height = rest
        aim = None if np.isnan(goal).any() else goal
        workplace = _with_cube(float(height)) if message.frame == IN_HAND else self.workplace
        layout = Layout(message.frame, start, goal=aim, workplace=workplace)
        return TableTruth(
            message.stamp, layout, TabletopState(place, turn, speed, bool(touched)), hand
        )


def scene_of(contract: Contract | None, profile: Profile) -> tuple[Workplace, list[str]]:
    """What is laid out for that policy, and the cameras to serve. One that is blind gets any."""
    workplace = contract.workplace if contract else USUAL
    cameras = list(contract.all_cameras) if contract else []
    cameras = cameras or [""] * bool(workplace.cameras or profile.keys.camera)
    return workplace.standing_in(profile, cameras), cameras


class _Camera:
    def __init__(self, node: Node, profile: Profile, frame_id: str, topic: str):
        """It is the profile's."""
        assert profile.keys.camera
        self._rate, self._frame_id, self._number = profile.keys.camera.rate, frame_id, -1
        shape, self._info_numbers = camera_info(profile, frame_id)
        self._info = Template(CAMERA_INFO, shape)
        self._images, self._infos = (
            node.create_publisher(each.type, each.name, each.qos(20, listening=False))
            for each in camera_topics(topic)
        )

    def publish(self, robot: SimulatedRobot, name: str, stamp: int) -> None:
        if (number := frame_number(robot.stamp, self._rate)) != self._number:
            self._number, pixels = number, robot.photograph(name).pixels
            self._images.publish(cdr.write_image(stamp, self._frame_id, pixels))
            self._infos.publish(self._info.encode(stamp, self._info_numbers))


class TabletopPublisher:
    def __init__(
        self,
        node: Node,
        profile: Profile,
        frames: FrameNames,
        workplace: Workplace,
        image_topics: Mapping[str, str],
    ):
        """`image_topics` are by camera."""
        self._profile, self._rows, truth = profile, messages.Rows(ROWS), topics.TABLETOP
        self._truths = node.create_publisher(truth.type, truth.name, truth.qos(200, False))
        self._cameras = {}
        for name, topic in image_topics.items():
            seeing = profile.looking_through(workplace.camera(profile, name))
            frame_id = frames.optical(name or workplace.first_camera)
            self._cameras[name] = _Camera(node, seeing, frame_id, topic)

    def publish(self, robot: SimulatedRobot, layout: Layout | None, stamp: int) -> None:
        """Call after each step. The frames are paced by the robot's own time."""
        if layout is None:
            return
        for name, camera in self._cameras.items():
            camera.publish(robot, name, stamp)
        hand = self._profile.hand
        point = hand.position(robot.joint_positions) if hand else np.zeros(3)
        state, goal = robot.tabletop, np.full(3, np.nan) if layout.goal is None else layout.goal
        places = state.position, point, layout.position, goal
        rest = state.speed, state.touched, layout.shape.extents[2]
        values = np.concatenate([*places, state.orientation, rest])
        self._truths.publish(self._rows.serialize(stamp, layout.kind, values))
