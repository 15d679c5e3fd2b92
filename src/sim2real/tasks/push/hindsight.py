"""Where a demonstration's object was: just ahead of the fingertips, while they slid along."""

import numpy as np

from sim2real.tasks.tabletop.hindsight import Hindsight, Motion, between, stretches
from sim2real.tasks.tabletop.recipe import TabletopRecipe

WINDOW = 0.5  # s to either side, over which the way is taken
SHORTEST = 0.015  # m, of a slide that counts as a push
TIP, RUN_UP = 0.008, 0.015  # m to where a fingertip touches, and that it slides before it does


def of_a_push(task: TabletopRecipe, motion: Motion) -> Hindsight | None:
    points, (*sides, height) = task.hand.position(motion.joints), task.shape.extents
    low = stretches(points[:, 2] < height, motion.times)
    if not (pushes := [run for run in low if np.ptp(points[run, :2], axis=0).max() > SHORTEST]):
        return None
    places = points[:, :2] @ (1, 1j)
    for run in pushes:
        times, own = motion.times[run], places[run]
        way = np.interp(times + WINDOW, times, own) - np.interp(times - WINDOW, times, own)
        short = np.maximum(RUN_UP - np.abs(own - own[0]), 0)
        places[run] += (min(sides) / 2 + TIP + short) * np.exp(1j * np.angle(way))
    positions = np.column_stack([places.real, places.imag, np.full(len(places), height / 2)])
    return Hindsight(between(positions, pushes))
