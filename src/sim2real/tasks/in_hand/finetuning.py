"""A policy that turns a cube goes on learning on the twin of one hand."""

from collections.abc import Callable
from typing import Any

from sim2real.adapt.finetune.on_twin import OnTwin
from sim2real.adapt.finetune.twins import twin_from
from sim2real.tasks.in_hand.keys import InHandKeys
from sim2real.tasks.in_hand.recipe import InHandRecipe


class InHandFinetuning(OnTwin):
    usual_steps, usual_runs, engine = 1_500_000, 24, "mujoco"

    def __init__(self, *arguments: Any):
        super().__init__(*arguments)
        self._keys = self.keys(InHandKeys, "leap_rotate", {})

    def prepare(self, say: Callable[[str], None], warn: Callable[[str], None]) -> None:
        if self.twin is None:
            say(f"Identifying the hand from {sum(log.seconds for log in self.logs):.0f} s of bag.")
            self.twin, self._doubt = twin_from(self.logs, self.profile, warn, needed=True)
        say("Learning in the twin.")
        self.begin(InHandRecipe(self._keys, self.profile, self.twin, self.policy.contract))
