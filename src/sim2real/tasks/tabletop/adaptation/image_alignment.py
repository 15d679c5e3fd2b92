"""Aligning an image encoder's features on recorded frames with those on rendered ones."""

import numpy as np
import torch
from torch import Tensor

from sim2real.adapt.domain.discrepancy import discrepancy
from sim2real.evaluate.gap.footage import Footage
from sim2real.evaluate.gap.posing import Patches, Stage
from sim2real.tasks.tabletop.learning.cameras import FRAMES_A_LOOK
from sim2real.tasks.tabletop.learning.distillation import Distillation
from sim2real.tasks.tabletop.learning.student import POINTS

FRAMES, CELLS = 16, 3  # of each side in a batch, and of each kind in a frame
# Cells of the feature map are drawn where the first two points look in the rendered frame, where
# the first looks in the recorded one, and anywhere. Most of a frame is background.
KINDS = 4
FEATURE_WEIGHT, CELL_WEIGHT = 0.3, 3.0


class ImageAlignment:
    """A penalty for `Distillation.learn`.

    Each recorded frame has a rendered one of the same moment, so that the two sides of a batch
    differ in their look alone. Only their distributions are compared.
    """

    def __init__(
        self,
        method: str,
        distillation: Distillation,
        footage: Footage,
        stage: Stage,
        random: np.random.Generator,
    ):
        self._distillation, self._random, self._recorded = distillation, random, footage.pixels
        patches = Patches.of(footage.pixels)
        objects = stage.objects(footage, patches)
        # A policy that fails looks away from the object for most of its bag.
        self._chances = 1 / len(footage) + 2 * patches.found / max(patches.found.sum(), 1)
        self._chances /= self._chances.sum()
        self._rendered = np.empty_like(footage.pixels)
        order = random.permutation(len(footage))
        for rows in np.array_split(order, -(-len(order) // FRAMES_A_LOOK)):
            self._rendered[rows] = stage.frames(footage.positions[rows], objects[rows], random)
        attention = distillation.student.attention
        self._features = discrepancy(method, attention.size - 2 * POINTS)
        self._cells = discrepancy(method, attention.scores.in_channels, KINDS)

    def __call__(self, _: Tensor) -> Tensor:
        rows = self._random.choice(len(self._recorded), FRAMES, p=self._chances)
        student, pixels = self._distillation.student, (self._rendered[rows], self._recorded[rows])
        maps = student.encoder[:-1](self._distillation.images(np.concatenate(pixels)))
        logits = student.attention.logits(maps)
        # Where the points lie is left alone: that is how a student tells how its camera is off.
        features = student.attention.pool(maps, logits)[:, 2 * POINTS :]
        rendered, recorded = logits.detach().softmax(2).chunk(2)
        chances = [rendered[:, 0], rendered[:, 1], recorded[:, 0], torch.ones_like(rendered[:, 0])]
        chosen = torch.multinomial(torch.cat(chances), CELLS, replacement=True)
        frames = torch.arange(FRAMES).repeat(KINDS)[:, None]
        cells = maps.permute(0, 2, 3, 1).reshape(2, FRAMES, -1, maps.shape[1])[:, frames, chosen]
        kinds = torch.eye(KINDS).repeat_interleave(FRAMES * CELLS, dim=0)
        apart = self._cells(cells[0].flatten(0, 1), cells[1].flatten(0, 1), kinds)
        pooled = self._features(features[:FRAMES], features[FRAMES:])
        return CELL_WEIGHT * apart + FEATURE_WEIGHT * pooled
