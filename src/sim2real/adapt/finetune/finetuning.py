"""The seam between `finetune` and a task: bags and a parent to a child, and both compared."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from sim2real.adapt.finetune.choices import Choices
from sim2real.adapt.finetune.comparison import Comparison
from sim2real.bags.log import Log
from sim2real.envs.cores import cores
from sim2real.errors import Refusal
from sim2real.evaluate.workers import Workers
from sim2real.learn.checkpoint import Budget
from sim2real.learn.run import SAVE_EVERY, Status
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.sim.twin import Twin

_LINEAGE = ("command", "imported_from", "sha256", "finetune")


@dataclass(frozen=True)
class Hooks:
    watch: Callable[[Status], None] = lambda _: None
    stop: Callable[[], bool] = lambda: False
    """Ends the learning early. What has been learned is still compared."""
    keep: Callable[[Policy], None] | None = None
    """Is given the result so far, as often as training saves."""


class Finetuning(ABC):
    """Refuses a parent or a log that cannot be used before any long work starts."""

    usual_steps: int
    unit = "steps"

    def __init__(
        self,
        policy: Policy,
        profile: Profile,
        logs: Sequence[Log],
        choices: Choices,
        twin: Twin | None = None,
    ):
        policy.contract.require_fit(profile, policy.source)
        torch.set_num_threads(cores())
        self.policy, self.profile, self.logs, self.choices = policy, profile, logs, choices
        self.twin, self.steps, self.seconds = twin, 0, 0.0

    @abstractmethod
    def prepare(self, say: Callable[[str], None], warn: Callable[[str], None]) -> None:
        """The long work before the learning, such as identifying a `twin`."""

    @abstractmethod
    def iterate(self, progress: Callable[[], float]) -> dict[str, float]:
        """Learn a little, add to `steps`, and give metrics. `progress` goes from 0 to 1."""

    @abstractmethod
    def child(self) -> Policy:
        """The result so far."""

    @abstractmethod
    def compare(self, child: Policy, workers: Workers) -> Comparison: ...

    def learn(self, hooks: Hooks) -> Policy:
        """Until the budget is spent or `hooks.stop()` holds."""
        budget = Budget(minutes=self.choices.minutes, steps=self.choices.limit(self.usual_steps))
        began, kept_at = time.monotonic(), 0.0

        def progress() -> float:
            self.seconds = time.monotonic() - began
            return budget.progress(self.seconds, self.steps)

        while True:
            metrics = self.iterate(progress)
            if not all(map(math.isfinite, metrics.values())):
                raise Refusal(
                    f"Fine-tuning diverged after {self.steps} {self.unit}. Check the policy and "
                    "any twin with sim2real eval, or try another --seed."
                )
            done = progress()
            hooks.watch(Status(self.steps, self.seconds, done, metrics))
            if hooks.keep and self.seconds - kept_at >= SAVE_EVERY:
                hooks.keep(self.child())
                kept_at = self.seconds
            if done >= 1 or hooks.stop():
                return self.child()

    def record(self) -> dict[str, Any]:
        """What a result's provenance says of where it came from."""
        parent, old = self.policy, self.policy.contract.provenance
        return {
            "method": self.choices.method,
            "seed": self.choices.seed,
            "parent": {
                "name": Path(parent.source).name,
                "sha256": parent.sha256,
                "provenance": {key: old[key] for key in _LINEAGE if key in old},
            },
            "data": [
                {"name": Path(log.source).name, "sha256": log.digest}
                | {"seconds": round(log.seconds, 1)}
                for log in self.logs
            ],
            "steps": self.steps,
            "seconds": round(self.seconds, 1),
        }
