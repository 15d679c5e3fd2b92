"""A log's camera frames, each with the joints of its moment. A log of any length streams."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import numpy.typing as npt

from sim2real.bags import images
from sim2real.bags.bag_source import OTHER_CLOCK, BagSource
from sim2real.bags.images import StoredImage
from sim2real.bags.lerobot.source import DatasetSource
from sim2real.bags.log import open_log
from sim2real.bags.options import CAMERA_ROLE, LogOptions
from sim2real.bags.segment import Columns, join, take
from sim2real.bags.source import Source
from sim2real.errors import Refusal, require
from sim2real.policy.camera import decode
from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, Array

NEAR = 0.1  # s: a frame with no joint state this close is left out
_WANTED = ("positions", "velocities", "commands", "goals", "phases", "modes")


@dataclass(frozen=True)
class Frame:
    """Joints are in the profile's order. What the bag lacks is None, or an empty text."""

    stored: StoredImage
    time: float  # s since the log began, as in a Segment
    positions: Array  # (joints,) rad
    velocities: Array | None  # (joints,) rad/s
    target: Array | None  # (joints,) rad, as the motors were told
    goal: Array | None  # (3,) the policy's
    phase: str  # a value of Phase
    mode: str  # the monitor's

    @property
    def stamp(self) -> int:
        """In ns on the camera's clock, or zero."""
        return self.stored.stamp

    @property
    def received(self) -> int:
        """In ns on the recorder's clock."""
        return self.stored.received

    @cached_property
    def pixels(self) -> npt.NDArray[np.uint8]:
        """(height, width, 3) RGB. They are decoded when first asked for, which may be refused."""
        return pixels_of(self.stored)


def pixels_of(image: StoredImage) -> npt.NDArray[np.uint8]:
    if image.encoding != images.COMPRESSED:
        return decode(image.encoding, image.width, image.height, image.step, image.data)
    require("PIL", "report", "Reading compressed images")
    from PIL import Image

    try:
        return np.asarray(
            Image.open(io.BytesIO(image.data), formats=("JPEG", "PNG")).convert("RGB")
        )
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise Refusal("A compressed image is damaged, or neither JPEG nor PNG.") from None


def read_frames(
    path: str | Path,
    profile: Profile | None = None,
    options: LogOptions | None = None,
    *,
    seen: bool = False,
) -> Iterator[Frame]:
    """The camera's frames, or with `seen` the shrunk ones that the policy node was given.

    A bag without them is refused at once. The arguments are those of `read_log`.
    """
    source = open_log(path, profile, options)
    if isinstance(source, DatasetSource):
        return dataset_frames(source, source.dataset.camera(source.options.camera))
    if not isinstance(source, BagSource):
        raise Refusal(f"{path} is a table of joints, and holds no images. Give a bag or a dataset.")
    given = source.options.topics.get(CAMERA_ROLE)
    topic = images.seen_topic(source.bag) if seen else images.camera_topic(source.bag, given)
    if topic is None:
        wanted = images.SEEN if seen else "the camera's topic"
        raise Refusal(f"{path} holds no images. {source.bag.describe()} Record {wanted} too.")
    return _aligned(images.stored_images(source.bag, topic), source)


def dataset_frames(source: DatasetSource, camera: str, every: int = 1) -> Iterator[Frame]:
    """Those of one row in so many. No other is decoded."""
    before = 0
    for episode, times in source.timed():
        rows = source.angles.rows(episode)
        chosen = np.arange(-before % every, episode.length, every)
        chosen = chosen[np.isfinite(rows.states[chosen]).all(axis=1)]
        before += episode.length
        frames = source.dataset.frames(episode, camera, chosen) if len(chosen) else ()
        for row, pixels in zip(chosen, frames, strict=True):
            (height, width, _), stamp = pixels.shape, round(times[row] * NANOSECONDS)
            data = memoryview(pixels.tobytes())
            stored = StoredImage(stamp, stamp, "rgb8", width, height, 3 * width, data)
            target = rows.actions[row] if np.isfinite(rows.actions[row]).all() else None
            goal = None if rows.goals is None else rows.goals[row]
            yield Frame(stored, float(times[row]), rows.states[row], None, target, goal, "", "")


def _aligned(stored: Iterator[StoredImage], source: Source) -> Iterator[Frame]:
    blocks = (
        {name: block.samples[name] for name in _WANTED if name in block.samples}
        | block.tracks["joint_states"]
        for block in source.blocks()
    )
    states = next(blocks)
    for image in stored:
        while states["received"][-1] < image.received + OTHER_CLOCK and (more := next(blocks, {})):
            recent = states["received"] >= image.received - 2 * OTHER_CLOCK
            states = join([take(states, recent), more])
        if frame := _frame(image, states):
            yield frame


def _frame(image: StoredImage, states: Columns) -> Frame | None:
    """It is placed by its stamp if that is on the joints' clock, and else by its arrival."""
    times, row = states["times"], _nearest(states["received"], image.received)
    ahead = image.stamp - int(states["stamps"][row])
    if not image.stamp or abs(ahead) > OTHER_CLOCK:
        ahead = image.received - int(states["received"][row])
    time = float(times[row]) + ahead / NANOSECONDS
    sample = take(states, _nearest(times, time))

    def known(values: Array | None) -> Array | None:
        return values.copy() if values is not None and np.isfinite(values).all() else None

    positions = known(sample["positions"])
    if positions is None or abs(sample["times"] - time) > NEAR:
        return None
    return Frame(
        image,
        time,
        positions,
        known(sample.get("velocities")),
        known(sample["commands"][0] if "commands" in sample else None),
        known(sample.get("goals")),
        str(sample.get("phases", "")),
        str(sample.get("modes", "")),
    )


def _nearest(rising: np.ndarray, value: float) -> int:
    after = min(int(np.searchsorted(rising, value)), len(rising) - 1)
    return after - bool(after and value - rising[after - 1] < rising[after] - value)
