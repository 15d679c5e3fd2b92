"""PPO on the teacher, from where cloning left it, while the tolerance tightens."""

from typing import Any

import numpy as np
import torch

from sim2real.envs.episodes import Transition
from sim2real.learn.methods.ppo import Ppo
from sim2real.learn.muon import Muon
from sim2real.learn.networks import Model
from sim2real.learn.ranks import ALONE
from sim2real.tasks.tabletop.learning.head import Head
from sim2real.tasks.tabletop.learning.imitation import tensor
from sim2real.tasks.tabletop.learning.precision import Precision
from sim2real.tasks.tabletop.terms import Env

CRITIC_FIRST = 0.1  # share of the stage; a critic that knew nothing would undo the cloning
CRITIC_RATE, FIRST_RATE = 0.002, 0.00005


class Reinforcement(Ppo):
    def __init__(self, environment: Env, head: Head):
        self._head, self._command = head, environment.command
        self.precision = Precision(environment.command.keys.teacher.tolerance)
        super().__init__(environment, ALONE)
        critic, self.algorithm.learning_rate = self.algorithm.critic, FIRST_RATE
        # The actor's rate follows its divergence, and is far too low for a critic that is new.
        self._critic_optimizer = Muon([critic], CRITIC_RATE)
        hidden = head.mlp.hidden if self.keys.ppo.optimizer == "muon" else None
        self.algorithm.optimizer = (
            Muon([self.player], FIRST_RATE, hidden)
            if hidden
            else torch.optim.Adam(self.player.parameters(), FIRST_RATE)
        )

    def make_player(self) -> Model:
        seen, noise = self.seen_table(), self.keys.ppo.noise
        player = Model(seen, "actor", self.joints, (), None, noise, obs_normalization=False)
        player.mlp = self._head.mlp
        return player

    def seen(self) -> dict[str, torch.Tensor]:
        environment = self.environment
        self._inputs = tensor(environment.actor_input), tensor(self._command.doubtful_sighting())
        features = self._head.features(*self._inputs)
        privileged = tensor(environment.critic_input[:, environment.observer.frame_size :])
        return {"actor": features, "critic": torch.cat([features, privileged], 1)}

    def step(self, action: torch.Tensor) -> Transition:
        command = self._command
        command.tolerance = self.precision.tolerance
        step = super().step(self._head.or_home(action, *self._inputs))
        self.precision.judge(np.isfinite(command.seconds[command.judged]))
        return step

    def learn(self, progress: float) -> dict[str, float]:
        algorithm, waiting = self.algorithm, progress < CRITIC_FIRST
        algorithm.schedule = "fixed" if waiting else "adaptive"
        for group in algorithm.optimizer.param_groups:
            group["lr"] = 0.0 if waiting else algorithm.learning_rate
        for group in self._critic_optimizer.param_groups:
            group["lr"] = float(np.interp(progress, (0, 1), (CRITIC_RATE, CRITIC_RATE / 5)))
        with algorithm.optimizer.register_step_post_hook(self._step_critic):
            metrics = super().learn(progress)
        return metrics | {"tolerance_mm": 1000 * self.precision.tolerance}

    def state(self) -> dict[str, Any]:
        own = {"critic": self._critic_optimizer.state_dict(), "rate": self.algorithm.learning_rate}
        return super().state() | own | {"tolerance": self.precision.tolerance}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._critic_optimizer.load_state_dict(state["critic"])
        self.algorithm.learning_rate = float(state["rate"])
        self.precision.tolerance = float(state["tolerance"])

    def _step_critic(self, *_: Any) -> None:
        self._critic_optimizer.step()
        self._critic_optimizer.zero_grad()
