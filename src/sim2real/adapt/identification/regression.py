"""Robust Gauss-Newton steps under a prior, and intervals that allow for correlated residuals."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize, stats

from sim2real.adapt.identification.unknowns import Unknowns
from sim2real.robot.state import Array, Mask

CONFIDENCE = 0.95
OUTLIER = 3.0  # σ at which a residual's weight is halved
PRIOR_TAILS = 3.0  # degrees of freedom of Student's t
BLOCKS = 24  # that are left out in turn
MOST_NOISE = 0.8  # share of the information in any direction that may be put down to noise


@dataclass(frozen=True)
class Linear:
    """Equations about one estimate. Samples are in order of time."""

    residuals: Array  # (samples, channels)
    jacobian: Array  # (samples, channels, unknowns)


class Regression:
    """The normal equations at `estimate`, in units of each unknown's finite-difference step.

    `noisier` is the same equations from a log with as much sensor noise again. What that adds to
    the normal equations is taken off them, which undoes the bias of noisy regressors (Nakamura's
    corrected score, with the correction simulated).
    """

    def __init__(
        self,
        unknowns: Unknowns,
        estimate: Array,
        equations: Linear,
        valid: Mask,
        floor: float,
        noisier: Linear | None = None,
        worth: Array | float = np.inf,
    ):
        """`valid` is (samples, channels), and `floor` the least σ that a channel can have.

        `worth` is the most independent samples that each channel may count as.
        """
        self._unknowns, self._estimate, self._valid = unknowns, estimate, valid
        self._unit = unit = unknowns.flat("step")
        residuals = equations.residuals
        pairs = [_spread(r[v], floor) for r, v in zip(residuals.T, valid.T, strict=True)]
        self._sigma, repeats = np.array(pairs).T
        self._repeats = repeats + valid.sum(axis=0) / worth
        squares = (residuals / (OUTLIER * self._sigma)) ** 2
        root = np.sqrt(valid / (self._repeats * (1 + squares))) / self._sigma
        # A robust loss curves less than its weights say, by this factor.
        curvature = (1 - squares) / (1 + squares)
        self._curvature = max(float(np.average(curvature, weights=valid / (1 + squares))), 0.5)

        def products(r: Array, jacobian: Array) -> Array:
            """(blocks, unknowns + 1, unknowns + 1), with the residual last."""
            found = []
            for rows in np.array_split(np.arange(len(r)), min(BLOCKS, len(r))):
                table = np.concatenate([jacobian[rows] * unit, r[rows, :, None]], axis=2)
                table = (table * root[rows, :, None])[valid[rows]]
                found.append(table.T @ table)
            return np.array(found)

        self._blocks = products(residuals, equations.jacobian)
        offset = (estimate - unknowns.flat("centre")) / unit
        scale = unknowns.flat("scale") / unit
        self._prior = (PRIOR_TAILS + 1) / (PRIOR_TAILS * scale**2 + offset**2)
        self._hessian = self._blocks[:, :-1, :-1].sum(axis=0) + np.diag(self._prior)
        if noisier is not None:
            added = curvature * (noisier.residuals - residuals)
            noise = products(added, noisier.jacobian - equations.jacobian)
            shares, basis = linalg.eigh(noise[:, :-1, :-1].sum(axis=0), self._hessian)
            mixed = self._hessian @ basis
            self._hessian = mixed * (1 - np.minimum(shares, MOST_NOISE)) @ mixed.T
            # Where there is little but noise, a full correction would push the estimate anywhere.
            kept = MOST_NOISE / np.maximum(shares, MOST_NOISE)
            self._blocks[:, :-1, -1] -= noise[:, :-1, -1] @ basis * kept @ mixed.T
        self._gradient = self._blocks[:, :-1, -1].sum(axis=0) + self._prior * offset

    def cost(self, estimate: Array, residuals: Array) -> float:
        """What the steps lower, for comparing other estimates under the same weights."""
        misses = OUTLIER**2 * np.log1p((residuals / (OUTLIER * self._sigma)) ** 2) / self._repeats
        offset = (estimate - self._unknowns.flat("centre")) / self._unknowns.flat("scale")
        doubt = (PRIOR_TAILS + 1) * np.log1p(offset**2 / PRIOR_TAILS)
        return float(misses[self._valid].sum() + doubt.sum())

    def step(self, damping: float = 0.0) -> Array:
        """The next estimate, within the bounds. `damping` is Marquardt's."""
        upper = linalg.cholesky(self._hessian + damping * np.diag(np.diag(self._hessian)))
        target = -linalg.solve_triangular(upper, self._gradient, trans="T")
        lowest, highest = (self._unknowns.flat(end) for end in ("lowest", "highest"))
        bounds = ((lowest - self._estimate) / self._unit, (highest - self._estimate) / self._unit)
        change = optimize.lsq_linear(upper, target, bounds, method="bvls").x
        return np.clip(self._estimate + change * self._unit, lowest, highest)

    def margins(self) -> Array:
        """(unknowns,) half of each interval.

        A jackknife over stretches of time assumes nothing about the noise, but misses an error
        that every stretch repeats. The residuals' own autocorrelation shows that, so the wider of
        the two counts.
        """
        inverse = linalg.inv(self._hessian)
        hessians, scores = self._blocks[:, :-1, :-1], self._blocks[:, :-1, -1]
        plain = hessians.sum(axis=0) + np.diag(self._prior)
        # Without a block, the others pull harder, by as much as that block knew.
        pulls = np.linalg.solve(plain - hessians, (scores - scores.mean(axis=0))[..., None])[..., 0]
        moves = pulls @ plain @ inverse / self._curvature
        jackknife = np.sum(moves**2, axis=0) + inverse**2 @ self._prior
        tail = (1 + CONFIDENCE) / 2
        wider = np.maximum(
            stats.t.ppf(tail, max(len(moves) - 1, 1)) * np.sqrt(jackknife),
            stats.norm.ppf(tail) * np.sqrt(np.diag(inverse)),
        )
        return wider * self._unit


def _spread(residuals: Array, floor: float) -> tuple[float, float]:
    """A robust σ, and how many samples in a row say as much as one independent one."""
    if len(residuals) < 8:
        return np.inf, 1.0
    sigma = max(1.4826 * float(np.median(np.abs(residuals))), floor)
    tame = np.clip(residuals, -OUTLIER * sigma, OUTLIER * sigma)
    run = int(np.sqrt(len(tame)))
    sums = np.convolve(tame, np.ones(run), "valid")
    return sigma, max(float(np.mean(sums**2) / (run * np.mean(tame**2) + 1e-30)), 1.0)
