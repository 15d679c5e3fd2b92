"""SAC (Haarnoja et al., 2018) from rsl-rl, with critics that see true values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from rsl_rl.algorithms import SAC
from rsl_rl.models import QMLPModel
from rsl_rl.storage import ReplayBuffer
from torch import Tensor

from sim2real.envs.episodes import Episodes, Transition
from sim2real.envs.mirror import Mirror
from sim2real.learn.keys import MethodKeys
from sim2real.learn.methods.method import Method
from sim2real.learn.muon import Muon
from sim2real.learn.networks import Ends, MirroredMlp, Model, Seen, frozen, learn_scaling
from sim2real.learn.ranks import Ranks

ACTOR_PACE = 0.2  # of the critics' learning rate, or it runs ahead and exploits their errors


class Sac(Method):
    keys: MethodKeys

    def __init__(self, environment: Episodes[Any], ranks: Ranks):
        super().__init__(environment, ranks)
        keys, ppo = self.keys.sac, self.keys.ppo
        self.actor = _Squashed(self)
        self._algorithm = SAC(
            self.actor,
            [_Critic(self), _Critic(self)],
            ReplayBuffer(self.robots, keys.memory // ranks.count, device=ranks.device),
            num_updates=2 * max(1, round(keys.updates * ppo.horizon / 2)),
            batch_size=max(2, keys.batch // ranks.count),
            num_return_steps=min(3, ppo.horizon),
            gamma=keys.discount,
            tau=0.08,
            num_warmup_transitions=0,  # Uniform actions would only teach falling.
            actor_learning_rate=keys.learning_rate * ACTOR_PACE,
            critic_learning_rate=keys.learning_rate,
            alpha_learning_rate=keys.learning_rate,
            init_alpha=0.002,
            target_entropy_std=keys.noise,
            critic_loss_type="mse",
            exploration_type="gaussian",
            **ranks.for_rsl_rl,
        )
        if ppo.optimizer == "muon":
            self._algorithm.critic_optimizer = Muon(self._algorithm.critics, keys.learning_rate)
            self._algorithm.actor_optimizer = Muon([self.actor], keys.learning_rate * ACTOR_PACE)
        if ranks.count > 1:
            self._algorithm.broadcast_parameters()

    def collect(self, progress: float) -> list[Transition]:
        algorithm, steps, seen = self._algorithm, [], self.seen_table()
        with frozen(self.actor):
            for _ in range(self.keys.ppo.horizon):
                steps.append(step := self.step(algorithm.act(seen)))
                # An episode that is cut short goes on from its last state but one, as in PPO.
                extras = {"time_outs": self.tensor(step.timed_out), "final_obs": seen}
                seen, ended = self.seen_table(), self.tensor(step.failed | step.timed_out)
                algorithm.process_env_step(seen, self.tensor(step.reward), ended, extras)
        return steps

    def learn(self, progress: float) -> dict[str, float]:
        losses, _ = self._algorithm.update()
        temperature = self._algorithm.log_alpha.detach().exp().item()
        return {"sac/temperature": temperature, **{f"sac/{n}_loss": v for n, v in losses.items()}}

    def state(self) -> dict[str, Any]:
        return {"sac": self._algorithm.save()}

    def restore(self, state: dict[str, Any]) -> None:
        self._algorithm.load(state["sac"], None, strict=True)


class _MeanAndSpread(MirroredMlp):
    def __init__(self, inputs: int, outputs: Sequence[int], widths: Sequence[int], ends: Ends):
        if ends:
            unsigned = Mirror(ends[1].source, np.ones(len(ends[1])))
            ends = ends[0], Mirror.join([ends[1], unsigned])
        super().__init__(inputs, 2 * outputs[1], widths, ends)
        self._joints = outputs[1]

    @property
    def output_layer(self) -> torch.nn.Module:
        """Where rsl-rl sets the initial spread."""
        return self[len(self) - 1]

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x).reshape(-1, 2, self._joints)


class _Squashed(Model):
    def __init__(self, method: Sac):
        keys, ends = method.keys, method.ends("actor", "action")
        widths, limit = keys.network.actor, keys.sac.action_limit
        super().__init__(
            method.seen_table(),
            "actor",
            method.joints,
            widths,
            ends,
            network_cfg={"class_name": _MeanAndSpread, "widths": widths, "ends": ends},
            distribution_cfg={
                "class_name": "SquashedGaussianDistribution",
                "init_std": keys.ppo.noise / limit,
                "std_range": (0.01, 1.3 * keys.ppo.noise / limit),
                "action_range": (-limit, limit),
            },
        )


class _Critic(QMLPModel):
    def __init__(self, method: Sac):
        mirrors, ends = method.mirrors, None
        if mirrors:
            ends = Mirror.join([mirrors["critic"], mirrors["action"]]), mirrors["value"]
        network = {"class_name": MirroredMlp, "widths": method.keys.network.critic, "ends": ends}
        seen, groups = method.seen_table(), {"critic": ["critic"]}
        super().__init__(
            seen, groups, "critic", 1, method.joints, obs_normalization=True, network_cfg=network
        )
        self._mirror, self._limit = mirrors.get("critic"), method.keys.sac.action_limit

    def forward(self, obs: Seen, actions: Tensor) -> Tensor:
        """rsl-rl gives the actions as shares of their limit, which are small beside the rest."""
        return self.mlp(torch.cat([self.obs_normalizer(obs["critic"]), self._limit * actions], 1))

    def update_normalization(self, obs: Seen) -> None:
        learn_scaling(self.obs_normalizer, obs["critic"], self._mirror)
