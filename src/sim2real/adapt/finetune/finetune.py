"""The whole way: bags to a twin, a parent to a child, and both compared on that twin."""

import hashlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import onnx
import torch
from onnx import helper

from sim2real import __version__
from sim2real.adapt.finetune.actors import Child, Progressive, Residual, Retrained
from sim2real.adapt.finetune.alignment import WalkingAlignment
from sim2real.adapt.finetune.comparison import Comparison, score
from sim2real.adapt.finetune.offline import Correction, Imitation, Lessons
from sim2real.adapt.finetune.parent import TOLERANCE, Parent
from sim2real.adapt.finetune.recipe import ALIGNING, RUNS, Recipe
from sim2real.adapt.finetune.reinforcement import TwinLearner
from sim2real.adapt.finetune.selection import Selection, observes_task, with_new_tasks
from sim2real.adapt.finetune.transitions import Transitions
from sim2real.adapt.identification.identify import identify
from sim2real.bags.log import Log
from sim2real.errors import Refusal
from sim2real.evaluate.workers import Workers
from sim2real.learn.checkpoint import Budget
from sim2real.learn.cores import cores
from sim2real.learn.export import export
from sim2real.learn.run import SAVE_EVERY, Status
from sim2real.learn.statistics import InputStatistics
from sim2real.policy.contract import METADATA_KEY, Contract
from sim2real.policy.observation import Observer
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.sim.parameters import TUNING
from sim2real.sim.twin import Twin
from sim2real.sim.twin_trust import POOR_REPLAY, doubt

_LINEAGE = ("command", "imported_from", "sha256", "finetune")
_CHECKED = 256  # observations on which the file is checked against torch


@dataclass(frozen=True)
class Hooks:
    watch: Callable[[Status], None] = lambda _: None
    stop: Callable[[], bool] = lambda: False
    """Ends the learning early. What has been learned is still compared."""
    keep: Callable[[Policy], None] | None = None
    """Is given the result so far, as often as training saves."""

    def stop_or_keep(self, so_far: Callable[[], Policy]) -> Callable[[], bool]:
        """What a learner asks between its steps."""
        kept_at = time.monotonic()

        def stop() -> bool:
            nonlocal kept_at
            if self.keep and time.monotonic() - kept_at >= SAVE_EVERY:
                self.keep(so_far())
                kept_at = time.monotonic()
            return self.stop()

        return stop


@dataclass(frozen=True)
class Learned:
    policy: Policy
    steps: int
    tasks: tuple[int, ...]  # those that learned and that follow a goal, by index


