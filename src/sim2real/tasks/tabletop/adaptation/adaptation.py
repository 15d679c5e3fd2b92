"""The whole way for an arm: unlabelled bags and a parent to a child, and both compared."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from sim2real.adapt.domain.gaps import LINE, Gaps
from sim2real.adapt.finetune.choices import ALIGNING
from sim2real.adapt.finetune.finetuning import Hooks
from sim2real.evaluate.gap.footage import Footage
from sim2real.evaluate.gap.measure import IMAGES, PROPRIOCEPTION
from sim2real.evaluate.gap.posing import Patches, Stage
from sim2real.evaluate.gap.repeating import repeated
from sim2real.evaluate.gap.sight import counterparts, image_gap
from sim2real.policy.camera import normalize
from sim2real.policy.runner import Policy
from sim2real.robot.state import Array
from sim2real.tasks.tabletop import sighting as sightings
from sim2real.tasks.tabletop.adaptation.encoder_alignment import align_encoders, encoder_gap
from sim2real.tasks.tabletop.adaptation.experience import read_experience
from sim2real.tasks.tabletop.adaptation.image_alignment import ImageAlignment
from sim2real.tasks.tabletop.adaptation.retouching import Donors, RetouchingCameras
from sim2real.tasks.tabletop.adaptation.tuning import ArmTuning
from sim2real.tasks.tabletop.learning.cameras import Cameras
from sim2real.tasks.tabletop.learning.distillation import Distillation
from sim2real.tasks.tabletop.learning.imitation import tensor
from sim2real.tasks.tabletop.learning.student import Student

NEAR = 0.12  # of x or y over depth, within which a policy has found the object: about 7°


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


class ArmAdaptation(ArmTuning):
    """On frames that are rendered now, which the recorded ones retouch or are aligned with."""

    def __init__(self, *arguments: Any):
        super().__init__(*arguments)
        policy, choices = self.policy, self.choices
        self._lessons, self._held_out = read_experience(policy, self.logs, choices.log_options)

    def prepare(self, say: Callable[[str], None], warn: Callable[[str], None]) -> None:
        if not self._patches().found.any():
            warn("No held-out frame has the object's colour, so nothing shows whether it is found.")
        if self.choices.method in ALIGNING and not self._lessons.excerpts:
            warn("The bags hold no joint targets, so only images are aligned.")
        say(f"Adapting to {sum(log.seconds for log in self.logs):.0f} s of bag.")

    def learn(self, hooks: Hooks) -> Policy:
        choices, task, footage = self.choices, self.task, self._lessons.footage
        (random, student), self._penalty = self.begin(), None
        if choices.retouches:
            with Stage(self.policy.contract, task.profile) as stage:
                cameras: Cameras = RetouchingCameras(task, random, Donors.of(footage, stage))
        else:
            cameras = Cameras(task, random)
        self.school = Distillation(self.environment(random), student, cameras)
        if choices.method in ALIGNING:
            self._penalty = ImageAlignment(choices.method, self.school, footage.pixels, random)
        with contextlib.closing(cameras):
            return super().learn(hooks)

    def iterate(self, progress: Callable[[], float]) -> dict[str, float]:
        school, done, excerpts = self.school, progress(), self._lessons.excerpts
        self.steps += len(school.collect(done)) * school.robots
        if self._penalty:
            self._penalty.renew()
        metrics = school.learn(done, self._penalty)
        if self._penalty and excerpts and progress() >= 1:
            frames = repeated(excerpts, self.policy, self.profile, robots=3)
            head, random = school.student.head, school.environment.random
            align_encoders(self.choices.method, head, frames, school.memory, random)
        return {f"student/{name}": value for name, value in metrics.items()}

    def record(self) -> dict[str, Any]:
        return super().record() | {"pixel": self.choices.retouches}

    def evidence(self, child: Policy) -> Sight:
        footage, excerpts = self._held_out.footage, self._held_out.excerpts
        patches, profile = self._patches(), self.task.profile
        with Stage(self.policy.contract, profile) as stage:
            runs, slopes = counterparts(footage, stage), stage.slopes(patches)[patches.found]
        felt = repeated(excerpts, self.policy, profile) if excerpts else None
        gaps, found = [], []
        # Exported alike, since another release's graph may hand on other features.
        parent = Policy(self.parent.export(self.policy.contract), self.policy.source)
        for policy, student in ((parent, self.parent), (child, self.student(child))):
            gaps.append({IMAGES: image_gap(policy, footage.pixels, runs)})
            if felt:
                gaps[-1][PROPRIOCEPTION] = encoder_gap(student.head, felt)
            if len(slopes):
                found.append(self._found(student, footage[patches.found], slopes))
        return Sight(Gaps(*gaps), (found[0], found[1]) if found else None)

    def _patches(self) -> Patches:
        return Patches.of(self._held_out.footage.pixels, self.task.workplace.object.colour)

    @torch.no_grad()
    def _found(self, student: Student, footage: Footage, slopes: Array) -> float:
        images = torch.from_numpy(normalize(footage.pixels, self.task.camera))
        offsets = tensor(footage.positions - self.task.contract.default_pose)
        seen = student.locate(student.encoder(images), offsets).numpy()
        near = np.abs(sightings.slopes(seen[:, sightings.POSITION]) - slopes).max(axis=1) < NEAR
        return round(float(np.mean(near & (seen[:, sightings.IN_VIEW][:, 0] > 0.5))), 3)
