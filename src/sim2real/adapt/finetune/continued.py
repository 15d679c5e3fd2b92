"""Fine-tuning that goes on with the PPO of a policy's own task, on a recipe that fits one robot."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from sim2real import __version__, schema
from sim2real.adapt.finetune.actors import Retrained
from sim2real.adapt.finetune.finetuning import Finetuning
from sim2real.adapt.finetune.parent import TOLERANCE, Parent
from sim2real.adapt.finetune.reinforcement import continuing
from sim2real.envs.script import without_own_terms
from sim2real.errors import Refusal
from sim2real.learn.export import export
from sim2real.learn.keys import LearningKeys
from sim2real.learn.recipe import Recipe
from sim2real.learn.task_file import TaskFile, merge
from sim2real.policy.runner import Policy

K = TypeVar("K", bound=LearningKeys)
GENTLY = {
    "network": {"estimates": []},
    "curriculum": {"start": 1},
    "ppo": {"robots": 512, "noise": 0.15, "entropy": [0, 0], "kl": [0.01, 0.003]},
}


class Continued(Finetuning):
    def __init__(self, *arguments: Any):
        super().__init__(*arguments)
        if self.choices.method != "twin":
            raise Refusal(f"{self.policy.source} can only go on learning. Leave --method out.")
        self._parent = Parent(self.policy)
        self.made: dict[str, Any] = {}
        """What the child's record has beside the usual."""

    def keys(self, model: type[K], shipped: str, changes: Mapping[str, Any]) -> K:
        """The parent's task, or for an imported one the `shipped` one, with those changes."""
        policy, terms = self.policy, self.choices.terms
        own = policy.contract.provenance.get("task")
        own = own if isinstance(own, dict) else TaskFile.read(shipped).data
        self._task = merge(own if terms else without_own_terms(own, policy.source), dict(changes))
        data = merge(self._task, GENTLY) | {"robot": self.profile.name, "terms": terms}
        return schema.validate(
            model, data, f"The provenance of {policy.source}", self.profile.joints
        )

    def begin(self, recipe: Recipe) -> None:
        parent, noise = self._parent, np.full(len(recipe.contract.driven), recipe.keys.ppo.noise)
        self._learner = continuing(
            recipe, parent, lambda _: Retrained(parent), noise, self.choices.seed
        )

    def iterate(self, progress: Callable[[], float]) -> dict[str, float]:
        metrics = self._learner.iterate(progress())
        self.steps = self._learner.steps
        return metrics

    def child(self) -> Policy:
        learner, made = self._learner, self.record() | self.made
        provenance = {"version": __version__, "finetune": made, "task": self._task}
        provenance["observation"] = learner.statistics.by_term()
        contract = self.policy.contract.model_copy(update={"provenance": provenance})
        inputs = learner.environment.actor_input
        model = export(learner.method.actor.mlp, contract, inputs, tolerance=TOLERANCE)
        return Policy(model, "The fine-tuned policy")
