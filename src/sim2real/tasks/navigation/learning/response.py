"""The stand-in's ranges for one robot, from how it followed its goals in some logs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sim2real.bags.log import Log
from sim2real.errors import Refusal
from sim2real.policy.phase import Phase
from sim2real.robot.state import Array

SHORTEST = 5.0  # s of walking
EXCITED = 0.1  # m/s or rad/s, the least spread of the goals along an axis that is fitted
SLOWEST = 0.1, 1.0  # the least gain, and the most lag in s, of a robot that follows at all
DOUBT = 0.15  # of each value, by which the ranges are wider


def fit_response(logs: Sequence[Log], period: float) -> dict[str, Any]:
    """Keys of `stand_in`. The lag stands for any delay too."""
    rows = np.concatenate([np.zeros((0, 3, 3)), *(r for log in logs for r in _rows(log, period))])
    goals, before, after = rows.transpose(1, 2, 0)
    axes = [axis for axis in range(3) if len(rows) and goals[axis].std() > EXCITED]
    if len(rows) * period < SHORTEST or not axes:
        raise Refusal(
            f"The bags have under {SHORTEST:g} s of walking at changing speeds. "
            "Record the robot on its way to a few goals."
        )
    fits = []
    for axis in axes:
        causes = np.column_stack([goals[axis], before[axis]])
        driven, kept = weights = np.linalg.lstsq(causes, after[axis], rcond=None)[0]
        share = np.clip(1 - kept, 1e-3, 1)
        wobble = np.std(after[axis] - causes @ weights) / share
        fits.append((driven / max(1 - kept, 1e-3), period * (1 / share - 1), wobble))
    gains, lags, wobbles = np.transpose(fits)
    if gains.min() < SLOWEST[0] or lags.max() > SLOWEST[1]:
        raise Refusal("In the bags the robot does not follow its goal. Fine-tune its walk first.")
    ranges = {"gain": gains, "lag": lags, "wobble": wobbles}
    wider = np.array([1 - DOUBT, 1 + DOUBT])
    return {name: (wider * (v.min(), v.max())).round(3).tolist() for name, v in ranges.items()}


def _rows(log: Log, period: float) -> list[Array]:
    """Each (n, 3, 3): the goal, the last period's mean velocity and this one's, by axis."""
    found = []
    for segment in log.segments:
        if not (steps := segment.steps) or steps.states.linear_velocity is None:
            continue
        motion = steps.states.linear_velocity[:, :2], steps.states.angular_velocity[:, 2:]
        values = np.hstack([steps.goals, *motion])
        values[steps.phases != Phase.RUNNING.value] = np.nan
        bins = (segment.times[steps.rows] / period + 1e-3).astype(int)
        _, firsts, counts = np.unique(bins, return_index=True, return_counts=True)
        means = np.add.reduceat(values, firsts) / counts[:, None]
        rows = np.stack([means[1:, :3], means[:-1, 3:], means[1:, 3:]], axis=1)
        found.append(rows[np.isfinite(rows).all(axis=(1, 2)) & rows[:, 0].any(axis=1)])
    return found
