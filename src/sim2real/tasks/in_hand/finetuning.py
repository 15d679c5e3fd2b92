"""A policy that turns a cube goes on learning on the twin of one hand."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sim2real.adapt.finetune.comparison import Comparison
from sim2real.adapt.finetune.continued import Continued
from sim2real.adapt.finetune.twins import twin_from
from sim2real.evaluate.scenario import play_all
from sim2real.evaluate.workers import Workers
from sim2real.policy.runner import Policy
from sim2real.sim.twin_trust import doubt
from sim2real.tasks.in_hand.keys import InHandKeys
from sim2real.tasks.in_hand.recipe import InHandRecipe
from sim2real.tasks.in_hand.turns import Turns

STEPS, RUNS = 1_500_000, 24


class InHandFinetuning(Continued):
    usual_steps = STEPS

    def __init__(self, *arguments: Any):
        super().__init__(*arguments)
        self._turns = Turns(self.policy, self.profile, "mujoco")
        self._keys = self.keys(InHandKeys, "leap_rotate", {})
        self._doubt: str | None = None

    def prepare(self, say: Callable[[str], None], warn: Callable[[str], None]) -> None:
        if self.twin is None:
            say(f"Identifying the hand from {sum(log.seconds for log in self.logs):.0f} s of bag.")
            self.twin, self._doubt = twin_from(self.logs, self.profile, warn, needed=True)
        say("Learning in the twin.")
        self.begin(InHandRecipe(self._keys, self.profile, self.twin, self.policy.contract))

    def compare(self, child: Policy, workers: Workers) -> Comparison:
        assert self.twin
        runs, turns = range(self.choices.runs or RUNS), replace(self._turns, twin=self.twin)
        before, after = play_all([(turns, runs), (replace(turns, policy=child), runs)], workers)
        caveat = "These are simulated: the twin turns the benchmark's cubes."
        return Comparison(before, after, RUNS, False, caveat, None, self._doubt or doubt(self.twin))
