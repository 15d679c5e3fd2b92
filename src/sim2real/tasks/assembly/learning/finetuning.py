"""A policy that assembles goes on learning on its arm's twin."""

from collections.abc import Callable
from typing import Any

from sim2real.adapt.finetune.on_twin import OnTwin
from sim2real.adapt.identification.contact import identify_contact
from sim2real.tasks.assembly.learning.keys import AssemblyKeys
from sim2real.tasks.assembly.learning.recipe import AssemblyRecipe


class AssemblyFinetuning(OnTwin):
    usual_steps, usual_runs, engine = 3_000_000, 20, "pybullet"

    def __init__(self, *arguments: Any):
        super().__init__(*arguments)
        assert self.policy.contract.part
        part = self.policy.contract.part.model_dump(mode="json")
        self._keys = self.keys(AssemblyKeys, "panda_insert", {"part": part})

    def prepare(self, say: Callable[[str], None], warn: Callable[[str], None]) -> None:
        for log in () if self.twin else self.logs:
            say(f"Identifying from {log.seconds:.0f} s of {log.source}.")
            self.twin, _, warnings = identify_contact(log, self.twin)
            for sentence in warnings:
                warn(sentence)
        say("Learning in the twin.")
        self.begin(AssemblyRecipe(self._keys, self.profile, self.twin, self.policy.contract))
