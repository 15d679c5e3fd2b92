"""What randomization and each kind of adaptation are worth in the unseen world.

Every step leaves its result in one folder, and is skipped if that is there already.
"""

import functools
import json
import shutil
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sim2real.adapt.finetune.choices import Choices
from sim2real.adapt.finetune.finetuning import Hooks
from sim2real.bags.log import read_log
from sim2real.errors import Refusal
from sim2real.evaluate.intervals import rate_interval
from sim2real.evaluate.recording import record
from sim2real.evaluate.tabletop import Setting, run_episode
from sim2real.evaluate.workers import Workers
from sim2real.files import read_text, require_unused, write_atomically
from sim2real.learn.checkpoint import Budget
from sim2real.learn.folder import CHECKPOINT, POLICY
from sim2real.learn.run import train
from sim2real.policy.runner import Policy
from sim2real.sim.parameters import EVALUATION, TUNING
from sim2real.tasks.tabletop.adaptation.adaptation import ArmAdaptation
from sim2real.tasks.tabletop.recipe import TabletopRecipe

FORMAT = 1
FIRST_BAG = 100_000  # Bags are of TUNING's episodes from here on, which nothing scores.
LEAST_LOSS = 0.05  # of success, below which a share of it would be noise
_LOOKS: dict[str, Any] = {"unrandomized": "none", "randomized": {}}
_ENGINES = {"plain": "mujoco", "unseen": "pybullet"}


@dataclass(frozen=True)
class Plan:
    """All that a folder's results depend on. Which episodes are scored may change."""

    steps: int  # frames of each student's training
    frames: int  # of each adaptation
    bags: int  # episodes that each student records
    seed: int


class Study:
    def __init__(
        self,
        folder: Path,
        teacher: Policy,
        plan: Plan,
        workers: Workers,
        say: Callable[[str], None],
        tuning: bool = False,
    ):
        """With `tuning`, the scores are of that stream's episodes."""
        self._folder, self._teacher, self._plan = folder, teacher, plan
        self._workers, self._say, self._tuning = workers, say, tuning
        self._profile = TabletopRecipe.of(teacher).profile
        own = {"format": FORMAT, "teacher": teacher.sha256, **asdict(plan)}
        if not (path := folder / "plan.json").exists():
            require_unused(folder, "--out folder")
            write_atomically(path, json.dumps(own))
        stored = _read(path)
        if changed := [key for key in own if stored.get(key) != own[key]]:
            raise Refusal(
                f"{folder} was begun with another {changed[0]}: {stored.get(changed[0])}. "
                "Give the same options to go on, or name a new --out."
            )

    def rows(self, student: str, methods: list[str], runs: dict[str, int]) -> list[dict[str, Any]]:
        """The student's own row, and then one for each method. `runs` is by look."""
        parent, rows = self._student(student), []
        for method in ("none", *methods):
            name = student if method == "none" else f"{student}-{method}"
            policy, made = (parent, {}) if method == "none" else self._adapted(student, method)
            row = {"student": student, "method": method, **made}
            rows.append(
                row | {look: self._score(name, policy, look, n) for look, n in runs.items()}
            )
        plain, unseen = (rows[0][look]["score"] for look in _ENGINES)
        for row in rows[1:] if plain - unseen >= LEAST_LOSS else ():
            row["won_back"] = (row["unseen"]["score"] - unseen) / (plain - unseen)
        return rows

    def _student(self, name: str) -> Policy:
        folder, plan = self._folder / name, self._plan
        if not (done := self._folder / f"{name}.onnx").exists():
            self._say(f"Training the {name} student on {plan.steps:,} frames.")
            changes = {"looks": _LOOKS[name], "teacher": {"policy": self._teacher.source}}
            task, resume = (
                TabletopRecipe.of(self._teacher, changes=changes),
                (folder / CHECKPOINT).exists(),
            )
            train(task, folder, budget=Budget(steps=plan.steps), seed=plan.seed, resume=resume)
            write_atomically(done, (folder / POLICY).read_bytes())
        return Policy.load(done)

    def _bags(self, name: str, policy: Policy) -> list[Path]:
        setting, bags = Setting(policy, self._profile, look="unseen", stream=TUNING), []
        for number in range(self._plan.bags):
            bags.append(bag := self._folder / f"{name}-bags" / f"episode-{number}")
            if not bag.exists():
                draft = bag.parent / "unfinished" / bag.name
                shutil.rmtree(draft.parent, ignore_errors=True)
                with setting.episode(FIRST_BAG + number) as loop, record(loop, draft):
                    run_episode(loop)
                draft.rename(bag)
                draft.parent.rmdir()
        return bags

    def _adapted(self, student: str, method: str) -> tuple[Policy, dict[str, Any]]:
        """A method such as "mmd+pixel" has the pixel-level option on."""
        path, plan = self._folder / f"{student}-{method}.onnx", self._plan
        if not (notes := path.with_suffix(".json")).exists():
            self._say(f"Adapting the {student} student: {method}.")
            parent, (name, *pixel) = self._student(student), method.split("+")
            logs = [read_log(bag) for bag in self._bags(student, parent)]
            choices = Choices(name, steps=plan.frames, seed=plan.seed, pixel=bool(pixel))
            began = time.process_time()
            adaptation = ArmAdaptation(parent, self._profile, logs, choices)
            child = adaptation.learn(Hooks())
            made = {"cpu_seconds": round(time.process_time() - began)}
            write_atomically(path, child.model)
            write_atomically(notes, json.dumps(made | adaptation.evidence(child).to_data()))
        return Policy.load(path), _read(notes)

    def _score(self, name: str, policy: Policy, look: str, runs: int) -> dict[str, Any]:
        path = self._folder / ("tuning" if self._tuning else "scores") / f"{name}-{look}.json"
        stored = _read(path) if path.exists() else {}
        failures = stored.get("failures", []) if stored.get("policy") == policy.sha256 else []
        stream = TUNING if self._tuning else EVALUATION
        setting = Setting(policy, self._profile, _ENGINES[look], look=look, stream=stream)
        batches = [
            range(runs)[first : first + Setting.batch]
            for first in range(len(failures), runs, Setting.batch)
        ]
        for more in self._workers.map(functools.partial(_failures, setting), batches):
            failures += more
            write_atomically(path, json.dumps({"policy": policy.sha256, "failures": failures}))
        successes = failures[:runs].count(None)
        self._say(f"{name}, {look}: {successes} of {runs}.")
        return {"score": successes / runs, "interval": rate_interval(successes, runs), "runs": runs}


def _failures(setting: Setting, numbers: range) -> list[str | None]:
    return [setting.play(number).failure for number in numbers]


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(read_text(path, "benchmark's file")))
    except (ValueError, TypeError):
        raise Refusal(f"{path} is damaged. Delete it, or name a new --out.") from None
