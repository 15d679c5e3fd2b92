"""Aligning what an arm's policy makes of its encoders, in simulation and in a recording."""

import copy

import numpy as np
import torch
from torch import Tensor

from sim2real.adapt.domain.discrepancy import discrepancy
from sim2real.evaluate.gap.measure import Gap
from sim2real.robot.state import Array
from sim2real.tasks.tabletop.learning.head import Head
from sim2real.tasks.tabletop.learning.imitation import tensor
from sim2real.tasks.tabletop.learning.memory import Memory

UPDATES, BATCH, ALIGNED = 150, 256, 64
RATE, WEIGHT = 1e-4, 0.02
AHEAD = (0.0, 0.0, 0.12, 0.0, 0.0, 1.0)  # a sighting, to measure the gap with


def align_encoders(
    method: str, head: Head, frames: list[Array], memory: Memory, random: np.random.Generator
) -> None:
    """The head keeps its actions on the `memory` of simulated steps, while its first layer comes
    to be distributed on recorded observations as on the same steps of simulated arms.

    `frames` is what `repeated` gives.
    """
    parent, (recorded, *runs) = copy.deepcopy(head), map(tensor, frames)
    simulated, apart = torch.stack(runs), discrepancy(method, len(head.mlp.hidden[0]))
    optimizer = torch.optim.Adam(head.requires_grad_().parameters(), RATE)
    observations, sightings = tensor(memory["observation"]), tensor(memory["sighting"])
    answers = parent(observations, sightings).detach()
    for update in range(UPDATES):
        optimizer.param_groups[0]["lr"] = RATE * (1 - update / UPDATES)
        kept = torch.from_numpy(random.integers(len(memory), size=BATCH))
        steps, robots = (torch.randint(len(x), (ALIGNED,)) for x in (recorded, simulated))
        sides = simulated[robots, steps], recorded[steps]
        loss = (head(observations[kept], sightings[kept]) - answers[kept]).square().mean()
        loss += WEIGHT * apart(*(_hidden(head, x, sightings[kept[:ALIGNED]]) for x in sides))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    head.requires_grad_(False)


@torch.no_grad()
def encoder_gap(head: Head, frames: list[Array]) -> Gap:
    ahead = torch.tensor(AHEAD).expand(len(frames[0]), -1)
    recorded, *runs = (_hidden(head, tensor(x), ahead).numpy() for x in frames)
    return Gap.between(recorded, runs)


def _hidden(head: Head, observations: Tensor, sightings: Tensor) -> Tensor:
    return head.mlp[1](head.mlp[0](head.features(observations, sightings)))
