"""Keeping a hand inside its box and every link above the table, by the servos' targets alone."""

import numpy as np

from sim2real.robot.hand import Hand
from sim2real.robot.outline import with_slopes
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array

APPROACH = 0.5  # of the gap to a wall, which one step may close: a servo overshoots a sudden stop
WALL_MARGIN, TABLE_MARGIN = 0.01, 0.002  # m by which targets stay clear, for what overshoot is left
LEVER = 0.03  # m/rad: what turning a joint costs, beside moving the hand
GRIPPER_LEVER = 1.0  # A jaw that would close into the table lifts the hand, and is not held open.
TRIES = 8
INSIDE = 1e-4  # m or rad by which a correction aims past a bound, since the bounds are curved
FACES = [f"{side} {axis} face of the workspace" for side in ("low", "high") for axis in "xyz"]


class Workspace:
    """Joint positions are (..., joints). A gap is in metres, and negative outside."""

    def __init__(self, profile: Profile, hand: Hand):
        self.hand, self._outline, self._sag = hand, profile.outline, profile.sag
        self._costs = np.diag((np.where(profile.grips, GRIPPER_LEVER, LEVER) / profile.lever) ** 2)
        self.bounds = [f"the hand is beyond the {face}" for face in FACES]
        """What it means when each gap is negative."""
        self.bounds += [f"{link} is under the table" for link in self._outline.links]
        self._margins = np.full(len(self.bounds), TABLE_MARGIN)
        self._margins[[0, 1, 3, 4, 5]] = WALL_MARGIN  # The box's floor may be the table.

    def gaps(self, q: Array, point: Array | None = None) -> Array:
        """(..., bounds): from the hand to each face, and from each link's corners to the table.

        `point` is the hand's position, if that has been worked out already.
        """
        hand, heights = self.hand, self._outline.heights(q)
        point = hand.position(q) if point is None else point
        return np.concatenate([point - hand.low, hand.high - point, heights - hand.table], axis=-1)

    def slide(self, start: Array, end: Array, measured: Array, low: Array, high: Array) -> Array:
        """The target nearest to `end` that a step from `start` may reach, within `low` and `high`.

        What is outside already gets no further out. It is `end` itself if nothing is in the way.
        """
        before, after = self._resting_gaps(np.array([start, end]))
        room = np.minimum(before, self.gaps(measured) - self._margins)
        least = before - APPROACH * np.maximum(room, 0) - 1e-9
        if (after >= least).all():
            return end

        def spare(q: Array) -> Array:
            return np.concatenate([self._resting_gaps(q) - least, q - low, high - q], axis=-1)

        # Corrections are the least motion of the hand, so it keeps what it had along a wall.
        jacobian = self.hand.jacobian(start)
        ease = np.linalg.inv(jacobian.T @ jacobian + self._costs)
        met: list[int] = []
        for _ in range(TRIES):
            values, slopes = with_slopes(spare, end)
            if values.min() >= 0:
                return end
            met = sorted({*met, int(values.argmin())})
            normals = slopes[:, met]
            lacking = INSIDE - values[met]
            end = end + ease @ normals @ np.linalg.pinv(normals.T @ ease @ normals, 1e-8) @ lacking
        return start

    def _resting_gaps(self, target: Array) -> Array:
        """Where the arm comes to rest: its weight pulls it short of the target."""
        return self.gaps(target - self._sag(target)) - self._margins
