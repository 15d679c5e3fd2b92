"""A log's camera frames: how they came, and some from all over it at the size of a policy's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sim2real.bags import images
from sim2real.bags.bag_source import BagSource
from sim2real.bags.lerobot.source import DatasetSource
from sim2real.bags.options import CAMERA_ROLE
from sim2real.bags.source import Source
from sim2real.evaluate.frames import Frame, dataset_frames, read_frames
from sim2real.evaluate.gap.excerpts import Thinned
from sim2real.evaluate.policy_replay import UNDER_POLICY
from sim2real.evaluate.provenance import recorded_contract
from sim2real.policy.camera import shrink
from sim2real.policy.contract import Camera
from sim2real.robot.state import Array, Pixels

WIDTH = 128  # pixels, where no policy says what it sees


@dataclass(frozen=True)
class Footage:
    times: Array  # (n,) s since the log began
    positions: Array  # (n, joints) rad, in the profile's order
    pixels: Pixels  # (n, height, width, 3)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: Any) -> "Footage":
        return Footage(self.times[rows], self.positions[rows], self.pixels[rows])

    @staticmethod
    def join(parts: Sequence["Footage"]) -> "Footage":
        names = Footage.__dataclass_fields__
        return Footage(*(np.concatenate([getattr(p, name) for p in parts]) for name in names))


@dataclass(frozen=True)
class Reel:
    topic: str
    times: Array  # (frames,) s, of every frame
    footage: Footage  # from while the policy ran, or from all of it if it never did
    fps: float = 0.0  # of a dataset, whose times have pauses between its episodes

    @property
    def rate(self) -> float:
        """Frames a second."""
        return self.fps or (len(self.times) - 1) / max(float(np.ptp(self.times)), 1e-9)


def read_reel(source: Source, camera: Camera | None, most: int, named: str = "") -> Reel | None:
    """None if the log holds no images. Among several cameras, it prefers the one so `named`."""
    if isinstance(source, DatasetSource):
        cameras, asked = source.dataset.cameras, source.options.camera
        name = asked or (named if named in cameras else "")
        return _of_dataset(source, name, camera, most) if cameras else None
    if not isinstance(source, BagSource):
        return None
    options = source.options
    if preferred := images.named_cameras(source.bag).get(named):
        options = replace(options, topics={CAMERA_ROLE: preferred, **options.topics})
    given = options.topics.get(CAMERA_ROLE)
    own = recorded_contract(source.provenance, str(source.path))
    # What the policy node saw is small, and is recorded at the full rate.
    seen = images.seen_topic(source.bag) if own and own.camera == camera and not given else None
    if not (topic := seen or images.camera_topic(source.bag, given)):
        return None
    times = []
    kept: list[Thinned[Footage]] = [Thinned(most), Thinned(most)]
    for frame in read_frames(source.path, source.profile, options, seen=bool(seen)):
        times.append(frame.time)
        if (sample := kept[frame.phase in UNDER_POLICY]).due():
            camera = camera or _whole(frame)
            pixels = frame.pixels.copy() if seen else shrink(frame.pixels, camera)
            sample.items.append(_still(frame, pixels))
    if not times:
        return None
    return Reel(topic, np.array(times), Footage.join(kept[1].items or kept[0].items))


def _of_dataset(source: DatasetSource, name: str, camera: Camera | None, most: int) -> Reel | None:
    name = source.dataset.camera(name)
    times, stills = np.concatenate([times for _, times in source.timed()]), []
    for frame in dataset_frames(source, name, math.ceil(len(times) / most)):
        camera = camera or _whole(frame)
        stills.append(_still(frame, shrink(frame.pixels, camera)))
    return Reel(name, times, Footage.join(stills), source.dataset.fps) if stills else None


def _still(frame: Frame, pixels: Pixels) -> Footage:
    return Footage(np.array([frame.time]), frame.positions[None], pixels[None])


def _whole(frame: Frame) -> Camera:
    height, width, _ = frame.pixels.shape
    return Camera(size=(WIDTH, int(np.clip(WIDTH * height / width, 16, 2 * WIDTH))), crop="none")
