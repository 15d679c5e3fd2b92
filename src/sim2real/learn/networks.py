"""Actor and critic for rsl-rl, with left-right symmetry built into their weights.

Mirroring the input swaps the two halves of each hidden layer and mirrors the output, so every
sample also teaches its mirror image at no cost (van der Pol et al., MDP homomorphic networks).
"""

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from rsl_rl.models import MLPModel
from tensordict import TensorDict
from torch import Tensor, nn

from sim2real.learn.mirror import Mirror

NORMALIZER_SAMPLES = 1_200_000  # after these the inputs' scaling stays as it is
SPLIT_ABOVE = 10_000_000  # multiplications; a smaller product is done before a thread wakes

# Threads of our own sleep when idle, where those of BLAS spin.
_THREADS = min(os.cpu_count() or 1, 4)
_POOL = ThreadPoolExecutor(_THREADS)


class _Affine(torch.autograd.Function):
    """x Wᵀ + b through numpy, whose BLAS is over twice as fast as torch's on AMD processors."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _product(x, weight.T).add_(bias)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        (x, weight), grad = ctx.saved_tensors, grads[0]
        to_input = _product(grad, weight) if ctx.needs_input_grad[0] else None
        return to_input, _product(grad.T, x), grad.sum(dim=0)


def _product(a: Tensor, b: Tensor) -> Tensor:
    left, right = a.detach().numpy(), b.detach().numpy()
    result = np.empty((len(left), right.shape[1]), left.dtype)
    parts = _THREADS if left.size * right.shape[1] > SPLIT_ABOVE else 1
    first, *rest = (
        slice(len(left) * i // parts, len(left) * (i + 1) // parts) for i in range(parts)
    )

    def multiply(rows: slice) -> None:
        np.matmul(left[rows], right, out=result[rows])

    others = [_POOL.submit(multiply, rows) for rows in rest]
    multiply(first)
    for other in others:
        other.result()
    return torch.from_numpy(result)


class MirroredLinear(nn.Linear):
    """A linear layer for which `layer(before(x))` equals `after(layer(x))`."""

    def __init__(self, before: Mirror, after: Mirror, gain: float):
        super().__init__(len(before), len(after))
        nn.init.normal_(self.weight, std=gain / math.sqrt(len(before)))
        nn.init.zeros_(self.bias)
        twins = after.source[:, None] * len(before) + before.source
        self._twins = torch.from_numpy(twins.ravel())
        self._signs = torch.from_numpy(np.outer(after.signs, before.signs)).float()
        self._bias_twins = torch.from_numpy(after.source)
        self._bias_signs = torch.from_numpy(after.signs).float()

    def tied(self) -> tuple[Tensor, Tensor]:
        """The weight and bias in effect: the stored ones, averaged with their mirror images."""
        image = self.weight.flatten().index_select(0, self._twins).view_as(self.weight)
        bias = self.bias + self._bias_signs * self.bias[self._bias_twins]
        return (self.weight + self._signs * image) / 2, bias / 2

    def forward(self, x: Tensor) -> Tensor:
        return _Affine.apply(x, *self.tied())


class MirroredMlp(nn.Sequential):
    def __init__(
        self, inputs: int, outputs: int, widths: Sequence[int], ends: tuple[Mirror, Mirror] | None
    ):
        if ends is None:
            mirrors = [Mirror.same(size) for size in (inputs, *widths, outputs)]
        else:
            hidden = [Mirror(np.roll(np.arange(n), n // 2), np.ones(n)) for n in widths]
            mirrors = [ends[0], *hidden, ends[1]]
        layers: list[nn.Module] = []
        for before, after in pairwise(mirrors[:-1]):
            layers += [MirroredLinear(before, after, gain=1.4), nn.SiLU()]
        # A small last layer makes the untrained robot stand in its default pose.
        super().__init__(*layers, MirroredLinear(mirrors[-2], mirrors[-1], gain=0.05))


class Model(MLPModel):
    """Reads the observation group of its own name. `ends` mirror its input and its output."""

    def __init__(
        self,
        observations: TensorDict,
        name: str,
        outputs: int,
        widths: Sequence[int],
        ends: tuple[Mirror, Mirror] | None,
        noise: float | None = None,
    ):
        gaussian = {"class_name": "GaussianDistribution", "init_std": noise, "std_type": "log"}
        super().__init__(
            observations,
            {name: [name]},
            name,
            outputs,
            obs_normalization=True,
            network_cfg={"class_name": MirroredMlp, "widths": widths, "ends": ends},
            distribution_cfg=None if noise is None else gaussian,
        )
        self._name, self._ends = name, ends

    def get_latent(self, obs: TensorDict, *_: Any, **__: Any) -> Tensor:
        return self.obs_normalizer(obs[self._name])

    def update_normalization(self, obs: TensorDict) -> None:
        if self.obs_normalizer.count < NORMALIZER_SAMPLES:
            values = obs[self._name][::5]  # A fifth of a rollout is plenty.
            if self._ends is not None:  # Lopsided statistics would break the symmetry.
                image = torch.from_numpy(self._ends[0](values.numpy())).float()
                values = torch.cat([values, image])
            self.obs_normalizer.update(values)
