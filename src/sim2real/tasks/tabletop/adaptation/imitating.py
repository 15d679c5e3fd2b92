"""`finetune --method imitate` for an arm: a few demonstrations, mixed with simulated episodes.

Ten episodes are too few to learn a motion from, and enough to show a new object on a new table. So
they teach the student to see, and the script shows a teacher that cannot take that size how to.
"""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from sim2real.adapt.domain.gaps import LINE
from sim2real.adapt.finetune.finetuning import Hooks
from sim2real.policy.runner import Policy
from sim2real.tasks.tabletop import sighting as sightings
from sim2real.tasks.tabletop.adaptation.lessons import Lesson, read_lessons, thing_in
from sim2real.tasks.tabletop.adaptation.tuning import STUDENT, ArmTuning
from sim2real.tasks.tabletop.learning.cameras import Cameras
from sim2real.tasks.tabletop.learning.cloning import Cloning
from sim2real.tasks.tabletop.learning.distillation import HORIZON, Distillation
from sim2real.tasks.tabletop.learning.imitation import tensor
from sim2real.tasks.tabletop.learning.memory import Memory
from sim2real.tasks.tabletop.learning.student import Student
from sim2real.tasks.tabletop.learning.trial import trial
from sim2real.tasks.tabletop.recipe import TabletopRecipe

SHARE = 0.25  # of each batch, which is recorded
HELD_OUT, UNTIL = 5, 0.7  # One demonstration in so many is kept back, for this share of the time.
REGRASP, ARMS = 0.2, 192  # the share of the time in which the teacher learns, and on how many
ABLE = 0.8  # A teacher that succeeds so often with the new size keeps its grasp, which PPO refined.
FOUND = 0.02  # m, the median error above which the object counts as not found


class Mixed(Distillation):
    recorded: Memory
    share = SHARE

    def batch(self) -> dict[str, np.ndarray]:
        size = self.student.task.keys.student.batch
        own = self.recorded.sample(count := round(self.share * size), self._random)
        if count == size:
            return own
        drawn = self.memory.sample(size - count, self._random)
        return {name: np.concatenate([own[name], drawn[name]]) for name in drawn}


@dataclass(frozen=True)
class Errors:
    """m, the median in where parent and child see the object, in frames that neither learned."""

    before: float
    after: float

    @property
    def objection(self) -> str | None:
        if self.after > max(self.before, FOUND / 2):
            return "it finds the object in the demonstrations less well than its parent"
        if self.after > FOUND:
            return f"it misplaces the object by {1000 * self.after:.0f} mm in the demonstrations"
        return None

    def to_data(self) -> dict[str, Any]:
        return {"object_error": {"before": round(self.before, 4), "after": round(self.after, 4)}}

    def lines(self) -> list[str]:
        errors = (f"{1000 * error:.0f} mm" for error in (self.before, self.after))
        return [LINE("Object misplaced by", *errors, "")]


class ArmImitation(ArmTuning):
    def __init__(self, *arguments: Any):
        super().__init__(*arguments)
        self._lessons, self._others = read_lessons(self.task, self.logs, self.choices.log_options)
        action, gripper = self.policy.contract.action, self.profile.grips
        assert action.reach is not None and action.target_range is not None
        kept = {"step": action.scale.tolist(), "reach": action.reach.tolist()}
        kept |= {"jaws": action.target_range[gripper][0].tolist()} if gripper.sum() == 1 else {}
        changes = {
            "object": thing_in(self._lessons, self.task).model_dump(),
            "policy": kept,
            "script": {"grip": None, "aside": None},
            "student": STUDENT,
        }
        size, self.task = (
            self.task.shape.size,
            TabletopRecipe.of(self.policy, self.profile, changes),
        )
        self._resized = self.task.shape.size != size and not self.choices.bags_only
        enough = len(self._lessons) >= HELD_OUT
        self._held_out = self._lessons[HELD_OUT // 2 :: HELD_OUT] if enough else []
        self._errors: Errors | None = None

    def prepare(self, say: Callable[[str], None], warn: Callable[[str], None]) -> None:
        if self._others:
            warn(f"{self._others} episodes do not show the task being done, and are left out.")
        if not self._held_out:
            warn(f"With under {HELD_OUT} demonstrations, none is kept back to judge the result by.")
        size = " × ".join(f"{1000 * side:.0f}" for side in self.task.shape.extents)
        colour = bytes(round(255 * level) for level in self.task.workplace.object.colour).hex()
        say(f"{len(self._lessons)} demonstrations show an object of {size} mm, coloured #{colour}.")

    def learn(self, hooks: Hooks) -> Policy:
        random, student = self.begin()
        with contextlib.closing(Cameras(self.task, random)) as cameras:
            self.school = self._mixed = Mixed(self.environment(random), student, cameras)
            self._mixed.share = 1.0 if self.choices.bags_only else SHARE
            self._mixed.recorded = Memory(sum(len(lesson.footage) for lesson in self._lessons))
            self._cloning = None
            if self._resized and trial(self.task, student.head.control)["success"] < ABLE:
                student.head.requires_grad_(True)
                self._cloning = Cloning(
                    self.task.environment(random, ARMS), student.head, self.task
                )
            return super().learn(hooks)

    def iterate(self, progress: Callable[[], float]) -> dict[str, float]:
        school, done = self._mixed, progress()
        self.steps += HORIZON * school.robots
        if self._cloning and done < REGRASP:
            self._cloning.collect(done / REGRASP)
            return {"cloning/loss": self._cloning.learn(done / REGRASP)["loss"]}
        if not len(school.recorded):
            school.student.head.requires_grad_(False)
            self._remember(
                [one for one in self._lessons if all(one is not o for o in self._held_out)]
            )
        if done >= UNTIL and self._judge():
            self._remember(self._held_out)
        done = (done - REGRASP) / (1 - REGRASP) if self._cloning else done
        if not self.choices.bags_only:
            school.collect(done)
        return {f"student/{name}": value for name, value in school.learn(done).items()}

    def evidence(self, child: Policy) -> Errors | None:
        self._judge()
        return self._errors

    def record(self) -> dict[str, Any]:
        own = {"bags_only": self.choices.bags_only, "demonstrations": len(self._lessons)}
        return super().record() | own

    def _judge(self) -> bool:
        """Once, before the held-out demonstrations are learned too."""
        if self._errors or not self._held_out:
            return False
        self._errors = Errors(*map(self._error, (self.parent, self.school.student)))
        return True

    @torch.no_grad()
    def _remember(self, lessons: Sequence[Lesson]) -> None:
        for lesson in lessons:
            own = lesson.samples(self.task)
            action = self.school.student.head(tensor(own["observation"]), tensor(own["sighting"]))
            self._mixed.recorded.add(**own, action=action.numpy())

    @torch.no_grad()
    def _error(self, student: Student) -> float:
        errors = []
        for own in (lesson.samples(self.task) for lesson in self._held_out):
            features = student.encoder(self.school.images(own["frames"]))
            found = student.locate(features, tensor(own["observation"])).numpy()
            off = (found - own["sighting"])[own["shown"], sightings.POSITION]
            errors.append(np.linalg.norm(off, axis=1))
        return float(np.median(np.concatenate([*errors, [0.0]])))
