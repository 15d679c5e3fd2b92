"""A process of its own, so that no frame, however large or late, holds up a command."""

import math
import sys
import time

import numpy as np
from sensor_msgs.msg import CameraInfo, Image

from sim2real.errors import Refusal
from sim2real.nodes import cdr, messages, topics
from sim2real.nodes.camera import camera_topics
from sim2real.nodes.camera_input.frozen_frames import FROZEN, Repeats
from sim2real.nodes.placed_input import PlacedInput
from sim2real.nodes.runtime import spin
from sim2real.robot import depth
from sim2real.robot.state import NANOSECONDS, Array
from sim2real.safety.obstacles import ObstacleMap

SHORTEST_PERIOD = 0.045  # s between the frames that are used


class DepthInput(PlacedInput):
    def __init__(self) -> None:
        super().__init__("depth_input", "depth", Image, topics.OBSTACLES, topics.DEPTH_STATUS)
        view = math.radians(self.setting("field_of_view", 0.0))
        self._map, self._repeats = ObstacleMap(self.profile, view), Repeats()
        self._lens: depth.Lens | None = None
        self._state, self._reader = b"", cdr.JointReader()
        self._rows, self._used = messages.Rows(self.profile.joints), 0.0
        self._info = camera_topics(self.setting("depth_topic"))[1]
        self.listen(self._info, self._on_info, depth=1)
        self.listen(topics.JOINT_STATES, self._on_state, depth=1, raw=True)

    def heard(self, data: bytes) -> None:
        if self.simulated or time.monotonic() - self._used > SHORTEST_PERIOD:
            self._used = time.monotonic()
            super().heard(data)

    def points(self, message: Image, stamp: int, age: float) -> Array:
        frame = message.header.frame_id.removeprefix("/")
        base = self.placing.trail.at(stamp)
        if base is None or age > self.profile.keys.hazards.image_timeout:
            raise Refusal(
                f"Depth frames come {age:.2f} s after their stamps. If the camera is on another "
                "computer, synchronize the clocks, or else set trust_depth_stamps to false."
            )
        if (mount := self.placing.mounts.get(frame)) is None:
            raise Refusal(
                f"The depth camera's frame '{frame:.60}' is not fixed to '{self.frames.base}'. "
                "Publish where the camera is on tf_static."
            )
        if not self._lens:
            raise Refusal(f"No CameraInfo comes on {self.resolve_topic_name(self._info.name)}.")
        try:
            joints = self._rows.column(self._reader(self._state), "position")
        except (*cdr.UNREADABLE, messages.Malformed):
            raise Refusal("No joint state has come that can be read.") from None
        seen = depth.decode(message, self._lens)
        repeated = self._repeats.take(memoryview(message.data), stamp / NANOSECONDS) is not None
        if repeated and np.isfinite(seen.metres).any():  # Blank frames are all alike.
            raise Refusal(FROZEN)
        return self._map.take(seen, base, mount, joints)

    def _on_info(self, info: CameraInfo) -> None:
        fx, cx, fy, cy = np.take(info.k, (0, 2, 4, 5)).tolist()
        self._lens = depth.Lens(info.width, info.height, fx, fy, cx, cy)

    def _on_state(self, data: bytes) -> None:
        self._state = data


def main() -> int:
    return spin(DepthInput, "frames")


if __name__ == "__main__":
    sys.exit(main())
