"""Recorded frames, magnified until their object is as large as a rendered one, and at its place.

A student tells the object's distance by its size, and one that fails never gets near it. So its
bags lack the close-ups on which its success depends.
"""

from dataclasses import dataclass

import numpy as np
from torch import Tensor
from torch.nn import functional

from sim2real.evaluate.gap.posing import Patches
from sim2real.robot.state import Array, Pixels
from sim2real.sim.textures import Colour
from sim2real.tasks.tabletop.learning.imitation import tensor

INSIDE = 0.85  # of the way to a frame's edge, beyond which that may cut the object
CANDIDATES = 4  # frames, of which the one that needs the least magnifying is taken
SHARPENING = 1.5  # the most, of an unsharp mask


@dataclass(frozen=True)
class Shots:
    """Frames, with the object's `places` and `areas` as in `Patches`."""

    pixels: Pixels
    places: Array
    areas: Array

    @staticmethod
    def of(pixels: Pixels, colour: Colour) -> "Shots":
        patches = Patches.of(pixels, colour)
        return Shots(pixels, patches.places, patches.areas)

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, rows: np.ndarray) -> "Shots":
        return Shots(self.pixels[rows], self.places[rows], self.areas[rows])

    @property
    def whole(self) -> np.ndarray:
        """(n,) whether each shows all of the object."""
        return np.abs(self.places).max(axis=1) < INSIDE

    def like(self, others: "Shots", random: np.random.Generator) -> "Shots":
        """One for each of the others, of a similar size if there is such a one."""
        rows = random.integers(len(self), size=(len(others), CANDIDATES))
        unlike = np.abs(np.log(self.areas[rows] / others.areas[:, None]))
        return self[rows[np.arange(len(rows)), unlike.argmin(axis=1)]]


def magnified(images: Tensor, own: Shots, wanted: Shots, random: np.random.Generator) -> Tensor:
    """The (n, colours, height, width) images of `own`, with the object as `wanted` has it."""
    zooms = np.sqrt(wanted.areas / own.areas)
    # Magnifying softens edges, and a real close-up's are sharp.
    sharpening = random.random(len(own)) * (zooms - 1).clip(0, SHARPENING)
    detail = images - functional.avg_pool2d(images, 3, 1, 1, count_include_pad=False)
    images = images + tensor(sharpening)[:, None, None, None] * detail
    shifts = own.places - wanted.places / zooms[:, None]
    sources = np.concatenate([np.eye(2) / zooms[:, None, None], shifts[..., None]], axis=2)
    grid = functional.affine_grid(tensor(sources), list(images.shape), align_corners=False)
    return functional.grid_sample(images, grid, "bicubic", "border", align_corners=False)
