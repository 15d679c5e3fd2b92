"""Where a demonstration's object was: just ahead of the fingertips, while they slid along."""

import numpy as np

from sim2real.tasks.tabletop.hindsight import Hindsight, Motion, between, stretches
from sim2real.tasks.tabletop.recipe import TabletopRecipe

WINDOW, SLIDING = 0.1, 0.02  # s to either side, and m/s over that time
TIP = 0.006  # m from the middle of a fingertip to its face


def of_a_push(task: TabletopRecipe, motion: Motion) -> Hindsight | None:
    points, times, (*sides, height) = (
        task.hand.position(motion.joints),
        motion.times,
        task.shape.extents,
    )
    x, y = (
        np.interp(times + WINDOW, times, own) - np.interp(times - WINDOW, times, own)
        for own in points[:, :2].T
    )
    way = np.maximum(np.hypot(x, y), 1e-9)
    if not (
        pushes := stretches((points[:, 2] < 0.8 * height) & (way > 2 * WINDOW * SLIDING), times)
    ):
        return None
    ahead = points[:, :2] + (min(sides) / 2 + TIP) * np.column_stack([x, y]) / way[:, None]
    return Hindsight(between(np.column_stack([ahead, np.full(len(way), height / 2)]), pushes))
