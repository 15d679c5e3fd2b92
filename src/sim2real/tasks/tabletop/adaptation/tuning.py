"""What every way of fine-tuning an arm shares: its student's training goes on, with its teacher."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, cast

import numpy as np
import torch

from sim2real import __version__
from sim2real.adapt.finetune.choices import DOMAIN, EPISODES, FRAMES
from sim2real.adapt.finetune.comparison import Comparison, Evidence
from sim2real.adapt.finetune.finetuning import Finetuning
from sim2real.errors import Refusal
from sim2real.evaluate.judge import TOLERANCE
from sim2real.evaluate.tabletop import Setting, score_episodes
from sim2real.evaluate.task import task_of
from sim2real.evaluate.workers import Workers
from sim2real.policy.runner import Policy
from sim2real.sim.parameters import TRAINING
from sim2real.tasks.tabletop.learning.distillation import Distillation
from sim2real.tasks.tabletop.learning.student import Student
from sim2real.tasks.tabletop.recipe import TabletopRecipe
from sim2real.tasks.tabletop.terms import Env

STUDENT: dict[str, Any] = {
    "robots": 64,
    "memory": 20_000,
    "batch": 64,
    "reuse": 6,
    "learning_rate": [2e-3, 5e-5],
}
METHODS = ("imitate", *DOMAIN)
_CAVEAT = "Success is simulated, in training's look: no bag can tell it."
_KEPT = ("engine", "ranges", "task", "observation")


class ArmTuning(Finetuning):
    usual_steps, unit = FRAMES, "rendered frames"
    school: Distillation

    def __init__(self, *arguments: Any):
        super().__init__(*arguments)
        policy, choices = self.policy, self.choices
        if choices.method not in METHODS:
            raise Refusal(
                f"--method {choices.method} is for walking policies, and {policy.source} is an "
                f"arm's. Choose from: {', '.join(METHODS)}."
            )
        if self.twin:
            raise Refusal("An arm is adapted from its bags alone. Leave --twin out.")
        self.task = TabletopRecipe.of(policy, self.profile, {"student": STUDENT})
        self.parent = self.student(policy)

    @abstractmethod
    def evidence(self, child: Policy) -> Evidence | None:
        """What the part of the recording that was kept back says."""

    def student(self, policy: Policy) -> Student:
        student = Student(self.task)
        student.load_from(policy)
        return student

    def begin(self) -> tuple[np.random.Generator, Student]:
        torch.manual_seed(self.choices.seed)
        return np.random.default_rng([TRAINING, self.choices.seed]), self.student(self.policy)

    def environment(self, random: np.random.Generator) -> Env:
        environment = self.task.environment(random, self.task.keys.student.robots)
        environment.command.tolerance = TOLERANCE[self.task.keys.kind]
        return environment

    def child(self) -> Policy:
        contract, workplace = self.policy.contract, self.task.workplace
        provenance = {key: value for key, value in contract.provenance.items() if key in _KEPT}
        provenance |= {"version": __version__, "finetune": self.record()}
        if workplace != contract.workplace:
            own = self.task.data()
            provenance["task"] = provenance["task"] | {
                key: own[key] for key in ("object", "policy", "script")
            }
            contract = self.task.contract
        model = self.school.student.export(contract.model_copy(update={"provenance": provenance}))
        return Policy(model, "The adapted policy")

    def compare(self, child: Policy, workers: Workers) -> Comparison:
        """In training's engine and kind of look, on field robots, at the child's table."""
        look, runs = "random" if self.task.keys.looks else "plain", self.choices.runs or EPISODES
        table = {"workplace": child.contract.workplace}
        own = cast(Setting, task_of(child).scenario(child, self.profile, "mujoco"))
        later = replace(own, look=look)
        earlier = replace(later, policy=self.policy).under(
            self.policy.contract.model_copy(update=table)
        )
        before, after = (score_episodes(each, runs, workers) for each in (earlier, later))
        return Comparison(before, after, EPISODES, False, _CAVEAT, self.evidence(child))
