"""Pixel-level adaptation: the rendered arm and object, in a recording's colours and scenery."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from sim2real.evaluate.gap.footage import Footage
from sim2real.evaluate.gap.posing import Patches, Stage, label_shares
from sim2real.policy.camera import shrink
from sim2real.robot.state import Array, Pixels
from sim2real.sim.looks import Look, draw_look, plain_look
from sim2real.sim.renderer import ROBOT, SCENERY
from sim2real.tasks.tabletop.learning.cameras import Cameras, Pose
from sim2real.tasks.tabletop.recipe import TabletopRecipe

MOST_DONORS = 400
RETOUCHED = 0.8  # share of the frames; the others keep training's looks alive
MARGIN = 0.08  # share of a frame's width by which the real jaws may be off the rendered ones
SHADING = 0.8  # the share of its own colour that a rendered surface shows, about
JITTER = 0.15  # σ of a colour's brightness


@dataclass(frozen=True)
class Donors:
    """What each of some recorded frames has to give."""

    scenery: Pixels  # (n, height, width, 3), with the arm and the object painted out
    arms: Array  # (n, 3) RGB from 0 to 1, as they appear
    objects: Array  # (n, 3) likewise

    @staticmethod
    def of(footage: Footage, stage: Stage) -> "Donors":
        footage = footage[:: -(-len(footage) // MOST_DONORS)]
        pixels, patches = footage.pixels, Patches.of(footage.pixels, stage.workplace.object.colour)
        arm = stage.shares(footage.positions)[..., ROBOT] > 127
        margin = round(MARGIN * pixels.shape[2])
        thing = patches.shares > 0
        hidden = _grown(arm, margin) | _grown(thing, margin // 2)
        plain, inside = plain_look(stage.workplace), ~_grown(~arm, margin // 3)
        return Donors(
            np.array([_painted_out(*pair) for pair in zip(pixels, hidden, strict=True)]),
            _colours(pixels, inside & ~thing, plain.arm),
            _colours(pixels, patches.shares > 0.9, plain.object),
        )


class RetouchingCameras(Cameras):
    """The renderer's labels say which pixels are scenery, so no frame needs a label of its own."""

    def __init__(self, task: TabletopRecipe, random: np.random.Generator, donors: Donors):
        super().__init__(task, random)
        self._donors = donors

    def _take(self, poses: list[Pose]) -> tuple[Look, Pixels]:
        random, donors, renderer = self._random, self._donors, self._renderer
        workplace = self._task.workplace
        if random.random() > RETOUCHED:
            renderer.show(plain_look(workplace))
            return super()._take(poses)
        looks, camera = self._task.keys.looks, self._task.camera
        donor = random.integers(len(donors.scenery))
        arm, thing = (
            tuple((own[donor] / SHADING * random.lognormal(0, JITTER)).clip(0, 1).tolist())
            for own in (donors.arms, donors.objects)
        )
        look = draw_look(looks, random, workplace) if looks else plain_look(workplace)
        look = replace(look, arm=arm, object=thing)
        renderer.show(look)
        whole = np.array([renderer.render(*pose) for pose in poses])
        labels = np.array([renderer.labels(*pose) for pose in poses])
        front = shrink(whole * (labels != SCENERY)[..., None], camera)
        behind = donors.scenery[random.integers(len(donors.scenery), size=len(poses))]
        behind = behind[:, :: random.choice((-1, 1)), :: random.choice((-1, 1))]
        showing = label_shares(labels, camera)[..., SCENERY, None] / np.float32(255)
        return look, (front + showing * behind).clip(0, 255).astype(np.uint8)


def _grown(masks: np.ndarray, pixels: int) -> np.ndarray:
    return np.asarray(ndimage.maximum_filter(masks, (1, 2 * pixels + 1, 2 * pixels + 1)))


def _painted_out(frame: Pixels, hidden: np.ndarray) -> Pixels:
    """Each hidden pixel gets its mirror image in the nearest edge, so that a texture goes on."""
    nearest = ndimage.distance_transform_edt(hidden, return_distances=False, return_indices=True)
    last = np.reshape(hidden.shape, (2, 1, 1)) - 1
    mirrored = (2 * nearest - np.indices(hidden.shape)).clip(0, last)
    return frame[tuple(np.where(hidden[tuple(mirrored)], nearest, mirrored))]


def _colours(pixels: Pixels, masks: np.ndarray, usual: tuple[float, ...]) -> Array:
    """The median under each mask. A frame without one takes that of the others, or the usual."""
    colours, known = np.zeros((len(pixels), 3)), masks.any(axis=(1, 2))
    for index in np.flatnonzero(known):
        colours[index] = np.median(pixels[index][masks[index]], axis=0) / 255
    colours[~known] = np.median(colours[known], 0) if known.any() else SHADING * np.array(usual)
    return colours
