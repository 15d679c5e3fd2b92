"""Demonstrations of a new object, the two fine-tunings, and their scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from sim2real.adapt.finetune.choices import Choices
from sim2real.adapt.finetune.finetuning import Hooks
from sim2real.bags.lerobot.writer import write_dataset
from sim2real.bags.log import read_log
from sim2real.evaluate.intervals import rate_interval
from sim2real.evaluate.tabletop import Setting, score_episodes
from sim2real.evaluate.task import task_of
from sim2real.evaluate.teaching import Request
from sim2real.evaluate.workers import Workers
from sim2real.files import write_atomically
from sim2real.learn.task_file import merge
from sim2real.policy.runner import Policy
from sim2real.robot.lerobot_units import Conversion
from sim2real.robot.thing import Thing
from sim2real.sim.parameters import EVALUATION, TUNING
from sim2real.tasks.tabletop.adaptation.imitating import ArmImitation
from sim2real.tasks.tabletop.demonstrations import TableTeacher
from sim2real.tasks.tabletop.recipe import TabletopRecipe

NEW = Thing.model_validate({"cylinder": (0.016, 0.035), "mass": 0.03, "colour": "green"})
LEAST_LOSS = 0.05  # of success, below which a share of it would be noise


@dataclass(frozen=True)
class Study:
    folder: Path
    parent: Policy
    workers: Workers
    runs: int
    tuning: bool

    def rows(self, count: int, steps: int, say: Callable[[str], None]) -> list[dict[str, Any]]:
        """The fine-tunings are told nothing of the object but what the dataset's frames show."""
        profile, rows = TabletopRecipe.of(self.parent).profile, list[dict[str, Any]]()

        def add(name: str, policy: Policy, thing: Thing) -> None:
            score, won = self._score(policy, thing), ""
            low, high = rate_interval(round(score * self.runs), self.runs)
            rows.append({"name": name, "score": score, "interval": (low, high)})
            if len(rows) > 2 and (loss := rows[0]["score"] - rows[1]["score"]) >= LEAST_LOSS:
                rows[-1]["won_back"] = share = (score - rows[1]["score"]) / loss
                won = f", {share:.0%} of the loss won back"
            say(f"{name}: {score:.0%} ({low:.0%} to {high:.0%}){won}")

        add("The parent, with its own object", self.parent, self.parent.contract.workplace.object)
        add("The parent, with the new one", self.parent, NEW)
        log = read_log(self._demonstrations(count), profile)
        for name, alone in (("mixed", False), ("alone", True)):
            choices = Choices("imitate", bags_only=alone, steps=steps)
            child = ArmImitation(self.parent, profile, [log], choices).learn(Hooks())
            write_atomically(self.folder / f"{name}.onnx", child.model)
            add(f"{count} demonstrations, {name}", child, NEW)
        return rows

    def _demonstrations(self, count: int) -> Path:
        own = {"object": NEW.model_dump(), "script": {"grip": None, "aside": None}}
        teacher = TableTeacher.of_task(
            lambda changes: TabletopRecipe.of(self.parent, changes=merge(own, changes)),
            Request(count, engine="pybullet", look="unseen"),
        )
        conversion = Conversion.of(teacher.profile, "degrees", None)
        write_dataset(path := self.folder / "dataset", teacher, conversion, True)
        return path

    def _score(self, policy: Policy, thing: Thing) -> float:
        contract, profile = policy.contract, TabletopRecipe.of(self.parent).profile
        workplace = self.parent.contract.workplace.model_copy(update={"object": thing})
        setting = cast(Setting, task_of(policy).scenario(policy, profile, "pybullet"))
        setting = replace(setting, look="unseen", stream=TUNING if self.tuning else EVALUATION)
        laid = setting.under(contract.model_copy(update={"workplace": workplace}))
        return score_episodes(laid, self.runs, self.workers).score
