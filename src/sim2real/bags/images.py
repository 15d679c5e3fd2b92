"""A bag's images, one after another, with their pixels still as the camera's driver sent them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sim2real.bags.bag import Bag
from sim2real.bags.cdr import Layout
from sim2real.bags.options import CAMERA_ROLE
from sim2real.bags.roles import checked_topic
from sim2real.errors import Refusal
from sim2real.robot import camera_topics
from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS

IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
SEEN = "policy/image"
"""The frames that the policy node was given: cropped and shrunk as its contract says."""
COMPRESSED = "compressed"


@dataclass(frozen=True)
class StoredImage:
    stamp: int  # ns on the camera's clock, or zero
    received: int  # ns on the recorder's
    encoding: str  # as in an Image, or COMPRESSED, for which the three sizes are zero
    width: int
    height: int
    step: int
    data: memoryview


def camera_topic(bag: Bag, given: str | None = None) -> str | None:
    """The one given, or else ours, or the only one. None if the bag holds no camera's frames."""
    if given:
        return checked_topic(bag, CAMERA_ROLE, given, (IMAGE, COMPRESSED_IMAGE))
    plain, packed = (
        [t for t in bag.counts if bag.types[t] == kind and f"/{SEEN}/" not in f"/{t}/"]
        for kind in (IMAGE, COMPRESSED_IMAGE)
    )
    found = [topic for topic in plain if _is_named(topic, CAMERA_ROLE)] or plain or packed
    if len(found) > 1:
        raise Refusal(
            f"{bag.path} has images on {', '.join(sorted(found))}. "
            f"Choose one with --topic {CAMERA_ROLE}=TOPIC."
        )
    return found[0] if found else None


def named_cameras(bag: Bag) -> dict[str, str]:
    """The topic of each camera that our graph recorded under a name."""
    pattern = re.compile(f"(?:^|/){camera_topics.raw_topic('([A-Za-z][A-Za-z0-9_]*)')}$")
    return {found[1]: topic for topic in sorted(bag.counts) if (found := pattern.search(topic))}


def seen_topic(bag: Bag, camera: str = "") -> str | None:
    name = camera_topics.seen_topic(camera)
    return next((t for t in bag.counts if bag.types[t] == IMAGE and _is_named(t, name)), None)


def stored_images(bag: Bag, topic: str) -> Iterator[StoredImage]:
    """In the order of their recording. A damaged message is left out."""
    for batch in bag.batches({topic}):
        if messages := batch.get(topic):
            for received, data in zip(messages.received, messages.data, strict=True):
                try:
                    layout = Layout(bag.types[topic], data)
                except ValueError:
                    continue
                yield _stored(layout, received, data)


def camera_info(profile: Profile, frame: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The shape and the numbers for a Template of the profile's pinhole camera."""
    camera = profile.keys.camera
    assert camera is not None
    shape = {"header.frame_id": frame, "distortion_model": "plumb_bob", "d": 5}
    return shape, {
        "width": camera.width,
        "height": camera.height,
        "k": camera.matrix.ravel(),
        "r": np.eye(3).ravel(),
        "p": np.pad(camera.matrix, ((0, 0), (0, 1))).ravel(),
    }


def _stored(layout: Layout, received: int, data: bytes) -> StoredImage:
    def number(path: str) -> int:
        if path not in layout.numbers:
            return 0
        offset, dtype, _ = layout.numbers[path]
        return int(np.frombuffer(data, dtype, 1, offset)[0])

    start, _, size = layout.numbers["data"]
    return StoredImage(
        number("header.stamp.sec") * NANOSECONDS + number("header.stamp.nanosec"),
        received,
        layout.texts.get("encoding", (COMPRESSED,))[0],
        number("width"),
        number("height"),
        number("step"),
        memoryview(data)[start : start + size],
    )


def _is_named(topic: str, name: str) -> bool:
    return f"/{topic}".endswith(f"/{name}")
