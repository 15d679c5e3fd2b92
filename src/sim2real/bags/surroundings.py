"""What a bag holds of the obstacles that a depth camera showed, and of the way among them."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from sim2real.bags.bag import Bag
from sim2real.bags.cdr import typestore

CELL, MOST_CELLS = 0.05, 50_000  # m
CLOUD, ODOMETRY = "sensor_msgs/msg/PointCloud2", "nav_msgs/msg/Odometry"
EVERY = {CLOUD: 5, ODOMETRY: 40}  # messages, of which one is read


class Surroundings(NamedTuple):
    """Places in `odom`, as x + iy."""

    obstacles: np.ndarray
    path: np.ndarray


def read_surroundings(bag: Bag) -> Surroundings | None:
    """None for a bag of a run without `--depth`."""
    clouds = [t for t, kind in bag.types.items() if kind == CLOUD and t.endswith("/obstacles")]
    if not clouds or not bag.counts[clouds[0]]:
        return None
    cells = np.zeros(0, complex)
    for cloud in _messages(bag, clouds[0], CLOUD):
        if cloud.point_step == 12 and len(cloud.data) % 12 == 0 and len(cells) < MOST_CELLS:
            places = cloud.data.view("<f4").reshape(-1, 3)[:, :2] @ (1, 1j)
            cells = np.union1d(cells, np.round(places[np.isfinite(places)] / CELL))
    odom = clouds[0].removesuffix("obstacles") + "odom"
    poses = (message.pose.pose.position for message in _messages(bag, odom, ODOMETRY))
    path = np.array([complex(place.x, place.y) for place in poses], complex)
    return Surroundings(CELL * cells, path[np.isfinite(path)])


def _messages(bag: Bag, topic: str, kind: str) -> Iterator[Any]:
    """A damaged one is left out."""
    for batch in bag.batches({topic}) if bag.types.get(topic) == kind else ():
        for data in batch[topic].data[:: EVERY[kind]] if topic in batch else ():
            with contextlib.suppress(Exception):  # The library's errors share no base class.
                yield typestore().deserialize_cdr(data, kind)
