"""One training run and its folder: the budget, checkpoints, logs and the exported policy."""

import contextlib
import fcntl
import itertools
import math
import os
import shlex
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from sim2real.errors import Refusal
from sim2real.evaluate.passes import record_beside
from sim2real.files import read_bytes, remove_drafts, require_unused, write_atomically
from sim2real.learn.checkpoint import MAX_BYTES, Budget, Checkpoint
from sim2real.learn.folder import CHECKPOINT, POLICY, TENSORBOARD
from sim2real.learn.learner import Learner
from sim2real.learn.ranks import ALONE, Ranks
from sim2real.learn.recipe import Recipe

SAVE_EVERY = 30.0  # s, and more often in a run's first half minute
RETUNABLE = "rewards", "terminations", "events", "commands", "goals", "curriculum"
"""The sections of a task on which no saved weight depends."""


@dataclass(frozen=True)
class Status:
    steps: int
    seconds: float
    progress: float  # 0 to 1
    metrics: dict[str, float]


def train(
    task: Recipe,
    folder: Path,
    *,
    budget: Budget | None = None,
    seed: int | None = None,
    resume: bool = False,
    changed_terms: bool = False,
    watch: Callable[[Status], None] = lambda _: None,
    stop: Callable[[], bool] = lambda: False,
    kept: Callable[[Path], None] = lambda _: None,
    ranks: Ranks = ALONE,
) -> Status:
    """Train until the budget is spent or `stop()` holds, and leave a policy in the folder.

    A budget or a seed left out is that of the resumed run, or else the task's minutes and 0.
    It goes on with `changed_terms` only if told to.
    A finished run is copied before it goes on, and `kept` hears where to.
    Of several `ranks`, the first alone uses the folder.
    """
    if resume:
        with _locked(_resumable(folder)) if ranks.first else contextlib.nullcontext():
            run = _Run.resumed(task, folder, budget, seed, ranks, changed_terms)
            if ranks.first and run.extends:
                kept(_keep_finished(folder, run.learner.steps))
            return run.go(watch, stop)
    if ranks.first:
        _require_new(folder)
    learner = Learner(task, seed or 0, ranks=ranks)
    run = _Run(task, learner, folder, budget or Budget(minutes=task.keys.minutes))
    if not ranks.first:
        return run.go(watch, stop)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Refusal(f"Cannot make {folder}: {error.strerror}. Name another --out.") from error
    with _locked(folder):
        _require_new(folder)  # Another run may have come and gone since.
        return run.go(watch, stop)


