"""Where a sensor's or a mapper's frame lies in the estimator's world. Poses are (4, 4)."""

from collections.abc import Iterable

import numpy as np

from sim2real.errors import Refusal
from sim2real.policy.height_map import Trail
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, Array
from sim2real.robot.transforms import Transform

OLDEST_ODOMETRY = 0.3  # s by which the mapper's own may be older than its map
MOST_FRAMES = 2000


class Placing:
    """The name of a fixed frame says nothing: another odometry's `odom` is not ours."""

    def __init__(self, profile: Profile, prefix: str, odom_topic: str):
        self.trail, self._topic = Trail(), odom_topic
        frames = profile.description.frames.items()
        on_base = {name: frame.pose for name, frame in frames if frame.body == 0}
        self._links = on_base | {prefix + name: pose for name, pose in on_base.items()}
        self._usual = {name: np.eye(4) for name in ("base_link", f"{prefix}base_link")}
        self._fixed: dict[str, Transform] = {}
        self.mounts = self._usual | self._links
        """The pose on the base of each frame that is fixed to it."""
        self._theirs: Transform | None = None

    def take_fixed(self, transforms: Iterable[Transform]) -> None:
        """Those of tf_static."""
        if len(self._fixed) < MOST_FRAMES:
            self._fixed |= {each.child: each for each in transforms}
        self.mounts = self._joined(self._usual | self._joined(self._links))

    def take_odometry(self, odometry: Transform) -> None:
        """The mapper's own, with its stamp on the states' clock."""
        self._theirs = odometry

    def place(self, frame: str, stamp: int) -> tuple[Array, Array]:
        """The frame's pose for a map of that stamp, and the base's position."""
        base = self._base(stamp)
        if (mount := self.mounts.get(frame)) is not None:
            return base @ mount, base[:3, 3]
        theirs = self._theirs
        if not self._topic:
            raise Refusal(
                f"Height maps are in the frame '{frame:.60}', which is not fixed to the base. Set "
                "scan_odom_topic to the Odometry that the mapper uses, which is odom if it is ours."
            )
        if not theirs or stamp - theirs.stamp > OLDEST_ODOMETRY * NANOSECONDS:
            raise Refusal(f"No fresh Odometry comes on {self._topic}. Check scan_odom_topic.")
        if theirs.parent != frame:
            raise Refusal(
                f"Height maps are in the frame '{frame:.60}', and {self._topic} is in "
                f"'{theirs.parent:.60}'. Have the mapper use that frame."
            )
        if (mount := self.mounts.get(theirs.child)) is None:
            raise Refusal(
                f"{self._topic} follows '{theirs.child:.60}', whose place on the base is unknown. "
                "Publish it on tf_static."
            )
        return self._base(theirs.stamp) @ mount @ _inverse(_matrix(theirs)), base[:3, 3]

    def _base(self, stamp: int) -> Array:
        if (pose := self.trail.at(stamp)) is None:
            raise Refusal(
                "There is no estimate for the time of a height map. If the mapper runs on another "
                "computer, synchronize the clocks, or else set trust_scan_stamps to false."
            )
        return pose

    def _joined(self, known: dict[str, Array]) -> dict[str, Array]:
        """With every frame that is fixed to one of these, as its child or as its parent."""
        known, count = dict(known), 0
        while count < (count := len(known)):
            for each in self._fixed.values():
                if each.parent in known and each.child not in known:
                    known[each.child] = known[each.parent] @ _matrix(each)
                elif each.child in known and each.parent not in known:
                    known[each.parent] = known[each.child] @ _inverse(_matrix(each))
        return known


def _matrix(transform: Transform) -> Array:
    """A zero quaternion, of an odometry that has not started, gives NaN."""
    turn = np.array(transform.pose[3:])
    return rotations.pose(transform.pose[:3], turn if turn @ turn > 1e-6 else turn + np.nan)


def _inverse(pose: Array) -> Array:
    inverse = np.eye(4)
    inverse[:3, :3], inverse[:3, 3] = pose[:3, :3].T, -pose[:3, 3] @ pose[:3, :3]
    return inverse
