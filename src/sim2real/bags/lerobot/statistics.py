"""The statistics by which LeRobot normalizes a feature."""

from typing import Any

import numpy as np
import numpy.typing as npt

from sim2real.robot.state import Pixels

Statistics = dict[str, list[Any]]
QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
SAMPLED_SIDE = 150  # pixels; a larger frame is thinned to between this and twice as many


def of_values(values: npt.NDArray[Any]) -> Statistics:
    """Of (frames,) or (frames, size)."""
    rows = values.reshape(len(values), -1).astype(np.float64)
    found = {name: getattr(rows, name)(axis=0) for name in ("min", "max", "mean", "std")}
    found |= {name: np.quantile(rows, share, axis=0) for name, share in QUANTILES.items()}
    return {name: row.tolist() for name, row in found.items()} | {"count": [len(rows)]}


def levels_in(pixels: Pixels) -> npt.NDArray[np.int64]:
    """(3, 256) how often each level occurs in each channel. Those of several frames add up."""
    step = max(max(pixels.shape[:2]) // SAMPLED_SIDE, 1)
    planes = pixels[::step, ::step].reshape(-1, 3).T
    return np.array([np.bincount(plane, minlength=256) for plane in planes])


def of_levels(counts: npt.NDArray[np.int64], frames: int) -> Statistics:
    """Each is (3, 1, 1), for levels from 0 to 1."""
    levels, shares = np.arange(256) / 255, counts / counts.sum(axis=1, keepdims=True)
    mean, seen = shares @ levels, np.where(counts, levels, np.nan)
    found = {
        "min": np.nanmin(seen, axis=1),
        "max": np.nanmax(seen, axis=1),
        "mean": mean,
        "std": np.sqrt((shares * np.square(levels - mean[:, None])).sum(axis=1)),
    }
    for name, share in QUANTILES.items():
        found[name] = levels[(shares.cumsum(axis=1) >= share).argmax(axis=1)]
    return {name: row.reshape(3, 1, 1).tolist() for name, row in found.items()} | {
        "count": [frames]
    }
