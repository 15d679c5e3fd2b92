"""The height scan of each policy step, and what the robot does once its map cannot be trusted."""

import math

import numpy as np

from sim2real.policy.height_map import HeightMap
from sim2real.policy.phase import Phase
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.scan_grid import ScanGrid
from sim2real.robot.state import NANOSECONDS, Array
from sim2real.runtime.sequence import Sequence
from sim2real.safety.hazards import outlasts

LEAST_KNOWN = 0.5  # of the grid's points
FOOT_GAP = 0.35  # standing heights by which the mapped ground may miss the nearest foot
HALTING = 1.0  # s in which a robot comes to rest
LEVEL, UPRIGHT = 0.25, math.radians(12)  # standing heights between the feet's grounds, and a tilt
LATE = (
    "height maps come too long after their stamps. If the mapper runs on another computer, "
    "synchronize the clocks, or else set trust_scan_stamps to false"
)


class Scanning:
    """A map that is blank or wrong is passed over. Without a good one the robot halts on the last.

    It then sits down only on level ground, since one that sits on stairs may slide down them.
    """

    def __init__(self, profile: Profile, grid: ScanGrid, sequence: Sequence):
        self._profile, self._grid, self._sequence = profile, grid, sequence
        self._height = profile.base_height(profile.keys.poses.stand)
        self._timeout = profile.keys.hazards.scan_timeout
        self._map: HeightMap | None = None
        self._offered: HeightMap | None = None
        self._scan: Array | None = None
        self._flaw, self._uneven = "", False
        self.hazards = {"stale_scan": "no fresh height map yet"}
        """As of the last step."""

    def offer(self, offered: HeightMap) -> None:
        self._offered = offered

    def complain(self, flaw: str) -> None:
        """Say why a message gave no map."""
        self._flaw = flaw

    def step(self, stamp: int, position: Array, orientation: Array, joints: Array) -> Array | None:
        """Before the sequence's, by the estimate. None until there has been a good map."""
        pose, sequence = rotations.pose(position, orientation), self._sequence
        placed = np.isfinite(pose).all() and np.isfinite(joints).all()
        if placed and (offered := self._offered):
            self._offered, self._flaw = None, self._flaw_of(offered, stamp, pose, joints)
            self._map = self._map if self._flaw else offered
        age = abs(stamp - self._map.stamp) / NANOSECONDS if self._map else math.inf
        sequence.halted = outlasts(age, self._timeout)
        # From then on the scan is held, or the estimate's drift would carry the robot off its map.
        at_rest = outlasts(age, self._timeout + HALTING)
        if placed and self._map and not at_rest:
            scan = self._map.scan(self._grid, pose)
            self._scan = self._scan if np.isnan(scan).all() else scan
            if sequence.halted:
                grounds = self._under_feet(self._map, pose, joints)[1]
                self._uneven = len(grounds) > 1 and bool(np.ptp(grounds) > LEVEL * self._height)

        tilt, self.hazards = rotations.tilt(orientation), {}
        # A fallen robot has no use for a scan, and must be allowed to get up.
        fallen = sequence.recovering or math.degrees(tilt) > self._profile.keys.hazards.tilt_degrees
        if sequence.halted and not fallen:
            since = f"for {self._timeout:g} s" if self._map else "yet"
            may_sit = at_rest and not self._uneven and tilt < UPRIGHT
            name = "stale_scan" if may_sit or sequence.phase is Phase.PASSIVE else "scan_lost"
            self.hazards = {name: self._flaw or f"no fresh height map {since}"}
        return self._scan

    def _flaw_of(self, offered: HeightMap, stamp: int, pose: Array, joints: Array) -> str:
        if outlasts((stamp - offered.stamp) / NANOSECONDS, self._timeout):
            return LATE
        if np.isfinite(offered.scan(self._grid, pose)).mean() < LEAST_KNOWN:
            return "the height map covers less than half of the policy's grid"
        gaps = np.subtract(*self._under_feet(offered, pose, joints))
        # Beside a riser, one foot may be well off its mapped ground.
        if len(gaps) > 1 and np.abs(gaps).min() > FOOT_GAP * self._height:
            side = "below" if gaps.mean() > 0 else "above"
            return (
                f"the height map has the ground far {side} the feet. Check its frame and odometry"
            )
        return ""

    def _under_feet(self, own: HeightMap, pose: Array, joints: Array) -> tuple[Array, Array]:
        """The heights of the feet whose ground the map has, and those of that ground."""
        feet = self._profile.legs.motion(joints).positions @ pose[:3, :3].T + pose[:3, 3]
        known = np.isfinite(grounds := own.heights(feet[:, :2]))
        return feet[known, 2] - self._profile.keys.feet.radius, grounds[known]
