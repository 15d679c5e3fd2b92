"""What all clips share: the frame, its lettering, and the GIF."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sim2real.evaluate.report.camera import Camera, Prop
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.sim.terrain import FLAT, Terrain

SIZE = (480, 270)
SUPERSAMPLING = 2
COLOURS = 32
INK, FAINT = (48, 52, 62), (120, 134, 156)


class Film:
    def __init__(self, profile: Profile, terrain: Terrain = FLAT, close_up: bool = False):
        width, height = (side * SUPERSAMPLING for side in SIZE)
        self._camera = Camera(profile, width, height, terrain, close_up)
        self._font = ImageFont.load_default(12)
        self.frames: list[Image.Image] = []

    def shoot(self, title: str, pose: Array, centre: Array, props: Sequence[Prop] = ()) -> None:
        """Add a frame. The others are the arguments of `Camera.picture`."""
        picture = self._camera.picture(pose, centre, props)
        self.frames.append(Image.fromarray(picture).reduce(SUPERSAMPLING))
        ImageDraw.Draw(self.frames[-1]).text((12, 10), title, INK, self._font)

    def write(self, text: str, right: int, top: int, colour: tuple[int, int, int] = INK) -> None:
        """On the last frame, so many pixels from its edges."""
        place = SIZE[0] - right, top
        ImageDraw.Draw(self.frames[-1]).text(place, text, colour, self._font, anchor="ra")


def animate(frames: list[Image.Image], period: float, pause: bool, colours: int = COLOURS) -> bytes:
    """A GIF that loops, with a frame each `period` seconds and perhaps a pause at the last."""
    # One palette for all frames and no dithering: nothing flickers, and flat areas pack well.
    samples = np.concatenate([np.asarray(frame) for frame in frames[:: len(frames) // 6 + 1]])
    palette = Image.fromarray(samples).quantize(colours, Image.Quantize.MAXCOVERAGE, kmeans=2)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [period * 1000] * len(rest) + [1000 if pause else period * 1000]
    content = io.BytesIO()
    first.save(
        content,
        "GIF",
        save_all=True,
        append_images=rest,
        duration=durations,
        loop=0,
        optimize=False,
    )
    return content.getvalue()
