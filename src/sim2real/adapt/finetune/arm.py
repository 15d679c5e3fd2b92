"""The whole way for an arm: unlabelled bags and a parent to a child, and both compared."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from sim2real import __version__
from sim2real.adapt.domain.encoder_alignment import align_encoders, encoder_gap
from sim2real.adapt.domain.experience import read_experience
from sim2real.adapt.domain.gaps import LINE, Gaps
from sim2real.adapt.domain.image_alignment import ImageAlignment
from sim2real.adapt.domain.retouching import Donors, RetouchingCameras
from sim2real.adapt.finetune.finetune import Hooks, lineage
from sim2real.adapt.finetune.recipe import ALIGNING, EPISODES, FRAMES, Recipe
from sim2real.bags.log import Log
from sim2real.bags.options import LogOptions
from sim2real.errors import Refusal
from sim2real.evaluate.gap.footage import Footage
from sim2real.evaluate.gap.measure import IMAGES, PROPRIOCEPTION
from sim2real.evaluate.gap.posing import Patches, Stage
from sim2real.evaluate.gap.repeating import repeated
from sim2real.evaluate.gap.sight import counterparts, image_gap
from sim2real.evaluate.results import TOLERABLE_STOPS
from sim2real.evaluate.tabletop import Setting, TableTally, score_episodes
from sim2real.evaluate.tally import PASSING_SCORE
from sim2real.evaluate.workers import Workers
from sim2real.learn.arm import sighting as sightings
from sim2real.learn.arm.distillation import Distillation
from sim2real.learn.arm.imitation import tensor
from sim2real.learn.arm.student import Student
from sim2real.learn.arm.task import ArmTask
from sim2real.learn.checkpoint import Budget
from sim2real.learn.cores import cores
from sim2real.learn.run import Status
from sim2real.policy.camera import normalize
from sim2real.policy.runner import Policy
from sim2real.robot.state import Array
from sim2real.sim.parameters import TRAINING

STUDENT: dict[str, Any] = {
    "robots": 64,
    "memory": 20_000,
    "batch": 64,
    "reuse": 6,
    "learning_rate": [2e-3, 5e-5],
}
NEAR = 0.12  # of x or y over depth, within which a policy has found the object: about 7°
_KEPT = ("engine", "ranges", "task", "observation")


@dataclass(frozen=True)
class Sight:
    """What held-out frames say of a parent and its child."""

    gaps: Gaps
    found: tuple[float, float] | None  # the share in which each sees the object where its colour is

    @property
    def objection(self) -> str | None:
        if self.found and self.found[1] < self.found[0]:
            return "it finds the object in fewer of the recorded frames than its parent"
        if self.gaps.objection or self.found:
            return self.gaps.objection
        return "no held-out frame shows the object, so nothing says that it is found"

    def to_data(self) -> dict[str, Any]:
        found = self.found and dict(zip(("before", "after"), self.found, strict=True))
        return self.gaps.to_data() | {"found": found}


@dataclass(frozen=True)
class ArmComparison:
    sight: Sight
    before: TableTally
    after: TableTally

    @property
    def objection(self) -> str | None:
        """Why the result is not recommended, if it is not."""
        if len(self.after.faults) > len(self.before.faults):
            return "it is stopped more often in simulation than its parent"
        if self.after.score < self.before.score:
            return "it succeeds less often in simulation than its parent"
        if self.after.score < PASSING_SCORE:
            return f"it succeeds in under {PASSING_SCORE:.0%} of its episodes in simulation"
        runs, faults = len(self.after.episodes), len(self.after.faults)
        if faults > TOLERABLE_STOPS * runs:
            return f"it is still stopped in {faults} of {runs} episodes in simulation"
        if self.sight.objection or runs >= EPISODES:
            return self.sight.objection
        return f"a verdict needs --runs {EPISODES} or more, and this had {runs}"

    def to_data(self) -> dict[str, Any]:
        both = {"before": self.before.to_json(), "after": self.after.to_json()}
        verdict = {"recommended": self.objection is None, "objection": self.objection}
        return both | self.sight.to_data() | verdict

    def lines(self) -> list[str]:
        lines, tallies = self.sight.gaps.lines(), (self.before, self.after)
        if found := self.sight.found:
            lines.append(LINE("Object found in frames", *(f"{share:.0%}" for share in found), ""))
        for label, count in (
            ("Successes", lambda t: sum(t.scores)),
            ("Faults", lambda t: len(t.faults)),
        ):
            cells = (f"{count(tally)} of {len(tally.episodes)}" for tally in tallies)
            lines.append(LINE(label, *cells, ""))
        return [line.rstrip() for line in lines]


class ArmAdaptation:
    """Refuses a parent or a bag that cannot be used before any long work starts."""

    def __init__(
        self,
        policy: Policy,
        logs: Sequence[Log],
        recipe: Recipe,
        robot: str | Path | None = None,
        options: LogOptions | None = None,
    ):
        torch.set_num_threads(cores())
        self.policy, self.logs, self.recipe = policy, logs, recipe
        self._task = ArmTask.of(policy, {"student": STUDENT}, robot)
        self._parent = self._student(policy)
        self._lessons, self._held_out = read_experience(policy, logs, options)
        self.steps = 0
        self.warnings: list[str] = []
        if not Patches.of(self._held_out.footage.pixels).found.any():
            self.warnings.append(
                "No red object is in the held-out frames, so nothing shows whether it is found."
            )
        if recipe.method in ALIGNING and not self._lessons.excerpts:
            self.warnings.append("The bags hold no joint targets, so only images are aligned.")

    def learn(self, hooks: Hooks) -> Policy:
        """The student's training goes on, with its own teacher, on frames that are rendered now."""
        recipe, task, lessons, began = self.recipe, self._task, self._lessons, time.monotonic()
        budget = Budget(minutes=recipe.minutes, steps=recipe.limit(FRAMES))
        random = np.random.default_rng([TRAINING, recipe.seed])
        torch.manual_seed(recipe.seed)
        student, cameras, penalty = self._student(self.policy), None, None
        with Stage(self.policy.contract, task.profile) as stage:
            if recipe.retouches:
                cameras = RetouchingCameras(task, random, Donors.of(lessons.footage, stage))
            distillation = Distillation(task, student, random, cameras)
            if recipe.method in ALIGNING:
                penalty = ImageAlignment(
                    recipe.method, distillation, lessons.footage, stage, random
                )
        stop = hooks.stop_or_keep(lambda: self._export(student, time.monotonic() - began))
        try:
            progress = 0.0
            while progress < 1 and not stop():
                self.steps += len(distillation.collect(progress)) * task.keys.student.robots
                metrics = distillation.learn(progress, penalty)
                if not np.isfinite(list(metrics.values())).all():
                    raise Refusal(
                        f"Adapting diverged after {self.steps} frames. Try another --seed."
                    )
                progress = budget.progress(seconds := time.monotonic() - began, self.steps)
                named = {f"student/{name}": value for name, value in metrics.items()}
                hooks.watch(Status(self.steps, seconds, progress, named))
        finally:
            distillation.close()
        if penalty and lessons.excerpts and progress >= 1:
            frames = repeated(lessons.excerpts, self.policy, task.profile, robots=3)
            align_encoders(recipe.method, student.head, frames, distillation.memory, random)
        return self._export(student, time.monotonic() - began)

    def look(self, child: Policy) -> Sight:
        footage, excerpts = self._held_out.footage, self._held_out.excerpts
        patches, profile = Patches.of(footage.pixels), self._task.profile
        with Stage(self.policy.contract, profile) as stage:
            runs, slopes = counterparts(footage, stage), stage.slopes(patches)[patches.found]
        felt = repeated(excerpts, self.policy, profile) if excerpts else None
        gaps, found = [], []
        for policy, student in ((self.policy, self._parent), (child, self._student(child))):
            gaps.append({IMAGES: image_gap(policy, footage.pixels, runs)})
            if felt:
                gaps[-1][PROPRIOCEPTION] = encoder_gap(student.head, felt)
            if len(slopes):
                found.append(self._found(student, footage[patches.found], slopes))
        return Sight(Gaps(*gaps), (found[0], found[1]) if found else None)

    def compare(self, child: Policy, workers: Workers) -> ArmComparison:
        """Success is in training's engine and kind of look, on field robots."""
        look, runs = "random" if self._task.keys.looks else "plain", self.recipe.runs or EPISODES
        settings = (
            Setting(p, self._task.profile, "mujoco", look=look) for p in (self.policy, child)
        )
        before, after = (score_episodes(setting, runs, workers) for setting in settings)
        return ArmComparison(self.look(child), before, after)

    def _student(self, policy: Policy) -> Student:
        student = Student(self._task)
        student.load_from(policy)
        return student

    @torch.no_grad()
    def _found(self, student: Student, footage: Footage, slopes: Array) -> float:
        images = torch.from_numpy(normalize(footage.pixels, self._task.camera))
        offsets = tensor(footage.positions - self._task.contract.default_pose)
        seen = student.locate(student.encoder(images), offsets).numpy()
        near = np.abs(sightings.slopes(seen[:, sightings.POSITION]) - slopes).max(axis=1) < NEAR
        return round(float(np.mean(near & (seen[:, sightings.IN_VIEW][:, 0] > 0.5))), 3)

    def _export(self, student: Student, seconds: float) -> Policy:
        recipe, contract = self.recipe, self.policy.contract
        own = {"method": recipe.method, "pixel": recipe.retouches, "seed": recipe.seed}
        own |= lineage(self.policy, self.logs) | {"steps": self.steps, "seconds": round(seconds, 1)}
        provenance = {key: value for key, value in contract.provenance.items() if key in _KEPT}
        provenance |= {"version": __version__, "finetune": own}
        model = student.export(contract.model_copy(update={"provenance": provenance}))
        return Policy(model, "The adapted policy")
