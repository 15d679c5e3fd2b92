"""The obstacles that a depth camera has shown, kept also once it has turned away."""

import numpy as np

from sim2real.robot.depth import Depth
from sim2real.robot.footprint import footprint, soles_of
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.safety.depth_view import AHEAD, RANGE, DepthView

CELL = 0.05  # m
ASTRAY = 0.08  # m by which the odometry may have misplaced a point, when it is forgotten


class ObstacleMap:
    """Points are fixed in the estimator's world."""

    def __init__(self, profile: Profile, field_of_view: float = 0.0):
        """A policy may need a wider `field_of_view` than the brake does. It is in rad."""
        self._profile, self._box = profile, np.array(footprint(profile))
        self._aside = max(AHEAD, field_of_view / 2)
        self._points = np.zeros((0, 4))  # x, y, z, and the way walked when it was last seen
        self._remembered = ASTRAY / max(profile.keys.estimator.drift, 0.005)  # m of walking
        self._walked, self._milestone = 0.0, np.zeros(2)

    def take(self, depth: Depth, base: Array, mount: Array, joints: Array) -> Array:
        """All (n, 3) obstacles, after a frame from a base of that pose. An unfit frame is refused.

        `mount` is the optical frame's (4, 4) pose on the base.
        """
        soles = soles_of(self._profile, base, joints)
        view = DepthView(depth, base, mount, soles, self._box, self._aside)
        self._forget(view, base[:2, 3])
        found = view.obstacles()
        stamped = np.column_stack([found, np.full(len(found), self._walked)])
        self._points = _one_a_cell(np.vstack([stamped, self._points]), 3)
        return _one_a_cell(np.vstack([view.hidden(), self._points[:, :3]]), 2)

    def _forget(self, view: DepthView, place: Array) -> None:
        """What is far away, was seen long ago, or is now seen through."""
        # By milestones, so that the sway of a robot that stands is no way walked.
        if (way := float(np.hypot(*(place - self._milestone)))) > 4 * CELL:
            self._walked, self._milestone = self._walked + way, place.copy()
        points = self._points
        inside, above, gone = view.judge(points[:, :3])
        # What is above the picture goes with all that was under it, as when a person steps away.
        columns = _cells(points, 2, 2 * CELL)
        emptied = np.isin(columns, np.setdiff1d(columns[gone], columns[inside & ~gone]))
        gone |= emptied & above
        gone |= self._walked - points[:, 3] > self._remembered
        self._points = points[~gone & (np.hypot(*(points[:, :2] - place).T) < 2 * RANGE)]


def _cells(points: Array, axes: int, size: float) -> Array:
    return np.asarray(np.floor(points[:, :axes] / size) @ (1, 2**16, 2**32)[:axes])


def _one_a_cell(points: Array, axes: int) -> Array:
    """The first of each."""
    return points[np.unique(_cells(points, axes, CELL), return_index=True)[1]]
