"""How long an arm takes between two poses, if the safety monitor is to have nothing to clamp."""

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.state import Array

PACE = 0.35  # of each speed limit, at the fastest point of a move. The monitor allows 0.45.
_TIMES = np.linspace(0, 1, 21)


def smooth(share: Array | float) -> Array | float:
    """Rises from 0 to 1, and begins and ends at rest."""
    return share**2 * (3 - 2 * share)


def move_seconds(profile: Profile, start: Array, end: Array, power: float = 1.0) -> float:
    """For a `smooth` line through the joints' space, with every speed limit scaled by `power`."""
    keys, path = profile.keys, start + np.outer(smooth(_TIMES), end - start)
    speeds = np.minimum(keys.limits.target_rate, profile.allowed.speed)
    longest = (np.abs(np.diff(path, axis=0)) / speeds).max()
    if hand := profile.hand:
        travel = np.linalg.norm(np.diff(hand.position(path), axis=0), axis=1)
        longest = max(travel.max() / hand.speed, longest)
    return max(keys.standing.seconds, float(longest / (PACE * _TIMES[1]))) / power