class Finetuning:
    """Refuses a parent or a log that cannot be used before any long work starts."""

    def __init__(self, policy: Policy, profile: Profile, logs: Sequence[Log], recipe: Recipe):
        policy.contract.require_fit(profile, policy.source)
        if recipe.retouches:
            raise Refusal(
                f"{policy.source} has no camera, so there are no pixels to adapt. "
                "Use --method adversarial or mmd, without --pixel."
            )
        if policy.contract.goal.kind != "velocity":
            raise Refusal(
                f"{policy.source} is a {policy.contract.goal.kind} policy, and only walking ones "
                "can be fine-tuned. Train it anew with: sim2real train TASK --twin twin.yaml"
            )
        torch.set_num_threads(cores())
        self.policy, self.profile, self.logs, self.recipe = policy, profile, logs, recipe
        self._parent = Parent(policy)
        self._bound = recipe.bound / np.maximum(np.abs(policy.contract.action.scale), 1e-3)
        self._lessons: Lessons | None = None
        self._doubt: str | None = None  # about the twin that `identify` gave
        if recipe.offline:
            given = Transitions.of(logs, policy.contract), self._parent, recipe.seed
            if recipe.method in ALIGNING:
                self._lessons = WalkingAlignment(*given, policy, profile, recipe.method)
            elif recipe.bags_only:
                self._lessons = Correction(*given, self._bound)
            else:
                self._lessons = Imitation(*given)

    def identify(self, warn: Callable[[str], None]) -> Twin:
        """Each log adds to what the earlier ones showed. Our own walks are fitted as one, last."""
        walks = [log for log in self.logs if log.provenance and log.provenance.policy_sha256]
        logs = [log for log in self.logs if all(log is not walk for walk in walks)]
        twin, refusals = None, []
        for log in [*logs, _joined(walks)] if walks else logs:
            try:
                found = identify(log, known=twin)
            except Refusal as refusal:
                refusals.append(refusal)
                continue
            twin = found.twin
            self._doubt = self._doubt or (POOR_REPLAY if found.poor else None)
            for sentence in found.warnings:
                warn(sentence)
        if twin is None and not self.recipe.offline:
            raise refusals[0]
        for each in refusals:
            warn(f"Left out of the twin: {each}")
        if twin is None:
            warn("With no twin, the comparison is on field robots, and says little about yours.")
            self._doubt = "no twin could be identified from the bags"
        return twin or Twin.load_or_nominal(None, self.profile)

    def learn(self, twin: Twin, hooks: Hooks) -> Learned:
        recipe, began = self.recipe, time.monotonic()
        budget = Budget(minutes=recipe.minutes, steps=recipe.step_limit)
        learner = self._lessons or TwinLearner(
            self.policy, twin, self._parent, self._child, recipe.seed
        )
        stop = hooks.stop_or_keep(lambda: self._learned(learner, twin, began).policy)
        if isinstance(learner, TwinLearner):
            learner.spend(budget, hooks.watch, stop)
        else:
            learner.spend(budget, stop)
        return self._learned(learner, twin, began)

    def _learned(self, learner: Lessons | TwinLearner, twin: Twin, began: float) -> Learned:
        made: dict[str, Any] = {}
        moving: Any  # (tasks that learn,) whether each follows the goal
        if isinstance(learner, TwinLearner):
            child, steps, moving = learner.method.child, learner.steps, learner.task.gait.moving
            inputs, statistics = learner.environment.actor_input, learner.statistics
            made["twin"] = twin.text
        else:
            child, steps, moving = learner.child, learner.taken, np.ones(1, bool)
            inputs, observer = learner.examples().numpy(), Observer(self.policy.contract)
            statistics = InputStatistics(observer)
            statistics.add(inputs[:, np.argsort(observer.layout)[: observer.frame_size]])
        made |= {"steps": steps, "seconds": round(time.monotonic() - began, 1)}
        provenance = {"observation": statistics.by_term()} | self._provenance(made)
        inputs = inputs[:: -(-len(inputs) // _CHECKED)]
        model = self._export(child, len(moving), provenance, inputs)
        tasks = tuple(np.flatnonzero(moving).tolist()) or (0,)
        return Learned(Policy(model, "The fine-tuned policy"), steps, tasks)

    def compare(self, learned: Learned, twin: Twin, workers: Workers) -> Comparison:
        """On robots drawn from the twin's ranges, which the learning has not met."""
        robots = [twin.robot(number, TUNING) for number in range(self.recipe.runs or RUNS)]
        both = self.policy, learned.policy
        before, after = (score(p, self.profile, robots, workers, learned.tasks) for p in both)
        aligned = self._lessons
        gaps = aligned.gaps() if isinstance(aligned, WalkingAlignment) else None
        return Comparison(before, after, gaps, self._doubt or doubt(twin))

    def _child(self, examples: torch.Tensor) -> Child:
        if self.recipe.method == "residual":
            return Residual(self._parent, examples, self._bound)
        if self.recipe.method == "progressive":
            return Progressive(self._parent, examples)
        return Retrained(self._parent)

    def _provenance(self, made: dict[str, Any]) -> dict[str, Any]:
        recipe, old = self.recipe, self.policy.contract.provenance
        # What the parent was trained for still holds, unless the gait is now another's.
        kept: tuple[str, ...] = () if recipe.method == "imitate" else ("task", "curriculum")
        kept += ("observation",) if recipe.method in ALIGNING else ()
        own = {
            "method": recipe.method,
            "bags_only": recipe.offline and recipe.method not in ALIGNING,
            **({"bound": recipe.bound} if recipe.method == "residual" else {}),
            "seed": recipe.seed,
            **lineage(self.policy, self.logs),
        }
        return {"version": __version__, "finetune": own | made} | {
            k: old[k] for k in kept if k in old
        }

    def _export(
        self, child: Child, trained: int, provenance: dict[str, Any], inputs: np.ndarray
    ) -> bytes:
        parent = contract = self.policy.contract
        actor: Child | Selection = child
        if self.recipe.method == "progressive":
            contract = with_new_tasks(parent, trained)
            provenance["observation"] = _with_tasks(provenance["observation"], contract)
        if len(contract.goal.tasks) > trained and observes_task(contract):
            actor = Selection(child, parent, contract, trained)
            inputs = actor.examples(inputs)
        contract = contract.model_copy(update={"provenance": provenance})
        return export(actor, contract, inputs, tolerance=TOLERANCE)


def lineage(parent: Policy, logs: Sequence[Log]) -> dict[str, Any]:
    """What a result's provenance says of where it came from."""
    old = parent.contract.provenance
    return {
        "parent": {
            "name": Path(parent.source).name,
            "sha256": parent.sha256,
            "provenance": {key: old[key] for key in _LINEAGE if key in old},
        },
        "data": [
            {"name": Path(log.source).name, "sha256": log.digest, "seconds": round(log.seconds, 1)}
            for log in logs
        ],
    }


class Compared(Protocol):
    def to_data(self) -> dict[str, Any]: ...


def with_comparison(policy: Policy, comparison: Compared | None) -> bytes:
    """A fine-tuned policy's file, which then says whether it was recommended."""
    data, model = policy.contract.to_data(), onnx.load_from_string(policy.model)
    data["provenance"]["finetune"] |= comparison.to_data() if comparison else {"recommended": False}
    helper.set_model_props(model, {METADATA_KEY: Contract.parse(data, policy.source).to_json()})
    return bytes(model.SerializeToString())


def _joined(logs: Sequence[Log]) -> Log:
    if len(logs) == 1:
        return logs[0]
    return replace(
        logs[0],
        source=", ".join(log.source for log in logs),
        segments=tuple(segment for log in logs for segment in log.segments),
        digest=hashlib.sha256("".join(log.digest for log in logs).encode()).hexdigest(),
    )


def _with_tasks(statistics: list[dict[str, Any]], contract: Contract) -> list[dict[str, Any]]:
    """Every task is one that the policy knows, so none may count as outside its training."""
    count = len(contract.goal.tasks)
    values = {"mean": 0.5, "std": 0.5, "min": 0.0, "max": 1.0}
    entry = {"term": "task"} | {name: [value] * count for name, value in values.items()}
    return [
        entry if t.term == "task" else statistics[i] for i, t in enumerate(contract.observation)
    ]
