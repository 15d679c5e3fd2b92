"""What the plots of a simulated walk and of a recorded one share."""

import numpy as np
import numpy.typing as npt

from sim2real.robot.state import Array

VELOCITIES = ("vx, m/s", "vy, m/s", "yaw rate, rad/s")


def roll_and_pitch(gravity: Array) -> Array:
    """(..., 2) rad, from (..., 3) gravity in the base frame. A positive pitch is nose down."""
    x, y, z = np.moveaxis(gravity, -1, 0)
    return np.stack([np.arctan2(-y, -z), np.arctan2(x, np.hypot(y, z))], axis=-1)


def stances(times: Array, down: npt.NDArray[np.bool_]) -> Array:
    """(n, 2): when each stretch in which a foot is down begins and ends."""
    edges = np.flatnonzero(np.diff(down, prepend=False, append=False))
    return times[np.minimum(edges, len(times) - 1)].reshape(-1, 2)
