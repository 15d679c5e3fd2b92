"""The goals among which a navigator looks for one that the brake allows."""

import itertools

import numpy as np

from sim2real.robot.state import Array
from sim2real.safety.braking import CREEP

# Never backwards, where the camera does not look: that is all that a blank frame leaves open.
FORWARD = (0, 0.1, 0.2, 0.35, 0.55, 0.8)  # of the largest goal
SIDEWAYS, TURNING = (-0.9, -0.4, 0, 0.4, 0.9), (-0.8, -0.45, -0.2, 0, 0.2, 0.45, 0.8)
# Of the brake's horizon. It stops a goal outright that is barred for just the first moment.
TIMES = np.array([0, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1])
BATCHES = 16  # in which they are tried, the best first
LEVER = 0.35  # m/s that a rad/s counts for


def goals_within(cap: Array) -> Array:
    """(n, 3), for that largest goal."""
    scale = cap[0], min(cap[1], CREEP), cap[2]
    return np.asarray(np.array(list(itertools.product(FORWARD, SIDEWAYS, TURNING))) * scale)


def apart(goals: Array, wanted: Array) -> Array:
    """m/s between (..., 3) goals."""
    return np.asarray(np.linalg.norm((goals - wanted) * (1, 1, LEVER), axis=-1))
