"""What every method has: an environment to collect in, its symmetry, and an actor to deploy."""

from abc import ABC, abstractmethod
from typing import Any, cast

import numpy as np
import torch
from tensordict import TensorDict
from torch import nn

from sim2real.envs.episodes import Episodes, Transition
from sim2real.learn.export import export
from sim2real.learn.networks import Ends, Seen
from sim2real.learn.ranks import Ranks
from sim2real.learn.recipe import Recipe
from sim2real.policy.contract import Contract

CHECKED = 1024  # robots, on whose inputs an export is run one at a time


class Method(ABC):
    actor: Any
    """A module that reads the group "actor" alone, and so can be deployed."""
    stage = "task"
    """What the task's own metrics are logged under."""

    def __init__(self, environment: Episodes[Any], ranks: Ranks):
        self.environment, self.ranks = environment, ranks
        self.recipe = cast(Recipe, environment.config)
        self.keys = self.recipe.keys
        self.mirrors = {} if self.recipe.continues else self.recipe.mirrors(environment)
        self.robots, self.joints = environment.observer.last_action.shape
        self.primer = (primer := self.recipe.primer()) and primer.to(ranks.device)

    def prepare(self, progress: float) -> None:  # noqa: B027
        """Before each rollout. A method of several stages may change its environment here."""

    def step(self, action: torch.Tensor) -> Transition:
        """Transition the environment with what the actor gave for its present input."""
        if self.primer:
            action = action + self.primer(self.tensor(self.environment.actor_input))
        return self.environment.step(action.cpu().numpy())

    @abstractmethod
    def collect(self, progress: float) -> list[Transition]:
        """One rollout, `progress` (0 to 1) of the way through the run."""

    @abstractmethod
    def learn(self, progress: float) -> dict[str, float]:
        """Learn from the last rollout, and give metrics."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """Tensors and plain values only, so that it loads without running code."""

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None: ...

    @property
    def deployed(self) -> nn.Module:
        return _Primed(self.actor, self.primer) if self.primer else self.actor

    def export(self, contract: Contract) -> bytes:
        inputs = self.environment.actor_input[:CHECKED]
        return export(self.deployed, contract, inputs, self.ranks.device)

    def provenance(self) -> dict[str, Any]:
        """What it adds to the policy's."""
        return {}

    def ends(self, before: str, after: str) -> Ends:
        return (self.mirrors[before], self.mirrors[after]) if self.mirrors else None

    def seen(self) -> dict[str, torch.Tensor]:
        inputs = {"actor": self.environment.actor_input, "critic": self.environment.critic_input}
        return {name: self.tensor(values) for name, values in inputs.items()}

    def seen_table(self) -> TensorDict:
        """The same, in the slower form that rsl-rl takes."""
        return TensorDict(self.seen(), batch_size=[self.robots])

    def tensor(self, values: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(values).to(self.ranks.device, torch.float32)


class _Primed(nn.Module):
    def __init__(self, actor: nn.Module, primer: nn.Module):
        super().__init__()
        self.actor, self.primer = actor, primer

    def forward(self, seen: Seen) -> torch.Tensor:
        return self.actor(seen) + self.primer(seen["actor"])
