"""What one depth frame says is in a walking robot's way. Poses are (4, 4)."""

import math
from typing import NamedTuple

import numpy as np

from sim2real.errors import Refusal
from sim2real.robot import rotations
from sim2real.robot.depth import Depth
from sim2real.robot.state import Array

AHEAD = math.radians(25)  # to each side, which the camera must cover
NEAR_FLOOR, FAR_FLOOR = 1.5, 2.0  # m, between which at least it must see the floor
RANGE = 3.0  # m, within which obstacles are taken
STEP, SLOPE = 0.1, math.tan(math.radians(25))  # m and a gradient, which the ground may have
UNSEEN_RISE = 0.04  # m more, between the feet and the nearest reading
HEADROOM = 0.15  # m
SECTOR = math.radians(3)
ENDS_EARLY = 0.6  # of the way to FAR_FLOOR
BLIND = 0.25  # m from the nose, where something is taken to be in a sector that shows nothing
CLEAR = 0.02  # m, and as much again for each m² of depth, that noise may add to a reading
TOO_NEAR = 0.65  # m, within which a camera may give no reading of what is there
DROP, ABYSS = 0.6, 20.0  # m below the feet: what is no floor to walk on, and is in wrong units


class _Sight(NamedTuple):
    """Of each of some points."""

    inside: np.ndarray  # the picture
    above: np.ndarray  # outside it, and higher than its axis
    beyond: np.ndarray  # All readings about it are further away.
    blank: np.ndarray  # There is no reading about it.


