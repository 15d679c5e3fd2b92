"""An episode, played again and filmed at its true speed: whole as a video, or as a short GIF."""

import contextlib
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sim2real.errors import Refusal
from sim2real.evaluate.report.camera import pictures
from sim2real.evaluate.report.markup import Clip
from sim2real.evaluate.snapshot import Snapshot
from sim2real.robot.state import Pixels
from sim2real.runtime.loop import ControlLoop
from sim2real.sim.terrain import Surface

CLIP_SIZE, VIDEO_SIZE = (480, 270), (960, 540)
VIDEO_RATE = 25  # frames a second
LONGEST_CLIP = 10.0  # s
COLOURS = 96  # of a GIF
INK = (48, 52, 62)


@dataclass(frozen=True)
class Reel:
    episode: Any  # of the task's own class
    terrain: Surface
    shots: list[Snapshot]  # evenly spaced, but for the last, which is the episode's end

    @property
    def times(self) -> np.ndarray:
        """Of the shots, on the episode's own clock. Those of its start-up are negative."""
        return np.array([s.time for s in self.shots]) - self.shots[-1].time + self.episode.seconds


@dataclass(frozen=True)
class Take:
    """An episode to film. A task's own class may change what is picked out and what is written."""

    name: str  # the policy's
    scenario: Any
    number: int
    clip_period: ClassVar[float] = 0.1  # s

    def highlights(self, reel: Reel) -> Sequence[int]:
        """The shots of the GIF."""
        return range(len(reel.shots))[-round(LONGEST_CLIP / self.clip_period) :]

    def readout(self, reel: Reel, index: int) -> list[tuple[str, ...]]:
        """Rows of figures to write on a shot."""
        return []

    def ending(self, episode: Any) -> str:
        return str(episode.fault or episode.failure or "success")

    def clip(self) -> Clip:
        reel = self._play(self.clip_period)
        frames = list(self._frames(reel, CLIP_SIZE, self.highlights(reel)))
        caption = f"{self.name} in episode {self.number} ({self.scenario}): "
        return f"{caption}{self.ending(reel.episode)}.", _gif(frames, self.clip_period)

    def video(self) -> bytes:
        reel = self._play(1 / VIDEO_RATE)
        return mp4(self._frames(reel, VIDEO_SIZE, range(len(reel.shots))))

    def require_shown(self) -> None:
        """Refuse a task that cannot be filmed, at the cost of a state if it can."""

        def watch(loop: ControlLoop) -> None:
            raise _Shown

        with contextlib.suppress(_Shown):
            replace(self.scenario, watch=watch).play(self.number)
            raise _not_filmed()

    def _play(self, period: float) -> Reel:
        shots: list[Snapshot] = []
        last: Any = None
        stale = self.scenario.policy.pixels  # of another episode

        def watch(loop: ControlLoop) -> None:
            nonlocal last
            shot = Snapshot.of(loop)
            last = replace(shot, image=None) if shot.image is stale else shot, loop.robot.terrain
            if not shots or loop.now + 1e-6 >= shots[0].time + len(shots) * period:
                shots.append(last[0])

        episode = replace(self.scenario, watch=watch).play(self.number)
        if last is None:
            raise _not_filmed()
        return Reel(episode, last[1], shots if shots[-1] is last[0] else [*shots, last[0]])

    def _frames(
        self, reel: Reel, size: tuple[int, int], shown: Sequence[int]
    ) -> Iterator[Image.Image]:
        em = round(size[0] / 80) + 6  # pixels
        font, line = ImageFont.load_default(em), round(1.25 * em)
        drawn = pictures(self.scenario.profile, reel.terrain, reel.shots, size, shown)
        for index, pixels in zip(shown, drawn, strict=True):
            shot, frame = reel.shots[index], Image.fromarray(pixels)
            draw, seconds = ImageDraw.Draw(frame), shot.time - reel.shots[0].time
            title = f"{self.name[-32:]}\nsimulated: {self.scenario}\n{seconds:.1f} s, {shot.state}"
            draw.text((em, em), title, INK, font)
            hazards = "\n".join(shot.hazards) if index else ""  # At first, all sensors are stale.
            note = self.ending(reel.episode) if shot is reel.shots[-1] else hazards
            draw.text((em, size[1] - em), note, INK, font, anchor="ld")
            rows = self.readout(reel, index)
            for r, row in enumerate(rows):
                for c, text in enumerate(reversed(row)):
                    draw.text((size[0] - em - 4 * em * c, em + line * r), text, INK, font, "ra")
            if shot.image is not None:
                inset, top = _inset(shot.image, size[1] // 3), em + line * (len(rows) + 1)
                draw.text((size[0] - em, top - line), "what it sees", INK, font, "ra")
                frame.paste(inset, (size[0] - em - inset.width, top))
            yield frame


def mp4(frames: Iterable[Image.Image]) -> bytes:
    """H.264, as browsers play it. The last frame stays for a second."""
    import av

    content = io.BytesIO()
    with av.open(content, "w", "mp4") as container:
        stream = container.add_stream("libx264", VIDEO_RATE, {"preset": "veryfast"})
        (stream.width, stream.height), stream.pix_fmt = VIDEO_SIZE, "yuv420p"
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_image(frame)))
        for _ in range(VIDEO_RATE - 1):
            container.mux(stream.encode(av.VideoFrame.from_image(frame)))
        container.mux(stream.encode())
    return content.getvalue()


class _Shown(Exception):
    """The episode has reached its watcher."""


def _not_filmed() -> Refusal:
    return Refusal(
        "This task's episodes cannot be filmed. Its scenario's play() has to pass its ControlLoop "
        "through watched()."
    )


def _inset(seen: Pixels, side: int) -> Image.Image:
    scale = side / max(seen.shape[:2])
    size = max(1, round(seen.shape[1] * scale)), max(1, round(seen.shape[0] * scale))
    return Image.fromarray(seen).resize(size, Image.Resampling.NEAREST)


def _gif(frames: list[Image.Image], period: float) -> bytes:
    """It loops, with a pause at the last frame."""
    # One palette for all frames and no dithering: nothing flickers, and flat areas pack well.
    samples = np.concatenate([np.asarray(frame) for frame in frames[:: len(frames) // 6 + 1]])
    palette = Image.fromarray(samples).quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=2)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [period * 1000] * len(rest) + [1000]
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
