"""The whole way for an arm: unlabelled bags and a parent to a child, and both compared."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from sim2real import __version__
from sim2real.adapt.domain.gaps import LINE, Gaps
from sim2real.adapt.finetune.choices import ALIGNING, DOMAIN, EPISODES, FRAMES
from sim2real.adapt.finetune.comparison import Comparison
from sim2real.adapt.finetune.finetuning import Finetuning, Hooks
from sim2real.errors import Refusal
from sim2real.evaluate.gap.footage import Footage
from sim2real.evaluate.gap.measure import IMAGES, PROPRIOCEPTION
from sim2real.evaluate.gap.posing import Patches, Stage
from sim2real.evaluate.gap.repeating import repeated
from sim2real.evaluate.gap.sight import counterparts, image_gap
from sim2real.evaluate.judge import TOLERANCE
from sim2real.evaluate.tabletop import score_episodes
from sim2real.evaluate.task import resolve, task_of
from sim2real.evaluate.workers import Workers
from sim2real.policy.camera import normalize
from sim2real.policy.runner import Policy
from sim2real.robot.state import Array
from sim2real.sim.parameters import TRAINING
from sim2real.tasks.tabletop import sighting as sightings
from sim2real.tasks.tabletop.adaptation.encoder_alignment import align_encoders, encoder_gap
from sim2real.tasks.tabletop.adaptation.experience import read_experience
from sim2real.tasks.tabletop.adaptation.image_alignment import ImageAlignment
from sim2real.tasks.tabletop.adaptation.retouching import Donors, RetouchingCameras
from sim2real.tasks.tabletop.learning.cameras import Cameras
from sim2real.tasks.tabletop.learning.distillation import Distillation
from sim2real.tasks.tabletop.learning.imitation import tensor
from sim2real.tasks.tabletop.learning.student import Student
from sim2real.tasks.tabletop.recipe import TabletopRecipe

STUDENT: dict[str, Any] = {
    "robots": 64,
    "memory": 20_000,
    "batch": 64,
    "reuse": 6,
    "learning_rate": [2e-3, 5e-5],
}
NEAR = 0.12  # of x or y over depth, within which a policy has found the object: about 7°
_CAVEAT = "Success is simulated, in training's look: no bag can tell it."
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

    def lines(self) -> list[str]:
        shares = [f"{share:.0%}" for share in self.found or ()]
        return self.gaps.lines() + ([LINE("Object found in frames", *shares, "")] if shares else [])


class ArmAdaptation(Finetuning):
    """The student's training goes on, with its own teacher, on frames that are rendered now."""

    usual_steps, unit = FRAMES, "frames"

    def __init__(self, *arguments: Any):
        super().__init__(*arguments)
        policy, choices = self.policy, self.choices
        if choices.method not in DOMAIN:
            raise Refusal(
                f"--method {choices.method} is for walking policies, and {policy.source} is an "
                f"arm's. Choose from: {', '.join(DOMAIN)}."
            )
        if self.twin:
            raise Refusal("An arm is adapted from its bags alone. Leave --twin out.")
        self._task = TabletopRecipe.of(policy, self.profile, {"student": STUDENT})
        self._parent = self._student(policy)
        self._lessons, self._held_out = read_experience(policy, self.logs, choices.log_options)

    def prepare(self, say: Callable[[str], None], warn: Callable[[str], None]) -> None:
        if not self._patches().found.any():
            warn("No held-out frame has the object's colour, so nothing shows whether it is found.")
        if self.choices.method in ALIGNING and not self._lessons.excerpts:
            warn("The bags hold no joint targets, so only images are aligned.")
        say(f"Adapting to {sum(log.seconds for log in self.logs):.0f} s of bag.")

    def learn(self, hooks: Hooks) -> Policy:
        choices, task, footage = self.choices, self._task, self._lessons.footage
        random = np.random.default_rng([TRAINING, choices.seed])
        torch.manual_seed(choices.seed)
        student, self._penalty = self._student(self.policy), None
        if choices.retouches:
            with Stage(self.policy.contract, task.profile) as stage:
                cameras: Cameras = RetouchingCameras(task, random, Donors.of(footage, stage))
        else:
            cameras = Cameras(task, random)
        environment = task.environment(random, task.keys.student.robots)
        environment.command.tolerance = TOLERANCE[task.keys.kind]
        self._school = Distillation(environment, student, cameras)
        if choices.method in ALIGNING:
            self._penalty = ImageAlignment(choices.method, self._school, footage.pixels, random)
        with contextlib.closing(cameras):
            return super().learn(hooks)

    def iterate(self, progress: Callable[[], float]) -> dict[str, float]:
        school, done, excerpts = self._school, progress(), self._lessons.excerpts
        self.steps += len(school.collect(done)) * school.robots
        if self._penalty:
            self._penalty.renew()
        metrics = school.learn(done, self._penalty)
        if self._penalty and excerpts and progress() >= 1:
            frames = repeated(excerpts, self.policy, self.profile, robots=3)
            head, random = school.student.head, school.environment.random
            align_encoders(self.choices.method, head, frames, school.memory, random)
        return {f"student/{name}": value for name, value in metrics.items()}

    def child(self) -> Policy:
        contract, own = self.policy.contract, self.record() | {"pixel": self.choices.retouches}
        provenance = {key: value for key, value in contract.provenance.items() if key in _KEPT}
        provenance |= {"version": __version__, "finetune": own}
        model = self._school.student.export(contract.model_copy(update={"provenance": provenance}))
        return Policy(model, "The adapted policy")

    def look(self, child: Policy) -> Sight:
        footage, excerpts = self._held_out.footage, self._held_out.excerpts
        patches, profile = self._patches(), self._task.profile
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

    def compare(self, child: Policy, workers: Workers) -> Comparison:
        """Success is in training's engine and kind of look, on field robots."""
        look, runs = "random" if self._task.keys.looks else "plain", self.choices.runs or EPISODES
        setting = resolve(task_of(child).setting)
        settings = (setting(p, self.profile, "mujoco", look=look) for p in (self.policy, child))
        before, after = (score_episodes(setting, runs, workers) for setting in settings)
        return Comparison(before, after, EPISODES, False, _CAVEAT, self.look(child))

    def _patches(self) -> Patches:
        return Patches.of(self._held_out.footage.pixels, self._task.workplace.object.colour)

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