class DepthView:
    """Its arrays have a row for each pixel, and are in the estimator's world."""

    def __init__(
        self,
        depth: Depth,
        base: Array,
        mount: Array,
        soles: Array,
        box: Array,
        aside: float = AHEAD,
    ):
        """`mount` is the optical frame's pose on the base, `soles` is (feet, 3) in the world, and
        `box` the (2, 3) corners about the standing robot. An unfit frame is refused, such as one
        that does not cover `aside` rad to each side.
        """
        self._depth, self._camera, rays = depth, base @ mount, depth.lens.rays()
        if not np.isfinite(self._camera.sum() + soles.sum()):
            raise Refusal("The depth camera's pose is not known. Check its transform on tf_static.")
        _require_view(rays @ mount[:3, :3].T, mount[2, 3] - box[0, 2], aside)
        self._floor, self._tall = soles[:, 2].min(), np.ptp(box[:, 2])
        self._lens, self._heading = self._camera[:3, 3], rotations.heading(base)
        self._forward = np.array([math.cos(self._heading), math.sin(self._heading), 0])
        self._nose, metres = (base @ (box[1, 0], 0, 0, 1))[:3], depth.metres.ravel()
        self._slope, self._foot = _slope_under(soles, self._forward), (soles @ self._forward).min()
        rays, read = rays @ self._camera[:3, :3].T, np.isfinite(metres)
        turns = (rays[:, :2] @ (1, 1j)) * np.exp(-1j * self._heading)
        self._sectors = np.round(np.angle(turns) / SECTOR).astype(int)
        self._points = self._lens + rays * np.where(read, metres, 0)[:, None]
        own = ((self._points - base[:3, 3]) @ base[:3, :3])[:, :2]
        self._read = read & ((own < box[0, :2]) | (own > box[1, :2])).any(axis=1)
        rays[:, 2] -= self._slope * (rays @ self._forward)
        self._to_floor = _ways_to_floor(
            rays, self._lens[2] - self._floor - self._ramp_at(self._lens)
        )
        floors = self._points[self._read & (self._to_floor < FAR_FLOOR), 2]
        if len(floors) and np.median(floors) < self._floor - ABYSS:
            raise Refusal(
                "The depth frames have the floor far below the feet. Check that 32FC1 is in m and "
                "16UC1 in mm, and the camera's transform."
            )
        self._read &= self._points[:, 2] > self._floor - DROP

    def obstacles(self) -> Array:
        """(n, 3): the points that are higher than the ground could rise from any nearer one."""
        ranges = np.hypot(*(self._points - self._lens)[:, :2].T)
        (rows,) = np.nonzero(self._read & (ranges < RANGE))
        rows = rows[np.lexsort((ranges[rows], self._sectors[rows]))]
        points, ranges, sectors = self._points[rows], ranges[rows], self._sectors[rows]
        heights, nearest = points[:, 2] - self._floor, np.searchsorted(sectors, sectors)
        # The top of a box whose front is below the picture would otherwise pass for a ramp.
        start = self._ramp_at(points[nearest])
        lifts = (heights - SLOPE * ranges).clip(-10, 10)
        lowest = np.minimum.accumulate(lifts - 100 * sectors) + 100 * sectors  # anew in each sector
        lowest = np.minimum(lowest, start + UNSEEN_RISE - SLOPE * ranges[nearest])
        # What is level with the feet is floor, though a reflection before it has read too low.
        rising = (lifts - lowest > STEP) & (np.abs(heights) > STEP)
        return points[rising & (heights < start + self._tall + HEADROOM)]

    def hidden(self) -> Array:
        """(n, 3): where the floor's readings end, as at a ledge, or a black or too near thing."""
        sectors = np.arange(-(last := int(AHEAD / SECTOR)), last + 1)
        seen = (self._sectors == sectors[:, None]) & self._read & (self._to_floor < FAR_FLOOR)
        ways = np.where(seen, self._to_floor, 0).max(axis=1)
        if not seen.any():  # A blank frame leaves only the way back.
            sectors, ways = np.arange(-30, 31), np.zeros(61)
        turns, ways = self._heading + SECTOR * sectors[:, None], ways[:, None]
        directions = np.hstack([np.cos(turns), np.sin(turns), 0 * turns])
        points = np.where(ways, self._lens + ways * directions, self._nose + BLIND * directions)
        return np.asarray(points[ways[:, 0] < ENDS_EARLY * FAR_FLOOR])

    def judge(self, points: Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each of (n, 3) points: whether it is in the picture, is above it, and is gone."""
        beneath = np.column_stack([points[:, :2], np.full(len(points), self._floor + STEP / 2)])
        own, floor = self._look_at(points), self._look_at(beneath)
        measurable = np.linalg.norm(points - self._lens, axis=1) > TOO_NEAR
        return own.inside, own.above, own.beyond | (own.blank & floor.beyond & measurable)

    def _look_at(self, points: Array) -> _Sight:
        own, metres = (points - self._lens) @ self._camera[:3, :3], self._depth.metres
        pixels = np.nan_to_num(self._depth.lens.pixels(own), nan=-1.0).round()
        inside = ((pixels.T >= 0) & np.less(pixels.T, metres.shape)).all(axis=1)
        rows, columns = np.where(inside, pixels, 0).astype(int)
        padded = np.pad(metres, 1, mode="edge")
        around = [padded[rows + i, columns + j] for i, j in np.ndindex(3, 3)]
        nearest, holes = np.fmin.reduce(around), np.isnan(around).sum(axis=0)
        beyond = (nearest > own[:, 2] + CLEAR * (1 + own[:, 2] ** 2)) & (holes < 3)
        axis = self._camera[:3, 2]
        ranges = np.hypot(*(points - self._lens)[:, :2].T)
        above = ~inside & ((points[:, 2] - self._lens[2]) * np.hypot(*axis[:2]) > axis[2] * ranges)
        return _Sight(np.asarray(inside), above, inside & beyond, inside & (holes == len(around)))

    def _ramp_at(self, points: Array) -> Array:
        """m above the lowest sole, of the slope that the robot stands on."""
        return np.asarray(self._slope * (points @ self._forward - self._foot))


def _slope_under(soles: Array, forward: Array) -> float:
    """The gradient uphill. Fewer than four feet do not tell it from a stride."""
    along = (soles - soles.mean(axis=0)) @ forward
    return float(np.clip(along @ soles[:, 2] / (along @ along + 1e-3), 0, SLOPE)) * (
        len(soles) >= 4
    )


def _ways_to_floor(rays: Array, height: float) -> Array:
    """m along the floor to where each meets it."""
    downwards = np.maximum(-rays[:, 2], 1e-9)
    return np.asarray(max(height, 0.01) * np.hypot(rays[:, 0], rays[:, 1]) / downwards)


def _require_view(rays: Array, height: float, aside: float) -> None:
    """Of rays in the base frame."""
    bearings, ways = np.arctan2(rays[:, 1], rays[:, 0]), _ways_to_floor(rays, height)
    wanted = np.array([-aside, 0, aside])[:, None]
    for own in (ways < NEAR_FLOOR, ways > FAR_FLOOR):
        if not (np.abs(bearings[own] - wanted) < SECTOR).any(axis=1).all():
            raise Refusal(
                f"The depth camera must see the floor from {NEAR_FLOOR:g} to {FAR_FLOOR:g} m "
                f"ahead, and {math.degrees(aside):.0f}° to each side. Aim it so, and give its "
                "frames in the optical frame, whose z looks ahead."
            )
