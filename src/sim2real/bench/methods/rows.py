"""Each way to train, on one task and for one number of steps."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from sim2real.envs.cores import sharing
from sim2real.evaluate import workers
from sim2real.learn.checkpoint import Budget
from sim2real.learn.folder import CHECKPOINT
from sim2real.learn.run import Status, train
from sim2real.sim.parameters import DRAWN
from sim2real.tasks.velocity.recipe import VelocityRecipe

_FIXED = {"automatic": None}
_UNPOLISHED = {"share": 0.75, "polish": 0}
_NOTHING = {
    "field": False,
    "ranges": {**dict.fromkeys(DRAWN), "push": 0},
    "armature_in_links": 0,
    "torque_cap": {"share": 0},
}
_OWN: dict[str, dict[str, Any]] = {
    "none": {"method": "ppo", "randomization": _FIXED | _NOTHING},
    "fixed": {"method": "ppo", "randomization": _FIXED},
    "automatic": {"method": "ppo", "randomization": {"automatic": {}}},
    "student": {"method": "student", "randomization": _FIXED, "teacher": _UNPOLISHED},
    "polished": {"method": "student", "randomization": _FIXED},
    "adaptation": {"method": "adaptation", "randomization": _FIXED, "teacher": _UNPOLISHED},
    "sac": {"method": "sac", "randomization": _FIXED},
}
_SHORT_RUN = {"ppo": {"robots": 512}, "physics": {"coarse_share": 0.65}}
ROWS = {name: _SHORT_RUN | changes for name, changes in _OWN.items()}
"""What each row of the table changes in the task."""


@dataclass(frozen=True)
class Row:
    task: VelocityRecipe
    folder: Path
    steps: int
    seed: int


def train_row(row: Row) -> Status:
    """On one core. A run that is in the folder already goes on, or is used as it is."""
    torch.set_num_threads(1)
    resume = (row.folder / CHECKPOINT).exists()
    with sharing(workers.cores()):
        budget = Budget(steps=row.steps)
        return train(row.task, row.folder, budget=budget, seed=row.seed, resume=resume)
