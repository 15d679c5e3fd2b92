"""Actor and critic for rsl-rl, with left-right symmetry built into their weights.

Mirroring the input swaps the two halves of each hidden layer and mirrors the output, so every
sample also teaches its mirror image at no cost (van der Pol et al., MDP homomorphic networks).
"""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from rsl_rl.models import MLPModel
from rsl_rl.modules import EmpiricalNormalization
from tensordict import TensorDict
from torch import Tensor, nn

from sim2real.envs.mirror import Mirror, Turning
from sim2real.learn.products import affine, coarsened
from sim2real.learn.turning import Turn

Seen = Mapping[str, Tensor]
"""Observations by group: "actor" and "critic", each (samples, size)."""
Ends = tuple[Mirror, Mirror] | None
"""The mirrors of a network's input and output, or None for no symmetry."""

NORMALIZER_SAMPLES = 1_200_000  # after these the inputs' scaling stays as it is


class _Image(nn.Module):
    """Averages a tensor with its mirror image, whose entries are `signs` × those at `twins`."""

    def __init__(self, twins: np.ndarray, signs: np.ndarray):
        super().__init__()
        self._twins = nn.Buffer(torch.from_numpy(twins.ravel()), persistent=False)
        self._signs = nn.Buffer(torch.from_numpy(signs).float(), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        image = values.flatten().index_select(0, self._twins).view_as(values)
        return image.mul_(self._signs).lerp_(values, 0.5)


class _Tie(torch.autograd.Function):
    """A mirror undoes itself, so the gradient is averaged alike. autograd would scatter it."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, image: _Image) -> Tensor:
        ctx.image = image
        return image.forward(values)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None]:
        return ctx.image.forward(grads[0]), None


class MirroredLinear(nn.Linear):
    """A linear layer for which `layer(before(x))` equals `after(layer(x))`."""

    def __init__(self, before: Mirror, after: Mirror, gain: float):
        super().__init__(len(before), len(after))
        nn.init.normal_(self.weight, std=gain / math.sqrt(len(before)))
        nn.init.zeros_(self.bias)
        twins = after.source[:, None] * len(before) + before.source
        signs = np.outer(after.signs, before.signs)
        self._weight_image = _Image(twins, signs)
        self._bias_image = _Image(after.source, after.signs)
        self.held: tuple[Tensor, Tensor] | None = None
        """What `tied` gives, while the layer is `frozen`."""

    def tied(self) -> tuple[Tensor, Tensor]:
        """The weight and bias in effect: the stored ones, averaged with their mirror images."""
        return _Tie.apply(self.weight, self._weight_image), _Tie.apply(self.bias, self._bias_image)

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

    def forward(self, x: Tensor) -> Tensor:
        *hidden, last = self
        x = coarsened(x) if hidden else x
        for layer in hidden:
            x = layer(x)
        return last(x.float())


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
        self._turn: Turn | None = None
        self._turn_back: Turn | None = None

    def turn_by(self, turnings: Mapping[str, Turning]) -> None:
        """Those of `Recipe.turnings`. Only the mean action is turned back, and no drawn one."""
        self._turn = Turn(turnings[self._name])
        self._turn_back = Turn(turnings["action"], back=True) if self.distribution else None

    def forward(self, obs: Seen, *arguments: Any, **options: Any) -> Tensor:
        outputs = super().forward(obs, *arguments, **options)
        return self._turn_back(outputs, obs[self._name]) if self._turn_back else outputs

    def get_latent(self, obs: Seen, *_: Any, **__: Any) -> Tensor:
        return self.obs_normalizer(self._inputs(obs))

    def update_normalization(self, obs: Seen) -> None:
        if self.obs_normalization:
            learn_scaling(self.obs_normalizer, self._inputs(obs), self._mirror)

    def _inputs(self, obs: Seen) -> Tensor:
        own = obs[self._name]
        return self._turn(own, own) if self._turn else own
