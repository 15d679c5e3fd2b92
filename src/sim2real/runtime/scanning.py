"""The height scan of each policy step, and whether the map that it is read from can be trusted."""

import numpy as np

from sim2real.policy.height_map import HeightMap
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.scan_grid import ScanGrid
from sim2real.robot.state import NANOSECONDS, Array
from sim2real.safety.hazards import outlasts

LEAST_KNOWN = 0.5  # of the grid's points
FOOT_GAP = 0.35  # standing heights by which the mapped ground may miss the nearest foot
LATE = (
    "height maps come too long after their stamps. If the mapper runs on another computer, "
    "synchronize the clocks, or else set trust_scan_stamps to false"
)


class Scanning:
    """A map that is blank or wrong is passed over, and the last good one serves on."""

    def __init__(self, profile: Profile, grid: ScanGrid):
        self._profile, self._grid = profile, grid
        self._foot_gap = FOOT_GAP * profile.base_height(profile.keys.poses.stand)
        self._map: HeightMap | None = None
        self._offered: HeightMap | None = None
        self._scan: Array | None = None
        self._flaw = ""
        self.hazards = {"stale_scan": "no fresh height map yet"}
        """As of the last step."""

    def offer(self, offered: HeightMap) -> None:
        self._offered = offered

    def complain(self, flaw: str) -> None:
        """Say why a message gave no map."""
        self._flaw = flaw

    def step(self, stamp: int, position: Array, orientation: Array, joints: Array) -> Array | None:
        """By the estimate and the joints' positions. None until there has been a good map."""
        pose, keys = rotations.pose(position, orientation), self._profile.keys.hazards
        if np.isfinite(pose).all():
            if offered := self._offered:
                self._offered, self._flaw = None, self._flaw_of(offered, stamp, pose, joints)
                self._map = self._map if self._flaw else offered
            if self._map and not np.isnan(scan := self._map.scan(self._grid, pose)).all():
                self._scan = scan
        age = abs(stamp - self._map.stamp) / NANOSECONDS if self._map else np.inf
        # A fallen robot has no use for a scan, and must be allowed to get up.
        fallen = np.degrees(rotations.tilt(orientation)) > keys.tilt_degrees
        self.hazards = {}
        if outlasts(age, keys.scan_timeout) and not fallen:
            since = f"for {keys.scan_timeout:g} s" if self._map else "yet"
            self.hazards = {"stale_scan": self._flaw or f"no fresh height map {since}"}
        return self._scan

    def _flaw_of(self, offered: HeightMap, stamp: int, pose: Array, joints: Array) -> str:
        profile = self._profile
        if outlasts((stamp - offered.stamp) / NANOSECONDS, profile.keys.hazards.scan_timeout):
            return LATE
        if np.isfinite(offered.scan(self._grid, pose)).mean() < LEAST_KNOWN:
            return "the height map covers less than half of the policy's grid"
        feet = profile.legs.motion(joints).positions @ pose[:3, :3].T + pose[:3, 3]
        gaps = feet[:, 2] - profile.keys.feet.radius - offered.heights(feet[:, :2])
        # Beside a riser, one foot may be well off its mapped ground.
        if len(gaps := gaps[np.isfinite(gaps)]) > 1 and np.abs(gaps).min() > self._foot_gap:
            side = "below" if gaps.mean() > 0 else "above"
            return (
                f"the height map has the ground far {side} the feet. Check its frame and odometry"
            )
        return ""
