"""The whole way: bags to a twin, a parent to a child, and both compared on that twin."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch

from sim2real import __version__
from sim2real.adapt.finetune.actors import Child, Progressive, Residual, Retrained
from sim2real.adapt.finetune.choices import ALIGNING, RUNS, STEPS
from sim2real.adapt.finetune.comparison import Comparison
from sim2real.adapt.finetune.finetuning import Finetuning
from sim2real.adapt.finetune.parent import TOLERANCE, Parent
from sim2real.adapt.finetune.reinforcement import continuing
from sim2real.adapt.finetune.selection import Selection, observes_task, with_new_tasks
from sim2real.adapt.finetune.twins import twin_from
from sim2real.envs.script import records, without_own_terms
from sim2real.errors import Refusal
from sim2real.evaluate.scenario import play_on
from sim2real.evaluate.tally import Tally
from sim2real.evaluate.task import task_of
from sim2real.evaluate.workers import Workers
from sim2real.learn.export import export
from sim2real.learn.learner import Learner
from sim2real.learn.statistics import InputStatistics
from sim2real.policy.contract import Contract
from sim2real.policy.observation import Observer
from sim2real.policy.runner import Policy
from sim2real.sim.parameters import TUNING
from sim2real.sim.twin import Twin
from sim2real.sim.twin_trust import doubt
from sim2real.tasks.velocity.finetuning.alignment import WalkingAlignment
from sim2real.tasks.velocity.finetuning.offline import Correction, Imitation, Lessons
from sim2real.tasks.velocity.finetuning.transitions import Transitions
from sim2real.tasks.velocity.finetuning.twin_recipe import TwinRecipe

_CAVEAT = "These are simulated, on the twin."
_CHECKED = 256  # observations on which the file is checked against torch


class WalkingFinetuning(Finetuning):
    usual_steps = STEPS
    twin: Twin

    def __init__(self, *arguments: Any):
        super().__init__(*arguments)
        policy, choices = self.policy, self.choices
        if choices.retouches:
            raise Refusal(
                f"{policy.source} has no camera, so there are no pixels to adapt. "
                "Use --method adversarial or mmd, without --pixel."
            )
        self._parent = Parent(policy)
        self._bound = choices.bound / np.maximum(
            np.abs(policy.contract.action.scale[policy.contract.driven]), 1e-3
        )
        self._lessons: Lessons | None = None
        self._doubt: str | None = None  # about the twin that `identify` gave
        self._moving = np.ones(1, bool)  # for each task that learns, whether it follows the goal
        if choices.terms:
            TwinRecipe(policy, Twin.load_or_nominal(None, self.profile), choices.terms).rehearse()
        if choices.offline:
            given = Transitions.of(self.logs, policy.contract), self._parent, choices.seed
            if choices.method in ALIGNING:
                self._lessons = WalkingAlignment(*given, policy, self.profile, choices.method)
            elif choices.bags_only:
                self._lessons = Correction(*given, self._bound)
            else:
                self._lessons = Imitation(*given)

    def prepare(self, say: Callable[[str], None], warn: Callable[[str], None]) -> None:
        if self.twin is None:
            say(f"Identifying from {sum(log.seconds for log in self.logs):.0f} s of bag.")
            needed = not self.choices.offline
            self.twin, self._doubt = twin_from(self.logs, self.profile, warn, needed)
        say(f"Learning {'from the bags' if self._lessons else 'in the twin'}.")

    @cached_property
    def _learner(self) -> Learner:
        recipe = TwinRecipe(self.policy, self.twin, self.choices.terms)
        self._moving = recipe.gait.moving
        return continuing(recipe, self._parent, self._child, recipe.noise, self.choices.seed)

    def iterate(self, progress: Callable[[], float]) -> dict[str, float]:
        if not self._lessons:
            metrics = self._learner.iterate(progress())
            self.steps = self._learner.steps
            return metrics
        for taken in self._lessons.study(progress):
            self.steps += taken
        return {}

    def child(self) -> Policy:
        made = self.record()
        if self._lessons:
            child, inputs = self._lessons.child, self._lessons.examples().numpy()
            statistics = InputStatistics(observer := Observer(self.policy.contract))
            statistics.add(inputs[:, np.argsort(observer.layout)[: observer.frame_size]])
        else:
            child, inputs = self._learner.method.actor.mlp, self._learner.environment.actor_input
            statistics, made["twin"] = self._learner.statistics, self.twin.text
        provenance = {"observation": statistics.by_term()} | self._provenance(made)
        inputs = inputs[:: -(-len(inputs) // _CHECKED)]
        model = self._export(child, len(self._moving), provenance, inputs)
        return Policy(model, "The fine-tuned policy")

    def compare(self, child: Policy, workers: Workers) -> Comparison:
        """On robots drawn from the twin's ranges, which the learning has not met."""
        twin, tasks = self.twin, np.flatnonzero(self._moving).tolist() or [0]
        runs = range(self.choices.runs or RUNS)
        before, after = (score(p, twin, runs, workers, tasks) for p in (self.policy, child))
        aligned = self._lessons
        gaps = aligned.gaps() if isinstance(aligned, WalkingAlignment) else None
        return Comparison(before, after, RUNS, True, _CAVEAT, gaps, self._doubt or doubt(twin))

    def _child(self, examples: torch.Tensor) -> Child:
        if self.choices.method == "residual":
            return Residual(self._parent, examples, self._bound)
        if self.choices.method == "progressive":
            return Progressive(self._parent, examples)
        return Retrained(self._parent)

    def _provenance(self, made: dict[str, Any]) -> dict[str, Any]:
        choices, old = self.choices, self.policy.contract.provenance
        # What the parent was trained for still holds, unless the gait is now another's.
        kept: tuple[str, ...] = () if choices.method == "imitate" else ("task", "curriculum")
        kept += ("observation",) if choices.method in ALIGNING else ()
        if not choices.offline and records(old.get("task"), self.policy.source):
            used = [own.record().model_dump(mode="json") for own in self._learner.recipe.own_terms]
            rest = without_own_terms(old["task"], self.policy.source)
            old = old | {"task": old["task"] | {"terms": used} if used else rest}
        own = {
            "bags_only": choices.offline and choices.method not in ALIGNING,
            **({"bound": choices.bound} if choices.method == "residual" else {}),
        }
        return {"version": __version__, "finetune": own | made} | {
            k: old[k] for k in kept if k in old
        }

    def _export(
        self, child: Child, trained: int, provenance: dict[str, Any], inputs: np.ndarray
    ) -> bytes:
        parent = contract = self.policy.contract
        actor: Child | Selection = child
        if self.choices.method == "progressive":
            contract = with_new_tasks(parent, trained)
            provenance["observation"] = _with_tasks(provenance["observation"], contract)
        if len(contract.goal.tasks) > trained and observes_task(contract):
            actor = Selection(child, parent, contract, trained)
            inputs = actor.examples(inputs)
        contract = contract.model_copy(update={"provenance": provenance})
        return export(actor, contract, inputs, tolerance=TOLERANCE)


def score(
    policy: Policy, twin: Twin, runs: range, workers: Workers, tasks: Sequence[int]
) -> Tally[Any]:
    """The runs take turns among the policy's `tasks`, by index."""
    scenario = task_of(policy).scenario(policy, twin.profile, "mujoco")
    return play_on(scenario, [twin.robot(number, TUNING) for number in runs], workers, tasks)


def _with_tasks(statistics: list[dict[str, Any]], contract: Contract) -> list[dict[str, Any]]:
    """Every task is one that the policy knows, so none may count as outside its training."""
    count = len(contract.goal.tasks)
    values = {"mean": 0.5, "std": 0.5, "min": 0.0, "max": 1.0}
    entry = {"term": "task"} | {name: [value] * count for name, value in values.items()}
    return [
        entry if t.term == "task" else statistics[i] for i, t in enumerate(contract.observation)
    ]
