"""Get behind the object, over it if need be, and push its middle towards the goal."""

import numpy as np

from sim2real.tasks.tabletop import sighting as sightings
from sim2real.tasks.tabletop.grasp import CLEARANCE
from sim2real.tasks.tabletop.recipe import TabletopRecipe
from sim2real.tasks.tabletop.script import Known, Move, Script, ramp

FINGER, SPARE = 0.012, 0.006  # m: a fingertip's thickness, and the room beside it on the way down
STRIDE = 0.03  # m that the hand aims ahead while it pushes
STEER, ROLL = 0.7, 2.0  # m for each m off the line, and rad/s towards square with it
OVER = 0.015  # m of the fingertips over the object, on their way round


class PushScript(Script):
    def __init__(self, task: TabletopRecipe, gap: float):
        super().__init__(task)
        jaws = task.profile.jaws
        assert jaws
        self._tips, (*sides, height) = jaws.middle(gap), task.shape.extents
        self._behind = float(np.hypot(*sides)) / 2 + gap / 2 + FINGER + SPARE
        self._low = max(min(height, *sides) / 2, jaws.tip + CLEARANCE)  # Higher, it would topple.
        self._high = height + jaws.tip + OVER

    def move(self, known: Known) -> Move:
        tips = sightings.from_frame(known.hand, self._tips[None])
        to_goal, off = (known.goal - known.thing)[:, :2], (tips - known.thing)[:, :2]
        way = np.linalg.norm(to_goal, axis=1)
        ahead = to_goal / np.maximum(way, 1e-6)[:, None]
        along = (off * ahead).sum(axis=1)
        beside = off - along[:, None] * ahead
        wide, up = np.linalg.norm(beside, axis=1), ramp(tips[:, 2], self._low, self._high)

        # A hand that is down puts up with more than one that has risen.
        arrived = ramp(way - 0.005 * up, 0.014, 0.008)
        miss = np.hypot(wide * (0.6 + 0.4 * up), np.maximum(-along - self._behind, 0))
        miss += np.maximum(along + self._behind * (0.2 + 0.65 * up), 0)
        lined_up = ramp(miss, 0.022, 0.012) * (1 - arrived)
        pushing = lined_up * ramp(up, 0.4, 0.15)

        stride = np.minimum(way + 0.005, STRIDE) * ramp(wide, 0.03, 0.005)
        push = stride[:, None] * ahead - STEER * beside
        clear = np.maximum(
            ramp(up, 0.4, 0.9), ramp(along, -0.3 * self._behind, -0.7 * self._behind)
        )
        around = (-self._behind * ahead - off) * (1.5 * clear * (1 - arrived))[:, None]
        # It backs off as it rises, or it would drag the object along.
        apart = np.maximum(np.linalg.norm(off, axis=1), 1e-6)
        around += off * (ramp(up, 0.8, 0.4) * np.maximum(self._behind / apart - 1, 0))[:, None]
        level = around + pushing[:, None] * (push - around)
        height = self._high + lined_up * (self._low - self._high) + OVER * arrived
        # Two fingertips side by side push straight, where one would slip off.
        across = (known.hand[:, :2, :3] @ self.task.across) @ (1, 1j)
        roll = ROLL * (1 - arrived) * np.imag((1j * (ahead @ (1, 1j)) / across) ** 2)
        return Move(np.column_stack([level, 2 * (height - tips[:, 2])]), roll=roll)
