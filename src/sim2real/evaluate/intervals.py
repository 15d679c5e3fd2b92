"""95% confidence intervals."""

import math

import numpy as np
import numpy.typing as npt

FEWEST_FOR_INTERVAL = 3

Interval = tuple[float, float]


def mean_interval(values: npt.ArrayLike) -> Interval | None:
    """Student's 95% interval for the mean, or None for too few values."""
    from scipy.special import stdtrit

    sample = np.asarray(values, dtype=float)
    if len(sample) < FEWEST_FOR_INTERVAL:
        return None
    half = stdtrit(len(sample) - 1, 0.975) * sample.std(ddof=1) / np.sqrt(len(sample))
    return float(sample.mean() - half), float(sample.mean() + half)


def rate_interval(successes: int, runs: int) -> Interval:
    """Wilson's 95% interval for a success rate, which stays honest near 0 and 1."""
    z = 1.959964
    middle = (successes + z**2 / 2) / (runs + z**2)
    half = z * math.sqrt(successes * (runs - successes) / runs + z**2 / 4) / (runs + z**2)
    return middle - half if successes else 0.0, middle + half if successes < runs else 1.0


def paired_rate_interval(gains: npt.ArrayLike) -> Interval:
    """Bonett and Price's 95% interval for a difference of rates, from gains of 1, 0 or −1."""
    sample = np.asarray(gains)
    count = len(sample) + 2
    won, lost = (float((sample == gain).sum() + 1) / count for gain in (1, -1))
    half = 1.959964 * math.sqrt((won + lost - (won - lost) ** 2) / count)
    return max(won - lost - half, -1.0), min(won - lost + half, 1.0)


def estimate(value: float | None, interval: Interval | None) -> str:
    """As a table shows it."""
    if value is None:
        return "-"
    return f"{value:.2f}" + (f" ({interval[0]:.2f}–{interval[1]:.2f})" if interval else "")
