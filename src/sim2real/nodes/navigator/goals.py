"""Where a goal in any frame lies in the estimator's world."""

import math
from collections.abc import Iterable

import numpy as np

from sim2real.errors import Refusal
from sim2real.robot import rotations
from sim2real.robot.frames import FrameNames
from sim2real.robot.state import Array
from sim2real.robot.transforms import Pose, Transform, compose, inverse
from sim2real.runtime.navigation.journey import FARTHEST

_SAME = (0, 0, 0, 0, 0, 0, 1)


class Goals:
    """A goal in the frame above `odom` moves as a localizer corrects the odometry's drift."""

    def __init__(self, frames: FrameNames):
        self._frames, self._frame = frames, frames.odom
        self._above: Transform | None = None
        self._pose: Pose = _SAME

    def take_transforms(self, transforms: Iterable[Transform]) -> None:
        for each in transforms:
            if each.child == self._frames.odom and np.isfinite(each.pose).all():
                self._above = each

    def accept(self, frame: str, pose: Pose, base: Pose) -> None:
        """`base` is the robot's pose in `odom`. A goal that is refused leaves the last."""
        names, turn = self._frames, np.array(pose[3:])
        if not (np.isfinite(pose).all() and 0.9 < turn @ turn < 1.1):
            raise Refusal("A goal must be finite, and have a unit quaternion, such as w: 1.")
        if frame in ("", names.base, names.base.removeprefix(names.prefix)):
            frame, pose = names.odom, compose(base, pose)
        known = [names.odom, *([self._above.parent] if self._above else [])]
        if frame not in known:
            raise Refusal(
                f"A goal in the frame {frame!r:.60} was refused. "
                f"Give it in {' or '.join([*known, names.base])}."
            )
        if not math.dist(self._placed(frame, pose)[:2], base[:2]) <= FARTHEST:
            raise Refusal(f"A goal over {FARTHEST:g} m away was refused. Give a nearer one, in m.")
        self._frame, self._pose = frame, pose

    @property
    def goal(self) -> Array:
        """(3,) x, y and yaw of the last that was accepted."""
        return self._placed(self._frame, self._pose)

    def _placed(self, frame: str, pose: Pose) -> Array:
        if self._above and frame != self._frames.odom:
            pose = compose(inverse(self._above.pose), pose)
        return np.array([*pose[:2], rotations.heading(rotations.matrix(np.array(pose[3:], float)))])
