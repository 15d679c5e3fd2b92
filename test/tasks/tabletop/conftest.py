from pathlib import Path

import pytest

from sim2real.learn.task_file import merge
from sim2real.tasks.tabletop.recipe import TabletopRecipe

TINY = {
    "policy": {"camera": {"size": [16, 16]}},
    "episode": {"seconds": 0.3},
    "network": {"actor": [8], "critic": [8], "encoder": [2, 4], "locator": [8]},
    "ppo": {"robots": 4, "horizon": 4, "epochs": 1, "batches": 1},
    "teacher": {"cloning": 16, "steps": 32, "share": 0.9},
    "student": {"robots": 2, "memory": 64, "batch": 4, "reuse": 1},
}


@pytest.fixture
def tiny(so101):
    """A shipped task, shrunk. Its teacher takes 48 steps, and its student 8 a rollout."""
    return lambda name, **changes: TabletopRecipe.load(name, changes=merge(TINY, changes))


@pytest.fixture
def formats(so101):
    return Path(__file__).parents[2] / "formats"
