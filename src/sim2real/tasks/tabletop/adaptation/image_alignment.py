"""Aligning an image encoder's features on recorded frames with those on rendered ones."""

import numpy as np
import torch
from torch import Tensor

from sim2real.adapt.domain.discrepancy import discrepancy
from sim2real.robot.state import Pixels
from sim2real.tasks.tabletop.adaptation.close_ups import Shots, magnified
from sim2real.tasks.tabletop.learning.distillation import Distillation
from sim2real.tasks.tabletop.learning.imitation import tensor
from sim2real.tasks.tabletop.learning.student import POINTS

POOL = 256  # rendered frames that are drawn for the updates of one rollout
MAGNIFIED, UNTOUCHED = 12, 4  # recorded frames in a batch
# Cells of the feature map that a frame gives, of each kind: the object, the hand, the scenery that
# is most like the object, and any scenery.
CELLS = 4, 6, 3, 3
SIZES = np.geomspace(8, 64, 4) / 64**2  # shares of a frame, among which the object's is classed
MARGIN = 0.15  # half widths of a frame about the object, within which a cell is not scenery
CELL_WEIGHT, OBJECT_WEIGHT, REST_WEIGHT = 3.0, 3.0, 0.3


class ImageAlignment:
    """A penalty for `Distillation.learn`, which compares distributions, each kind with its own.

    The features at the object say how far it is, so they are compared size by size. Where the
    points lie is left alone: that is how a student tells how its camera is off.
    """

    def __init__(
        self, method: str, school: Distillation, recorded: Pixels, random: np.random.Generator
    ):
        self._colour = school.student.task.workplace.object.colour
        self._school, self._random = school, random
        self._recorded = Shots.of(recorded, self._colour)
        self._whole = self._recorded[self._recorded.whole]
        self._channels = channels = school.student.attention.scores.in_channels
        self._cells = discrepancy(method, channels, len(CELLS))
        self._object = discrepancy(method, channels, len(SIZES))
        self._rest = discrepancy(method, (POINTS - 1) * channels)

    def renew(self) -> None:
        """Call this after each rollout."""
        drawn = self._school.memory.sample(POOL, self._random)
        self._rendered = shots = Shots.of(drawn["frames"], self._colour)
        true = np.linalg.norm(shots.places - drawn["places"][:, 0], axis=1) < MARGIN
        self._models = shots[shots.whole & drawn["shown"] & true]

    def __call__(self) -> Tensor:
        random, images, student = self._random, self._school.images, self._school.student
        rendered, recorded = (
            shots[random.integers(len(shots), size=UNTOUCHED)]
            for shots in (self._rendered, self._recorded)
        )
        sides = [[images(rendered.pixels)], [images(recorded.pixels)]]
        taken = [self._near_object(rendered) | self._near_object(recorded)]
        if models := self._draw_models():
            own = self._whole.like(models, random)
            sides[0].append(images(models.pixels))
            sides[1].append(magnified(images(own.pixels), own, models, random))
            taken.append(self._near_object(models))
        batch = torch.cat([*sides[0], *sides[1]]).contiguous(memory_format=torch.channels_last)
        maps = student.encoder[:-1](batch)
        logits = student.attention.logits(maps)
        pooled = student.attention.pool(maps, logits)[:, 2 * POINTS :]
        loss = CELL_WEIGHT * self._cells_apart(maps, logits.detach(), torch.cat(taken))
        loss = loss + REST_WEIGHT * self._rest(*pooled[:, self._channels :].chunk(2))
        if models:
            ours, theirs = (side[UNTOUCHED:, : self._channels] for side in pooled.chunk(2))
            loss = loss + OBJECT_WEIGHT * self._object(ours, theirs, tensor(_sizes(models)))
        return loss

    def _draw_models(self) -> Shots | None:
        """Rendered frames to magnify to. Most are of an arm that has arrived, so rarer sizes get
        more than their share."""
        if not (self._models and self._whole):
            return None
        sizes = _sizes(self._models)
        chances = (sizes @ sizes.sum(axis=0)) ** -0.5
        return self._models[self._random.choice(len(sizes), MAGNIFIED, p=chances / chances.sum())]

    def _near_object(self, shots: Shots) -> Tensor:
        """(n, cells)."""
        places = self._school.student.attention.places.numpy()
        radii = 2 * np.sqrt(_shares(shots) / np.pi) + MARGIN
        distances = np.linalg.norm(places - shots.places[:, None], axis=2)
        return torch.from_numpy(distances < radii[:, None])

    def _cells_apart(self, maps: Tensor, logits: Tensor, taken: Tensor) -> Tensor:
        """Both sides give the same cells. Those that are `taken` by the object are no scenery."""
        (rendered, recorded), scenery = logits.chunk(2), -1e3 * taken
        cells = maps.permute(0, 2, 3, 1).reshape(2, len(taken), -1, self._channels)
        frames, parts = torch.arange(len(taken)), []
        sources = (
            (frames[UNTOUCHED:], rendered[:, 0]),
            (frames[:UNTOUCHED], rendered[:, 1]),
            (frames, recorded[:, 0] + scenery),
            (frames, scenery),
        )
        for (rows, odds), count in zip(sources, CELLS, strict=True):
            chosen = torch.multinomial(odds.softmax(1), count, replacement=True)[rows]
            parts.append(cells[:, rows[:, None], chosen].flatten(1, 2))
        counts = torch.tensor([part.shape[1] for part in parts])
        ours, theirs = torch.cat(parts, 1)
        return self._cells(ours, theirs, torch.eye(len(CELLS)).repeat_interleave(counts, dim=0))


def _shares(shots: Shots) -> np.ndarray:
    return shots.areas / (shots.pixels.shape[1] * shots.pixels.shape[2])


def _sizes(shots: Shots) -> np.ndarray:
    """(n, SIZES): each object, shared between the two sizes about its own."""
    own, known = np.log(_shares(shots)), np.log(SIZES)
    return np.column_stack([np.interp(own, known, one) for one in np.eye(len(SIZES))])
