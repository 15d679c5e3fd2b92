"""Losses that fall as two batches of features come to be distributed alike."""

from typing import Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional

BANDWIDTHS = (0.03, 0.125, 0.5, 2.0)  # as shares of the mean squared distance
CRITIC_WIDTH, CRITIC_RATE = 64, 2e-3


class Discrepancy(Protocol):
    def __call__(self, simulated: Tensor, recorded: Tensor, kinds: Tensor | None = None) -> Tensor:
        """Each side is (samples, features). With the (samples, kinds) shares that both have in
        each kind, a sample is only like those of its own."""


def discrepancy(method: str, features: int, kinds: int = 0) -> Discrepancy:
    return Adversary(features, kinds) if method == "adversarial" else mmd


def mmd(simulated: Tensor, recorded: Tensor, kinds: Tensor | None = None) -> Tensor:
    """Maximum mean discrepancy under several Gaussian kernels (Long et al., 2015)."""
    both = _scaled(simulated, recorded)
    lengths = both.square().sum(dim=1)
    squares = (lengths[:, None] + lengths - 2 * both @ both.T).clamp(min=0) / (2 * both.shape[1])
    kernel = torch.stack([torch.exp(-squares / width) for width in BANDWIDTHS]).mean(dim=0)
    if kinds is not None:
        kernel = kernel * (kinds @ kinds.T).repeat(2, 2)
    signs = torch.cat(
        [x.new_full((len(x),), s / len(x)) for x, s in ((simulated, 1), (recorded, -1))]
    )
    return (signs @ kernel @ signs + 1e-6).sqrt()


class Adversary:
    """A critic that learns to tell the two apart, by one step at each call (Ganin et al., 2016).

    The loss is that of passing each for the other, whose gradient lasts while the critic wins.
    """

    def __init__(self, features: int, kinds: int = 0):
        self._critic = nn.Sequential(
            nn.utils.parametrizations.spectral_norm(nn.Linear(features, CRITIC_WIDTH)),
            nn.LeakyReLU(0.2),
            nn.utils.parametrizations.spectral_norm(nn.Linear(CRITIC_WIDTH, CRITIC_WIDTH)),
            nn.LeakyReLU(0.2),
            nn.Linear(CRITIC_WIDTH, max(kinds, 1)),
        )
        self._optimizer = torch.optim.Adam(self._critic.parameters(), CRITIC_RATE, (0.5, 0.99))

    def __call__(self, simulated: Tensor, recorded: Tensor, kinds: Tensor | None = None) -> Tensor:
        both = _scaled(simulated, recorded)
        truth = (torch.arange(len(both)) < len(simulated)).float()
        own = 1 if kinds is None else kinds.repeat(2, 1)

        def loss(features: Tensor, sides: Tensor) -> Tensor:
            odds = (self._critic(features) * own).sum(dim=1)
            return functional.binary_cross_entropy_with_logits(odds, sides)

        self._optimizer.zero_grad()
        loss(both.detach(), truth).backward()
        self._optimizer.step()
        return loss(both, 1 - truth)


def _scaled(simulated: Tensor, recorded: Tensor) -> Tensor:
    """Both as one batch of unit spread, so that shrinking the features gains nothing."""
    both = torch.cat([simulated, recorded])
    both = both - both.mean(dim=0)
    return both / (both.square().mean() + 1e-12).sqrt()
