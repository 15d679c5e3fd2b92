"""The seam to a batch of MuJoCo simulations, on the CPU's threads or on a device of Warp."""

from typing import Any, Protocol

import mujoco
import mujoco.batch
import numpy as np

from sim2real.envs.cores import cores
from sim2real.errors import require


class Batch(Protocol):
    """The part of `mujoco.batch.Batch` that training may use. `ids` of None mean all robots."""

    def bind(self, name: str) -> np.ndarray:
        """A live (robots, ...) field of `MjData`: a state to read and write, or else an output."""

    def expand(self, name: str) -> np.ndarray:
        """A live (robots, ...) field of `MjModel`. On a GPU, one that is kept is sent each call."""

    def set_const(self, ids: Any = None) -> None:
        """Derive the models' constants from their expanded fields."""

    def step(self, *, nstep: int = 1) -> None:
        """The outputs are then those from before the last of the steps."""

    def forward(self, ids: Any = None, *, stage: Any = ...) -> None:
        """Bring the outputs up to date: with `mjSTAGE_POS`, only the poses."""

    def reset(self, ids: Any = None, *, stage: Any = ...) -> None:
        """Return to the model's default state, and go `forward` unless with `mjSTAGE_NONE`."""


def make_batch(model: mujoco.MjModel, robots: int, warp: str | None) -> Batch:
    """`warp` names a device for MuJoCo Warp, such as "cuda:0" or "cpu"."""
    if warp is None:
        return mujoco.batch.Batch(model, robots, cores())
    require("mujoco_warp", "gpu", "Physics on a GPU, or with --physics warp,")
    from sim2real.envs.warp_batch import WarpBatch

    return WarpBatch(model, robots, warp)
