"""PPO (Schulman et al., 2017), with a critic that sees true values."""

from typing import Any

import numpy as np
import torch
from rsl_rl.storage import RolloutStorage

from sim2real.envs.episodes import Episodes, Transition
from sim2real.learn.methods.estimation import Estimating
from sim2real.learn.methods.method import Method
from sim2real.learn.methods.ppo_update import LeanPpo
from sim2real.learn.muon import Muon
from sim2real.learn.networks import Model, frozen
from sim2real.learn.ranks import Ranks


class Ppo(Method):
    def __init__(self, environment: Episodes[Any], ranks: Ranks):
        super().__init__(environment, ranks)
        keys, seen = self.keys.ppo, self.seen_table()
        self.actor = self.player = self.make_player()
        """The model that PPO improves."""
        critic = Model(seen, "critic", 1, self.keys.network.critic, self.ends("critic", "value"))
        if not self.recipe.continues and (turnings := self.recipe.turnings(environment)):
            self.player.turn_by(turnings)
            critic.turn_by(turnings)
        shape = self.robots, keys.horizon, seen, [self.joints]
        storage = RolloutStorage("rl", *shape, ranks.device)
        self.algorithm = self.make_algorithm(self.player, critic, storage)

    def make_algorithm(
        self, player: Model, critic: Model, storage: RolloutStorage, learning_rate: float = 0.001
    ) -> LeanPpo:
        keys = self.keys.ppo
        algorithm = LeanPpo(
            player,
            critic,
            storage,
            num_learning_epochs=keys.epochs,
            num_mini_batches=keys.batches,
            gamma=keys.discount,
            lam=keys.gae_lambda,
            learning_rate=learning_rate,
            **self.ranks.for_rsl_rl,
        )
        algorithm.estimation_coef = keys.estimation
        if keys.optimizer == "muon":
            algorithm.optimizer = Muon([player, critic], learning_rate)
        if self.ranks.count > 1:
            algorithm.broadcast_parameters()
        return algorithm

    def make_player(self) -> Model:
        if self.keys.network.estimates:
            return Estimating(self)
        widths, ends = self.keys.network.actor, self.ends("actor", "action")
        return Model(self.seen_table(), "actor", self.joints, widths, ends, self.keys.ppo.noise)

    def collect(self, progress: float) -> list[Transition]:
        """Fills rsl-rl's storage directly: its own way works out values a step at a time."""
        storage, player, steps = self.algorithm.storage, self.player, []
        groups = dict(storage.observations.items())
        self._means, noise = torch.empty_like(storage.actions), torch.randn_like(storage.actions)
        with frozen(player):
            player.distribution.update(self._means[0])
            noise *= player.output_std
            for step in range(len(noise)):
                for name, values in (seen := self.seen()).items():
                    groups[name][step] = values
                self._means[step] = mean = player(seen)
                storage.actions[step] = action = mean + noise[step]
                steps.append(self.step(action))
        self._steps = steps
        return steps

    def learn(self, progress: float) -> dict[str, float]:
        keys, algorithm = self.keys.ppo, self.algorithm
        algorithm.entropy_coef = float(np.interp(progress, (0, 1), keys.entropy))
        algorithm.desired_kl = float(np.interp(progress, (0, 1), keys.kl))
        self._complete_storage()
        losses, state = algorithm.update()
        metrics = state | {f"{name}_loss": value for name, value in losses.items()}
        return {f"ppo/{name}": value for name, value in metrics.items()}

    def state(self) -> dict[str, Any]:
        return {"ppo": self.algorithm.save()}

    def restore(self, state: dict[str, Any]) -> None:
        self.algorithm.load(state["ppo"], None, strict=True)

    @torch.no_grad()
    def _complete_storage(self) -> None:
        algorithm, storage, player = self.algorithm, self.algorithm.storage, self.player
        reward, failed, timed_out = (
            self.tensor(np.array([getattr(step, name) for step in self._steps]))[..., None]
            for name in ("reward", "failed", "timed_out")
        )
        storage.values[:] = algorithm.critic(storage.observations.flatten(0, 1)).view_as(reward)
        # An episode that is cut short would have gone on earning.
        storage.rewards[:] = reward + algorithm.gamma * storage.values * timed_out
        storage.dones[:] = failed + timed_out
        player.distribution.update(self._means)
        storage.actions_log_prob[:] = player.get_output_log_prob(storage.actions)[..., None]
        parts = player.output_distribution_params
        storage.distribution_params = tuple(p.expand_as(self._means).contiguous() for p in parts)
        algorithm.compute_returns(self.seen())
        if clip := self.keys.ppo.advantage_clip:
            # A fall's is fifty times the usual size, so a few would make up the whole gradient.
            centred = storage.advantages - storage.advantages.median()
            limit = clip * centred.abs().mean()
            clipped = centred.clamp(-limit, limit)
            storage.advantages = (clipped - clipped.mean()) / (clipped.std() + 1e-8)
