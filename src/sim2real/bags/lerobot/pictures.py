"""Decoding chosen frames, from a video or from a table's cells."""

import io
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sim2real.bags.lerobot.info import AGAIN
from sim2real.bags.lerobot.parquet import require_file
from sim2real.errors import Refusal, require
from sim2real.robot.state import Pixels

MOST_PIXELS = 4096 * 4096
SKIP = 0.5  # s, beyond which seeking is quicker than decoding what lies between


def video_frames(path: Path, times: Iterable[float], fps: float) -> Iterator[Pixels]:
    """The frame at each of these rising times, in s."""
    require("av", "lerobot", "Reading a dataset's video")
    import av

    require_file(path)
    try:
        # With its format named, a file cannot pass for a playlist that opens others.
        with av.open(str(path.absolute()), format="mp4") as container:
            if not container.streams.video or not container.streams.video[0].codec_context:
                raise Refusal(f"{path} is cut short, or has an unknown codec. {AGAIN}")
            stream = container.streams.video[0]
            stream.codec_context.options = {"max_pixels": str(MOST_PIXELS)}
            frames: Iterator[av.VideoFrame] = iter(())
            frame, now, near = None, -math.inf, 0.5 / fps
            for time in times:
                if time > now + SKIP:
                    container.seek(int(time / (stream.time_base or 1)), stream=stream)
                    frames = container.decode(stream)
                while now < time - near and (frame := next(frames, None)):
                    now = frame.time
                if frame is None or not abs(now - time) <= near:
                    raise Refusal(f"{path} has no frame at {time:.2f} s: it is cut short. {AGAIN}")
                yield np.asarray(frame.to_ndarray(format="rgb24"), np.uint8)
    except (av.FFmpegError, OverflowError) as error:
        raise Refusal(f"The video {path} is damaged or cut short. {AGAIN}") from error


def stored_frame(cell: Any, path: Path) -> Pixels:
    """`path` is the table's."""
    require("PIL", "lerobot", "Reading a dataset's images")
    from PIL import Image

    if not isinstance(cell, dict) or not isinstance(cell.get("bytes"), bytes):
        raise Refusal(f"{path} only names an image, and does not hold it. {AGAIN}")
    try:
        image = Image.open(io.BytesIO(cell["bytes"]), formats=("PNG", "JPEG"))
        if image.width * image.height > MOST_PIXELS:
            raise Image.DecompressionBombError
        return np.array(image.convert("RGB"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise Refusal(f"An image in {path} is damaged, huge, or not PNG or JPEG. {AGAIN}") from None
