"""DAgger (Ross et al., 2011): the pupil drives more and more, and its master labels every step."""

from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sim2real.envs.episodes import Transition
from sim2real.learn.methods.method import Method
from sim2real.learn.muon import Muon
from sim2real.learn.ranks import ALONE
from sim2real.robot.state import Array
from sim2real.tasks.tabletop.learning.memory import Memory
from sim2real.tasks.tabletop.terms import Env

HANDOVER = 0.3  # share of the stage, after which the pupil drives every robot
SHAKEN = 0.5  # share of the robots whose actions are disturbed, to show the way back
SHAKE, SHAKE_MEMORY = 0.5, 0.8  # the largest σ of that, and what a step keeps of the last one's
WARM_UP = 0.02  # share of the stage in which the learning rate rises


def tensor(values: np.ndarray) -> Tensor:
    return torch.from_numpy(values).float()


class Imitation(Method):
    def __init__(
        self,
        environment: Env,
        memory: int,
        optimizer: Muon,
        horizon: int,
    ):
        super().__init__(environment, ALONE)
        self.memory, self._random, robots = Memory(memory), environment.random, environment.robots
        self._optimizer, self._horizon = optimizer, horizon
        self._rank = self._random.permutation(robots) / robots
        self._sizes = SHAKE * np.maximum(1 - np.arange(robots) / (SHAKEN * robots), 0)[:, None]
        environment.command.counted = self._sizes[:, 0] == 0  # those that are not disturbed
        self._shake = np.zeros_like(environment.observer.last_action)

    @abstractmethod
    def actions(self) -> tuple[Array, Array]:
        """The master's and the pupil's, for the present step, which this also memorizes."""

    def collect(self, progress: float) -> list[Transition]:
        """One rollout, `progress` (0 to 1) of the way through the stage."""
        steps = []
        for _ in range(self._horizon):
            with torch.no_grad():
                master, pupil = self.actions()
            new = self._random.standard_normal(master.shape) * np.sqrt(1 - SHAKE_MEMORY**2)
            self._shake = SHAKE_MEMORY * self._shake + self._sizes * new
            driving = np.where(self._rank[:, None] < progress / HANDOVER, pupil, master)
            steps.append(self.environment.step(driving + self._shake))
        return steps

    def state(self) -> dict[str, Any]:
        """The memory is not part of it: it fills again."""
        return {"optimizer": self._optimizer.state_dict()}

    def restore(self, state: dict[str, Any]) -> None:
        self._optimizer.load_state_dict(state["optimizer"])

    def _set_rate(self, rates: tuple[float, float], progress: float) -> None:
        rate = np.interp(progress, (0, WARM_UP, 0.3, 1), (rates[0] / 3, rates[0], *rates))
        for group in self._optimizer.param_groups:
            group["lr"] = float(rate)

    def _descend(self, loss: Tensor) -> None:
        self._optimizer.zero_grad()
        loss.backward()
        weights = [weight for group in self._optimizer.param_groups for weight in group["params"]]
        nn.utils.clip_grad_norm_(weights, 10.0, foreach=True)
        self._optimizer.step()
