"""The teacher's start: it learns to do what the script does."""

import numpy as np
from torch import nn

from sim2real.learn.muon import Muon
from sim2real.robot.state import Array
from sim2real.tasks.tabletop.learning.head import Head
from sim2real.tasks.tabletop.learning.imitation import Imitation, tensor
from sim2real.tasks.tabletop.recipe import TabletopRecipe
from sim2real.tasks.tabletop.terms import Env

MEMORY, BATCH, REUSE = 200_000, 512, 8
LEARNING_RATE = (0.004, 0.0001)


class Cloning(Imitation):
    def __init__(self, environment: Env, head: Head, task: TabletopRecipe):
        optimizer = Muon([head.mlp], LEARNING_RATE[0], head.mlp.hidden)
        super().__init__(environment, MEMORY, optimizer, task.keys.ppo.horizon)
        self._head, self._script = head, task.script()

    def actions(self) -> tuple[Array, Array]:
        observation = self.environment.actor_input
        sighting = self.environment.command.doubtful_sighting()
        seen, head = (tensor(observation), tensor(sighting)), self._head
        features, action = head.features(*seen), self._script(observation, sighting)
        self.memory.add(features=features.numpy(), action=action)
        master, pupil = (head.or_home(a, *seen) for a in (tensor(action), head.mlp(features)))
        return master.numpy(), pupil.numpy()

    def learn(self, progress: float) -> dict[str, float]:
        self._set_rate(LEARNING_RATE, progress)
        losses = []
        for _ in range(max(1, REUSE * self._horizon * self.environment.robots // BATCH)):
            batch = self.memory.sample(BATCH, self._random)
            action = self._head.mlp(tensor(batch["features"]))
            loss = nn.functional.smooth_l1_loss(action, tensor(batch["action"]), beta=0.1)
            self._descend(loss)
            losses.append(loss.item())
        return {"loss": float(np.mean(losses))}
