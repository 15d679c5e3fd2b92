"""Slows a walking robot's goal, whoever gave it, so that it can stop before what it has seen."""

import math

import numpy as np

from sim2real.robot import rotations
from sim2real.robot.footprint import footprint
from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, Array
from sim2real.safety.depth_view import AHEAD
from sim2real.safety.hazards import outlasts

MARGIN = 0.12  # m around the standing robot, for its stride and sway
NOSE = 0.3  # m about its front, so that what stops it is not too near for the camera
REACTION = 0.7  # s in which a robot follows a goal that has fallen
CREEP = 0.3  # m/s in any direction that the camera does not cover
LEAST = 0.05  # m/s, under which a goal that was slowed is zero
_SHARES = np.linspace(0, 1, 21)


class Brake:
    """Give it each map with `see`, and the base's pose with `place` before each goal."""

    def __init__(self, profile: Profile):
        low, high = footprint(profile)
        self._middle = complex(*(low + high)[:2] / 2)
        self._long, self._wide = ((high - low)[:2] / 2).tolist()
        limits, self._timeout = profile.keys.limits, profile.keys.hazards.image_timeout
        self.horizon = REACTION + float(np.max(np.divide(limits.goal, limits.goal_acceleration)))
        """s for which a goal's path must be clear."""
        self.half_width = self._wide + MARGIN
        self.points, self._stamp = np.zeros((0, 3)), -math.inf
        self._near = np.zeros((0, 2))
        self._flaw = ""
        self.lost = "no depth frame yet"
        """Why the robot must stand still, if it must."""
        self.holding = False
        """Whether an obstacle has slowed the last goal."""

    def see(self, points: Array, stamp: int) -> None:
        """All (n, 3) obstacles in the estimator's world, after the frame of that stamp."""
        self.points, self._stamp, self._flaw = points, stamp, ""

    def complain(self, flaw: str) -> None:
        """Say why a frame gave no map."""
        self._flaw = flaw

    def place(self, base: Array, stamp: int) -> None:
        yaw = rotations.heading(base)
        turn = np.array([[math.cos(yaw), -math.sin(yaw)], [math.sin(yaw), math.cos(yaw)]])
        self._near, self.lost = (self.points[:, :2] - base[:2, 3]) @ turn, ""
        if outlasts(abs(stamp - self._stamp) / NANOSECONDS, self._timeout):
            self.lost = self._flaw or f"no fresh depth frame for {self._timeout:g} s"
        elif not np.isfinite(base.sum() + self._near.sum()):
            self.lost = "the obstacles' places are not known"

    def allowed(self, goal: Array) -> Array:
        """The most of (3,) vx, vy and yaw rate whose path is clear until the robot has stopped."""
        self.holding = False
        if self.lost or not goal.any():
            return np.zeros(3)
        near = self._within(np.hypot(*goal[:2]) * self.horizon)
        (goal,), (holding,) = self.slowed(goal[None], near, _SHARES)
        self.holding = bool(holding)
        return np.asarray(goal)

    def slowed(self, goals: Array, near: np.ndarray, shares: Array) -> tuple[Array, np.ndarray]:
        """The same for (robots, 3) goals, and whether each is held back. Training calls it too.

        `near` is (robots, 1, points) or (points,), as x + iy in the base's frame. A goal is scaled
        by one of the `shares`, which rise from 0 to 1.
        """
        forward, left, _ = goals.T
        backward = np.maximum(-forward / CREEP, 1)
        sideways = np.abs(left) / np.maximum(CREEP, forward * math.tan(AHEAD))
        goals = np.hstack([goals[:, :2] / np.maximum(backward, sideways)[:, None], goals[:, 2:]])
        blocked = self._gaps(goals, self.horizon * shares, near)[1]
        holding = np.asarray(blocked.any(axis=1))
        goals *= shares[blocked.argmax(axis=1) - 1, None]  # Where nothing blocks, that is the last.
        goals[holding & (np.linalg.norm(goals * (1, 1, self._long), axis=1) < LEAST)] = 0
        return goals, holding

    def along(self, goals: Array, times: Array) -> tuple[Array, np.ndarray]:
        """(goals, times): m beyond the margins, and whether that is barred. Times start at 0."""
        return self._gaps(goals, times, self._within(np.abs(arcs(goals, times)[0]).max()))

    def _within(self, way: float) -> np.ndarray:
        near = self._near @ (1, 1j)
        return np.asarray(near[np.abs(near) < way + math.hypot(self._long, self._wide) + 2 * NOSE])

    def _gaps(self, goals: Array, times: Array, near: np.ndarray) -> tuple[Array, np.ndarray]:
        chords, yaws = (each[..., None] for each in arcs(goals, times))
        own = (near - chords.astype(near.dtype)) * np.exp(-1j * yaws).astype(near.dtype)
        own -= self._middle
        x, y = np.abs(own.real) - self._long, np.abs(own.imag) - self._wide
        body = np.sqrt(x.clip(0) ** 2 + y.clip(0) ** 2) + np.minimum(np.maximum(x, y), 0)
        gaps = np.minimum(body - MARGIN, np.abs(own - self._long) - NOSE)
        # It may always go away from what is too near, and along it.
        nearest = gaps[:, :1].min(axis=-1, initial=0, keepdims=True)
        least = np.minimum(gaps[:, :1], np.maximum(nearest, -MARGIN / 2)) - 1e-4
        return gaps.min(axis=-1, initial=NOSE), (gaps < least).any(axis=-1)


def arcs(goals: Array, times: Array) -> tuple[np.ndarray, Array]:
    """(goals, times): the base's place, as x + iy, and its yaw, under each of (goals, 3)."""
    yaws = goals[:, 2:] * times
    return (goals[:, :2] @ (1, 1j))[:, None] * times * np.sinc(yaws / math.tau) * np.exp(
        0.5j * yaws
    ), yaws
