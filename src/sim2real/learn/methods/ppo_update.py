"""PPO's update, for networks so small that rsl-rl's bookkeeping costs as much as their arithmetic.

It gathers each minibatch once for all epochs, draws no actions, and has the processes meet once
for each step where rsl-rl's meet three times. Its losses and its learning rate are rsl-rl's.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

import torch
import torch.distributed as dist
from rsl_rl.algorithms import PPO
from torch import Tensor

from sim2real.learn.methods.estimation import Estimating
from sim2real.learn.networks import Seen

RATES, RATE_STEP = (1e-5, 1e-2), 1.5
_GAUSSIAN_ENTROPY = (1 + math.log(math.tau)) / 2  # of each axis, at a spread of 1


@dataclass(frozen=True)
class _Minibatch:
    seen: Seen
    actions: Tensor  # (samples, joints), like the two that follow
    means: Tensor
    spreads: Tensor
    log_likelihoods: Tensor  # (samples,), like the two that follow
    advantages: Tensor
    returns: Tensor


class LeanPpo(PPO):
    """For a Gaussian policy without memory, whose spread does not depend on what it sees."""

    learning_rate: float
    estimation_coef = 0.0

    def update(self) -> tuple[dict[str, float], dict[str, float]]:
        batches = list(self._minibatches()) * self.num_learning_epochs
        losses = [self._step(batch) for batch in batches]
        seen = self.storage.observations.flatten(0, 1)
        self.actor.update_normalization(seen)
        self.critic.update_normalization(seen)
        self.storage.clear()
        noise = self.actor.distribution.log_std_param.exp().mean().item()
        state = {"learning_rate": self.learning_rate, "noise": noise}
        return {name: fmean(each[name] for each in losses) for name in losses[0]}, state

    def _minibatches(self) -> Iterator[_Minibatch]:
        storage = self.storage
        seen = {name: values.flatten(0, 1) for name, values in storage.observations.items()}
        wide = [part.flatten(0, 1) for part in (storage.actions, *storage.distribution_params)]
        narrow = [
            p.flatten() for p in (storage.actions_log_prob, storage.advantages, storage.returns)
        ]
        order = torch.randperm(len(wide[0]), device=self.device)
        for rows in order.tensor_split(self.num_mini_batches):
            own = {name: values.index_select(0, rows) for name, values in seen.items()}
            yield _Minibatch(own, *(part.index_select(0, rows) for part in (*wide, *narrow)))

    def _step(self, batch: _Minibatch) -> dict[str, float]:
        """Gives the losses."""
        means, log_spread = self.actor(batch.seen), self.actor.distribution.log_std_param
        narrowness = (-log_spread).exp()
        entropy = (log_spread + _GAUSSIAN_ENTROPY).sum()
        surprise = ((batch.actions - means) * narrowness).square().sum(dim=1)
        ratio = ((len(log_spread) - surprise) / 2 - entropy - batch.log_likelihoods).exp()
        clipped = ratio.clamp(1 - self.clip_param, 1 + self.clip_param)
        surrogate = -torch.minimum(batch.advantages * ratio, batch.advantages * clipped).mean()
        value = (self.critic(batch.seen).flatten() - batch.returns).square().mean()
        losses = {"value": value, "surrogate": surrogate, "entropy": -entropy}
        total = surrogate + self.value_loss_coef * value - self.entropy_coef * entropy
        if isinstance(self.actor, Estimating):
            losses["estimation"] = self.actor.error(batch.seen, self.critic)
            total = total + self.estimation_coef * losses["estimation"]
        self.optimizer.zero_grad()
        total.backward()
        with torch.no_grad():
            wider = batch.spreads[0] * narrowness
            moved = ((batch.means - means) * narrowness).square().sum() / len(means)
            divergence = (moved + (wider.square() - 1).sum()) / 2 - wider.log().sum()
            self._adapt_rate(self._average_and_clip(divergence))
            self.optimizer.step()
        return {name: loss.item() for name, loss in losses.items()}

    def _average_and_clip(self, divergence: Tensor) -> float:
        """The gradients, over all processes. The divergence travels with them, and is given."""
        models = [
            [one for one in model.parameters() if one.grad is not None]
            for model in (self.actor, self.critic)
        ]
        flat = torch.cat([*(p.grad.flatten() for own in models for p in own), divergence[None]])
        if self.is_multi_gpu:
            dist.all_reduce(flat)
            flat /= self.gpu_world_size
        sizes = [[one.numel() for one in own] for own in models]
        for own, size, part in zip(models, sizes, flat[:-1].split([*map(sum, sizes)]), strict=True):
            part *= (self.max_grad_norm / (part.norm() + 1e-6)).clamp(max=1)
            for one, gradient in zip(own, part.split(size), strict=True):
                one.grad = gradient.view_as(one)
        return flat[-1].item()

    def _adapt_rate(self, divergence: float) -> None:
        if self.schedule != "adaptive":
            return
        if divergence > 2 * self.desired_kl:
            self.learning_rate = max(RATES[0], self.learning_rate / RATE_STEP)
        elif 0 < divergence < self.desired_kl / 2:
            self.learning_rate = min(RATES[1], self.learning_rate * RATE_STEP)
        for group in self.optimizer.param_groups:
            group["lr"] = self.learning_rate
