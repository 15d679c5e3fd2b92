"""What a depth camera has shown to be in a walking robot's way. Poses are (4, 4)."""

import math

import numpy as np

from sim2real.errors import Refusal
from sim2real.robot.depth import Depth
from sim2real.robot.footprint import floor_under, footprint
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array

AHEAD = math.radians(25)  # to each side, which the camera must cover
NEAR_FLOOR, FAR_FLOOR = 1.5, 2.0  # m, between which at least it must see the floor
RANGE = 3.0  # m, within which obstacles are kept
STEP, SLOPE = 0.1, math.tan(math.radians(25))  # m and a gradient, which the ground may have
HEADROOM = 0.15  # m
SECTOR = math.radians(3)
CELL = 0.05  # m
CLEAR = 0.1  # m beyond a point, which the camera must see for the point to be gone
REMEMBERED = 3.0  # m of walking, after which the odometry may have misplaced a point
LEAST_SEEN = 0.25  # of the floor
BLIND = 0.25  # m from the lens, where something is taken to be in a sector that shows nothing
SUNKEN = 1.0  # m


class ObstacleMap:
    """Points are fixed in the estimator's world, and outlast the camera's turning away."""

    def __init__(self, profile: Profile):
        self._profile, (self._low, self._high) = profile, footprint(profile)
        self._points = np.zeros((0, 4))  # x, y, z, and the way walked when it was last seen
        self._walked, self._milestone = 0.0, np.zeros(2)

    def take(self, depth: Depth, base: Array, mount: Array, joints: Array) -> Array:
        """All (n, 3) obstacles, after a frame from a base of that pose. An unfit frame is refused.

        `mount` is the optical frame's pose on the base.
        """
        camera, rays = base @ mount, depth.lens.rays()
        if not np.isfinite(camera.sum() + joints.sum()):
            raise Refusal("The depth camera's pose is not known. Check its transform on tf_static.")
        self._require_view(rays @ mount[:3, :3].T, mount[2, 3] - self._low[2])
        floor, lens = floor_under(self._profile, base, joints), camera[:3, 3]
        rays, metres = rays @ camera[:3, :3].T, depth.metres.ravel()
        heading = math.atan2(base[1, 0], base[0, 0])
        bearings = (np.arctan2(rays[:, 1], rays[:, 0]) - heading + math.pi) % math.tau - math.pi
        sectors, read = np.round(bearings / SECTOR), np.isfinite(metres)
        points = lens + rays * np.where(read, metres, 0)[:, None]
        down = _meets_floor(rays, lens[2] - floor, FAR_FLOOR)
        if (read & down).sum() <= LEAST_SEEN * down.sum():
            raise Refusal("The depth frames are blank. Check that nothing covers the lens.")
        if np.median(points[read & down, 2]) < floor - SUNKEN:
            raise Refusal(
                "The depth frames have the floor far below the feet. Check that 32FC1 is in m and "
                "16UC1 in mm, and the camera's transform."
            )
        self._forget(depth, camera, base[:2, 3])
        ranges = np.hypot(*(points - lens)[:, :2].T)
        own = (points - base[:3, 3]) @ base[:3, :3]
        kept = read & (ranges < RANGE) & ((own < self._low) | (own > self._high))[:, :2].any(axis=1)
        points, heights = points[kept], points[kept, 2] - floor
        low_enough = heights < self._high[2] - self._low[2] + HEADROOM
        found = points[_above_ground(sectors[kept], ranges[kept], heights) & low_enough]
        stamped = np.column_stack([found, np.full(len(found), self._walked)])
        self._points = _one_a_cell(np.vstack([stamped, self._points]), 3)
        # A black or shiny thing, or one that is too near, hides the floor and gives no reading.
        blank = np.setdiff1d(sectors[down & (np.abs(bearings) < AHEAD)], sectors[down & read])
        turns = heading + SECTOR * blank
        unseen = lens + BLIND * np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])
        return _one_a_cell(np.vstack([unseen, self._points[:, :3]]), 2)

    @staticmethod
    def _require_view(rays: Array, height: float) -> None:
        """Of rays in the base frame."""
        bearings = np.arctan2(rays[:, 1], rays[:, 0])
        near, far = _meets_floor(rays, height, NEAR_FLOOR), ~_meets_floor(rays, height, FAR_FLOOR)
        wanted = np.array([-AHEAD, 0, AHEAD])[:, None]
        covered = (np.abs(bearings[own] - wanted) < SECTOR for own in (near, far))
        if not all(each.any(axis=1).all() for each in covered):
            raise Refusal(
                f"The depth camera must see the floor from {NEAR_FLOOR:g} to {FAR_FLOOR:g} m "
                f"ahead, and {math.degrees(AHEAD):.0f}° to each side. Aim it so, and give its "
                "frames in the optical frame, whose z looks ahead."
            )

    def _forget(self, depth: Depth, camera: Array, place: Array) -> None:
        """What is far away, was seen long ago, or is now seen through."""
        # By milestones, so that the sway of a robot that stands is no way walked.
        if (way := float(np.hypot(*(place - self._milestone)))) > 4 * CELL:
            self._walked, self._milestone = self._walked + way, place.copy()
        points = self._points
        own = (points[:, :3] - camera[:3, 3]) @ camera[:3, :3]
        pixels = np.nan_to_num(depth.lens.pixels(own), nan=-1.0).round()
        rows, columns = pixels.clip(-1, np.array(depth.metres.shape)[:, None]).astype(int) + 1
        padded = np.pad(depth.metres, 2, constant_values=np.nan)
        nearest = np.min([padded[rows + i, columns + j] for i, j in np.ndindex(3, 3)], axis=0)
        gone = (nearest > own[:, 2] + CLEAR) | (self._walked - points[:, 3] > REMEMBERED)
        self._points = points[~gone & (np.hypot(*(points[:, :2] - place).T) < 2 * RANGE)]


def _meets_floor(rays: Array, height: float, within: float) -> np.ndarray:
    return np.asarray(-rays[:, 2] * within > max(height, 0) * np.hypot(rays[:, 0], rays[:, 1]))


def _above_ground(sectors: Array, ranges: Array, heights: Array) -> np.ndarray:
    """Whether each point is higher than the ground could rise from any nearer one in its sector."""
    order = np.lexsort((ranges, sectors))
    lifts = heights - SLOPE * ranges
    apart = 100 * sectors[order]  # so that each sector's minimum starts anew
    lowest = np.minimum(np.minimum.accumulate(lifts[order].clip(-10, 10) - apart) + apart, 0)
    return np.asarray(lifts - lowest[order.argsort()] > STEP)


def _one_a_cell(points: Array, axes: int) -> Array:
    """The first of each."""
    cells = np.floor(points[:, :axes] / CELL) @ (1, 2**16, 2**32)[:axes]
    return points[np.unique(cells, return_index=True)[1]]
