"""Actor and critic for rsl-rl, with left-right symmetry built into their weights.

Mirroring the input swaps the two halves of each hidden layer and mirrors the output, so every
sample also teaches its mirror image at no cost (van der Pol et al., MDP homomorphic networks).
"""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from rsl_rl.models import MLPModel
from rsl_rl.modules import EmpiricalNormalization
from tensordict import TensorDict
from torch import Tensor, nn

from sim2real.envs.cores import cores
from sim2real.envs.mirror import Mirror

Seen = Mapping[str, Tensor]
"""Observations by group: "actor" and "critic", each (samples, size)."""
Ends = tuple[Mirror, Mirror] | None
"""The mirrors of a network's input and output, or None for no symmetry."""

NORMALIZER_SAMPLES = 1_200_000  # after these the inputs' scaling stays as it is
SPLIT_ABOVE = 10_000_000  # multiplications; a smaller product is done before a thread wakes

# Threads of our own sleep when idle, where those of BLAS spin.
_THREADS = 4
_POOL = ThreadPoolExecutor(_THREADS)


class _Affine(torch.autograd.Function):
    """x Wᵀ + b through numpy, whose BLAS is over twice as fast as torch's on AMD processors."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return product(x, weight.T).add_(bias)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        (x, weight), grad = ctx.saved_tensors, grads[0]
        to_input = product(grad, weight) if ctx.needs_input_grad[0] else None
        return to_input, product(grad.T, x), grad.sum(dim=0)


def affine(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    if torch.jit.is_tracing():  # for export, which cannot see into numpy
        return nn.functional.linear(x, weight, bias)
    if not torch.is_grad_enabled():
        return product(x, weight.T).add_(bias)
    return _Affine.apply(x, weight, bias)


def product(a: Tensor, b: Tensor) -> Tensor:
    """a @ b, without a gradient."""
    if not a.is_cpu:
        return a.detach() @ b.detach()
    left, right = a.detach().numpy(), b.detach().numpy()
    parts = min(cores(), _THREADS) if left.size * right.shape[1] > SPLIT_ABOVE else 1
    if parts == 1:
        return torch.from_numpy(left @ right)
    result = np.empty((len(left), right.shape[1]), left.dtype)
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
        self._twins = nn.Buffer(torch.from_numpy(twins.ravel()), persistent=False)
        signs = torch.from_numpy(np.outer(after.signs, before.signs)).float()
        self._signs = nn.Buffer(signs, persistent=False)
        self._bias_twins = nn.Buffer(torch.from_numpy(after.source), persistent=False)
        self._bias_signs = nn.Buffer(torch.from_numpy(after.signs).float(), persistent=False)
        self.held: tuple[Tensor, Tensor] | None = None
        """What `tied` gives, while the layer is `frozen`."""

    def tied(self) -> tuple[Tensor, Tensor]:
        """The weight and bias in effect: the stored ones, averaged with their mirror images."""
        image = self.weight.flatten().index_select(0, self._twins).view_as(self.weight)
        bias = self.bias + self._bias_signs * self.bias[self._bias_twins]
        return (self.weight + self._signs * image) / 2, bias / 2

    def forward(self, x: Tensor) -> Tensor:
        weight, bias = self.held or self.tied()
        return affine(x, weight, bias)


@contextlib.contextmanager
def frozen(model: nn.Module) -> Iterator[None]:
    """Run a model many times without gradients, and without tying its weights anew each time."""
    layers = [layer for layer in model.modules() if isinstance(layer, MirroredLinear)]
    with torch.no_grad():
        try:
            for layer in layers:
                layer.held = layer.tied()
            yield
        finally:
            for layer in layers:
                layer.held = None


def hidden_mirror(width: int) -> Mirror:
    return Mirror(np.roll(np.arange(width), width // 2), np.ones(width))


class MirroredMlp(nn.Sequential):
    """With the default `gain` of its last layer, an untrained robot stands in its default pose."""

    def __init__(
        self, inputs: int, outputs: int, widths: Sequence[int], ends: Ends, gain: float = 0.05
    ):
        if ends is None:
            mirrors = [Mirror.same(size) for size in (inputs, *widths, outputs)]
        else:
            mirrors = [ends[0], *map(hidden_mirror, widths), ends[1]]
        layers: list[nn.Module] = []
        for before, after in pairwise(mirrors[:-1]):
            layers += [MirroredLinear(before, after, gain=1.4), nn.SiLU()]
        super().__init__(*layers, MirroredLinear(mirrors[-2], mirrors[-1], gain))


def learn_scaling(
    normalizer: EmpiricalNormalization, values: Tensor, mirror: Mirror | None
) -> None:
    if normalizer.count < NORMALIZER_SAMPLES:
        values = values[::5]  # A fifth of a rollout is plenty.
        if mirror is not None:  # Lopsided statistics would break the symmetry.
            values = torch.cat([values, values.new_tensor(mirror(values.cpu().numpy()))])
        normalizer.update(values)


class Model(MLPModel):
    """Reads the observation group of its own name. With `noise` it is a Gaussian policy."""

    def __init__(
        self,
        observations: TensorDict,
        name: str,
        outputs: int,
        widths: Sequence[int],
        ends: Ends,
        noise: float | None = None,
        **options: Any,
    ):
        """`options` replace those given to rsl-rl's MLPModel."""
        gaussian = {"class_name": "GaussianDistribution", "init_std": noise, "std_type": "log"}
        usual = {
            "obs_normalization": True,
            "network_cfg": {"class_name": MirroredMlp, "widths": widths, "ends": ends},
            "distribution_cfg": None if noise is None else gaussian,
        }
        super().__init__(observations, {name: [name]}, name, outputs, **usual | options)
        self._name, self._mirror = name, ends[0] if ends else None

    def get_latent(self, obs: Seen, *_: Any, **__: Any) -> Tensor:
        return self.obs_normalizer(obs[self._name])

    def update_normalization(self, obs: Seen) -> None:
        if self.obs_normalization:
            learn_scaling(self.obs_normalizer, obs[self._name], self._mirror)
