"""PPO in a twin, for an actor that knows its task and a critic that knows nothing yet."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sim2real.adapt.finetune.actors import Child
from sim2real.adapt.finetune.parent import Parent
from sim2real.envs.episodes import Episodes
from sim2real.learn.learner import Learner
from sim2real.learn.methods.method import Method
from sim2real.learn.methods.ppo import Ppo
from sim2real.learn.muon import Muon
from sim2real.learn.networks import Model, Seen
from sim2real.learn.ranks import ALONE, Ranks
from sim2real.learn.recipe import Recipe
from sim2real.robot.state import Array

MakeChild = Callable[[Tensor], Child]
"""Is given (samples, size) observations of the parent's walk."""

WARM_UP = 6  # rollouts from which the critic alone learns
FIRST_STEPS = 40  # that the parent takes, to show what its observations are like
CRITIC_RATE, FIRST_ACTOR_RATE, NOISE_RATE = 3e-3, 2e-4, 2e-3
ACTOR_RATES = (1e-6, 1e-2)
ANCHOR = 0.001  # weight of the divergence from the parent, beside PPO's normalized advantages


def continuing(recipe: Recipe, parent: Parent, make: MakeChild, noise: Array, seed: int) -> Learner:
    """Its method's `actor.mlp` is the child, which starts with that (actions,) noise."""

    def method(environment: Episodes[Any], _: Ranks) -> Method:
        examples = []
        for _step in range(FIRST_STEPS):
            examples.append(x := torch.from_numpy(environment.actor_input))
            environment.step(parent(x).numpy())
        return _Continuing(environment, make(torch.cat(examples)), noise)

    return Learner(recipe, seed, make_method=method)


class _Player(Model):
    """A child as rsl-rl's Gaussian policy. It keeps the scaling that it was learned with."""

    def __init__(self, method: "_Continuing", noise: Tensor):
        super().__init__(
            method.seen_table(), "actor", method.joints, (2,), None, 1.0, obs_normalization=False
        )
        self.mlp, self._pull = method.child, ANCHOR / noise**2
        self.distribution.log_std_param.data[:] = noise.log()

    def forward(self, obs: Seen, **_: Any) -> Tensor:
        mean = self.mlp(obs)
        if mean.requires_grad:
            # PPO's loss has no place for a further term, so its gradient is added instead.
            away = mean.detach() - obs["parent"][:, -mean.shape[1] :]
            mean.register_hook(lambda gradient: gradient + self._pull * away / len(away))
        return mean


class _Optimizers:
    """Several, where rsl-rl has a place for one."""

    def __init__(self, *each: torch.optim.Optimizer):
        self.each = each

    def zero_grad(self) -> None:
        for optimizer in self.each:
            optimizer.zero_grad()

    def step(self) -> None:
        for optimizer in self.each:
            optimizer.step()


class _Continuing(Ppo):
    """The actor has a learning rate of its own, which holds each update to the task's `kl`."""

    def __init__(self, environment: Episodes[Any], child: Child, noise: Array):
        self._noise = noise
        self.child, self._rollouts, self._rate = child, 0, FIRST_ACTOR_RATE
        super().__init__(environment, ALONE)
        self.algorithm.schedule = "fixed"
        self.algorithm.optimizer = _Optimizers(
            child.optimizer(self.joints, 0.0),
            torch.optim.Adam(self.player.distribution.parameters()),
            Muon([self.algorithm.critic], CRITIC_RATE),
        )

    def make_player(self) -> Model:
        return _Player(self, self.tensor(self._noise))

    def seen(self) -> dict[str, Tensor]:
        seen = super().seen()
        return seen | {"parent": self.child.inherited(seen["actor"])}

    def learn(self, progress: float) -> dict[str, float]:
        algorithm, warm = self.algorithm, self._rollouts >= WARM_UP
        if not self._rollouts:
            self._start_critic()
        self._rollouts += 1
        for optimizer, rate in zip(
            algorithm.optimizer.each, (self._rate, NOISE_RATE), strict=False
        ):
            for group in optimizer.param_groups:
                group["lr"] = rate if warm else 0.0
        metrics = super().learn(progress)
        with torch.no_grad():
            moved = self.child(algorithm.storage.observations[-1]) - self._means[-1]
            kl = float(
                (moved / self.player.distribution.log_std_param.exp()).square().sum(dim=1).mean()
                / 2
            )
        if warm:
            factor = np.clip(math.sqrt(algorithm.desired_kl / max(kl, 1e-9)), 0.5, 1.5)
            self._rate = float(np.clip(self._rate * factor, *ACTOR_RATES))
        return metrics | {"ppo/kl": kl, "ppo/learning_rate": self._rate}

    @torch.no_grad()
    def _start_critic(self) -> None:
        """At the mean value, which bootstrapping would take many rollouts to find."""
        critic = self.algorithm.critic
        critic.update_normalization(self.algorithm.storage.observations.flatten(0, 1))
        reward, failed = np.mean([(step.reward, step.failed) for step in self._steps], axis=(0, 2))
        critic.mlp[-1].bias[:] = reward / (1 - self.keys.ppo.discount * (1 - failed))
