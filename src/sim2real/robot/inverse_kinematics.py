"""Joint positions that put a hand somewhere, by damped least squares from many starts at once."""

import numpy as np

from sim2real.robot.hand import Chain
from sim2real.robot.outline import with_slopes
from sim2real.robot.state import Array

ROUNDS, DAMPING, LONGEST_STEP = 60, 0.01, 0.3


def solve(
    chain: Chain, wanted: Array, weights: Array, starts: Array, low: Array, high: Array
) -> tuple[Array, Array]:
    """(n, joints) positions for (n, 4, 4) poses, and by how much each of 4 columns is then off.

    `weights` has one for each column of a pose: the m that an axis's error of 1 counts as, and 1.
    """

    def errors(q: Array) -> Array:
        off = (chain.pose(q) - wanted[:, None])[..., :3, :] * weights
        return off.reshape(*off.shape[:2], -1)

    q = np.clip(starts, low, high)
    for _ in range(ROUNDS):
        off, slopes = with_slopes(errors, q)
        pull = slopes @ off[..., None]
        stopped = ((q <= low) & (pull[..., 0] > 0)) | ((q >= high) & (pull[..., 0] < 0))
        slopes = slopes * ~stopped[..., None]
        normal = slopes @ slopes.swapaxes(1, 2) + DAMPING**2 * np.eye(q.shape[1])
        step = np.linalg.solve(normal, slopes @ off[..., None])[..., 0]
        step *= LONGEST_STEP / np.maximum(np.abs(step).max(axis=1, keepdims=True), LONGEST_STEP)
        q = np.clip(q - step, low, high)
    return q, np.linalg.norm((chain.pose(q) - wanted)[:, :3], axis=1)
