"""How pushing is learned."""

from typing import Any

import numpy as np

from sim2real.envs.catalogue import Catalogue
from sim2real.envs.environment import Environment
from sim2real.errors import Refusal
from sim2real.robot.state import Array
from sim2real.tasks.push.hindsight import of_a_push
from sim2real.tasks.push.script import PushScript
from sim2real.tasks.tabletop import terms
from sim2real.tasks.tabletop.command import TableCommand
from sim2real.tasks.tabletop.hindsight import Hindsight, Motion
from sim2real.tasks.tabletop.recipe import TabletopRecipe

GAP = 0.5  # of the object's width, between the jaws: it cannot slip in, and the camera sees through
TERMS = Catalogue(terms.TERMS)


@TERMS.reward
def nearness(env: terms.Env, width: float = 0.1) -> Array:
    return ~env.command.lifted * (1 - np.tanh(env.command.error / width))


class PushCommand(TableCommand):
    def was_moved_well(self) -> np.ndarray:
        return ~self.lifted


class PushRecipe(TabletopRecipe):
    terms = TERMS

    def plan_grasp(self) -> None:
        if not self.profile.jaws:
            raise Refusal(f"'{self.profile.name}' has no jaws to push with. Choose another robot.")

    @property
    def gap(self) -> float:
        return GAP * float(self.shape.extents[:2].min())

    def jaw_range(self) -> Array:
        assert self.profile.jaws
        return np.full((1, 2), round(self.profile.jaws.position(self.gap), 4))

    def script(self) -> PushScript:
        return PushScript(self, self.gap)

    def hindsight(self, motion: Motion) -> Hindsight | None:
        return of_a_push(self, motion)

    def command(self, env: Environment[Any]) -> PushCommand:
        return PushCommand(env, self)