@dataclass
class _Run:
    task: Recipe
    learner: Learner
    folder: Path
    budget: Budget
    seconds: float = 0.0
    resumes: int = 0
    extends: bool = False  # It had finished, and now has a larger budget.

    @staticmethod
    def resumed(
        task: Recipe,
        folder: Path,
        budget: Budget | None,
        seed: int | None,
        ranks: Ranks,
        changed_terms: bool,
    ) -> "_Run":
        path = folder / CHECKPOINT
        saved = Checkpoint.parse(ranks.share(lambda: Checkpoint.read(path)), path)
        if task.former and saved.changed_setting(task.settings()):
            with contextlib.suppress(Refusal):
                former = task.former()
                task = task if saved.changed_setting(former.settings()) else former
        if key := saved.changed_setting(task.settings(), RETUNABLE):
            raise Refusal(
                f"The run in {folder} began with another '{key}'. "
                "Resume with its own task, --robot and --twin, or train into a new folder."
            )
        if (key := saved.changed_setting(task.settings())) and not changed_terms:
            raise Refusal(
                f"The run in {folder} began with another '{key}'. Resume with its own task, "
                "or add --changed-terms to go on with the new one."
            )
        if saved.changed_code(task.settings()) and not changed_terms:
            files = " or ".join(str(script.path) for script in task.keys.terms) or "'terms'"
            raise Refusal(
                f"{files} has changed since the run in {folder} was saved. "
                "To go on with the new code add --changed-terms, or train into a new folder."
            )
        if seed not in (None, saved.seed):
            raise Refusal(f"The run in {folder} has the seed {saved.seed}. Leave --seed out.")
        try:
            learner = Learner(task, saved.seed, saved.steps, ranks, saved.learner.get("curriculum"))
            learner.restore(saved.learner)
        except (KeyError, RuntimeError, TypeError, ValueError) as error:
            raise Refusal(
                f"The weights in {folder / CHECKPOINT} do not fit this task. "
                "Train again into a new folder."
            ) from error
        budget, spent = budget or saved.budget, (saved.seconds, saved.steps)
        extends = budget.progress(*spent) < 1 <= saved.budget.progress(*spent)
        return _Run(task, learner, folder, budget, saved.seconds, saved.resumes + 1, extends)

    def go(self, watch: Callable[[Status], None], stop: Callable[[], bool]) -> Status:
        learner, ranks = self.learner, self.learner.ranks
        # The checkpoint comes first: a folder with only a policy would neither start nor resume.
        self._save_checkpoint()
        if not (self.folder / POLICY).exists():
            self._save_policy()
        start, saved_at = time.monotonic() - self.seconds, self.seconds
        status = self._status({})
        with self._logging() as log:
            while status.progress < 1 and not ranks.any(stop()):
                metrics = learner.iterate(status.progress)
                if not all(map(math.isfinite, metrics.values())):
                    raise Refusal(
                        f"Training diverged after {learner.steps} steps. Lower the reward weights "
                        "or policy.kp, or raise physics.substeps, and train into a new folder."
                    )
                # Every rank must reach the end of the budget in the same rollout.
                (self.seconds,) = ranks.mean([time.monotonic() - start])
                for name, value in metrics.items():
                    log(name, value, learner.steps)
                if self.seconds - saved_at >= min(saved_at, SAVE_EVERY):
                    self._save()
                    saved_at = self.seconds
                watch(status := self._status(metrics))
        if status.metrics:
            self._save()
        return status

    @contextlib.contextmanager
    def _logging(self) -> Iterator[Callable[[str, float, int], None]]:
        if not self.learner.ranks.first:
            yield lambda *_: None
            return
        # A killed run has logged steps beyond its checkpoint, which purge_step hides.
        folder, after = str(self.folder / TENSORBOARD), self.learner.steps + 1
        with SummaryWriter(folder, purge_step=after, flush_secs=10) as writer:
            yield writer.add_scalar

    def _status(self, metrics: dict[str, float]) -> Status:
        steps = self.learner.steps
        return Status(steps, self.seconds, self.budget.progress(self.seconds, steps), metrics)

    def _save(self) -> None:
        """The policy comes first, so that a finished checkpoint has its policy beside it."""
        self._save_policy()
        self._save_checkpoint()

    def _save_policy(self) -> None:
        if self.learner.ranks.first:
            made = {"command": self._command(), "seconds": round(self.seconds, 1)}
            model = self.learner.export(**made, resumes=self.resumes)
            write_atomically(self.folder / POLICY, model)

    def _save_checkpoint(self) -> None:
        learner, task = self.learner, self.task
        if not learner.ranks.first:
            return
        Checkpoint(
            settings=task.settings(),
            seed=learner.seed,
            budget=self.budget,
            steps=learner.steps,
            seconds=self.seconds,
            resumes=self.resumes,
            learner=learner.state(),
        ).save(self.folder / CHECKPOINT)

    def _command(self) -> str:
        words = ["sim2real", "train", *self.task.arguments, "--out", "DIR"]
        if self.budget.minutes:
            words += ["--minutes", f"{self.budget.minutes:g}"]
        if self.budget.steps:
            words += ["--steps", str(self.budget.steps)]
        return shlex.join([*words, "--seed", str(self.learner.seed)])


def _keep_finished(folder: Path, steps: int) -> Path:
    """Copy the policy, its pass and its checkpoint into a folder that can itself be resumed."""
    paths = folder / CHECKPOINT, folder / POLICY, record_beside(folder / POLICY)
    files = {path.name: read_bytes(path, "file", MAX_BYTES) for path in paths if path.exists()}
    places = (folder / (f"finished-{steps}" + (f"-{n}" if n else "")) for n in itertools.count())
    place = next(place for place in places if not os.path.lexists(place))
    for name, content in files.items():
        write_atomically(place / name, content)
    return place


def _require_new(folder: Path) -> None:
    if os.path.exists(folder / CHECKPOINT):
        raise Refusal(
            f"{folder} already holds a run. Add --resume to go on with it, or name a new --out."
        )
    require_unused(folder, "--out folder")


def _resumable(folder: Path) -> Path:
    if not os.path.exists(folder / CHECKPOINT):
        raise Refusal(
            f"{folder} holds no {CHECKPOINT} to resume. Check --out, or leave --resume out."
        )
    return folder


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The kernel drops the lock with its process, so a killed run leaves none behind."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise Refusal(f"Cannot use {folder}: {error.strerror}. Name another --out.") from error
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refusal(f"Another training is running in {folder}. Stop it first.") from None
        remove_drafts(folder)
        yield
    finally:
        os.close(descriptor)
