"""Muon (Jordan et al., 2024): each hidden layer steps equally far in all of its directions.

Frames of history are nearly copies of each other, so Adam's steps go mostly along a few loud
directions. torch's own Muon always works in bfloat16, which most processors only emulate.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from sim2real.learn.networks import MirroredMlp
from sim2real.learn.products import added, coarsened, product

MOMENTUM = 0.9
SIZE = 0.3  # root mean square of a step at a learning rate of 1, which is about Adam's
_QUINTIC, _ROUNDS = (3.4445, -4.7750, 2.0315), 4


class Muon(torch.optim.Adam):
    """Biases and last layers are left to Adam."""

    def __init__(
        self, models: Iterable[nn.Module], learning_rate: float, hidden: Iterable[Any] = ()
    ):
        """`hidden` are the weights of hidden layers, by default those of each MirroredMlp."""
        every = nn.ModuleList(models)
        mlps = [module for module in every.modules() if isinstance(module, MirroredMlp)]
        hidden = list(hidden) or [layer.weight for mlp in mlps for layer in list(mlp)[:-1:2]]
        others = [one for one in every.parameters() if all(one is not w for w in hidden)]
        super().__init__([{"params": others}, {"params": hidden}], learning_rate, fused=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[1]
        for weight in group["params"]:
            state, gradient = self.state[weight], weight.grad
            if gradient is None:
                continue
            if not state:
                state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
            state["momentum"].lerp_(gradient, 1 - MOMENTUM)
            direction = orthogonal(gradient.lerp(state["momentum"], MOMENTUM).flatten(1))
            size = group["lr"] * SIZE * max(direction.shape) ** 0.5
            weight.sub_(direction.reshape(weight.shape), alpha=size)
            weight.grad = None  # so that Adam skips it
        super().step()


def orthogonal(matrix: Tensor) -> Tensor:
    """With the same singular vectors, and singular values near 1 but for the very smallest."""
    if len(matrix) > matrix.shape[1]:
        return orthogonal(matrix.T).T
    (a, b, c), x = _QUINTIC, coarsened(matrix / (matrix.norm() + 1e-12))
    for _ in range(_ROUNDS):
        gram = product(x, x.T)
        x = added(x, a, added(gram, b, gram, gram, c), x)
    return x.float()
