"""How a dataset's episodes begin: the arm's pose, and each camera's view at a glance.

`import` notes those of the training data. They show changes that a network takes no notice of:
ACT does not know which of two cameras of one size a frame is from.
"""

import itertools
import math
from collections.abc import Collection, Iterator
from typing import Annotated, Any

import numpy as np
from pydantic import Field, ValidationError

from sim2real.bags.lerobot.angles import Angles
from sim2real.evaluate.check.inspection import Finding
from sim2real.evaluate.check.mix_ups import in_words
from sim2real.policy.camera import shrink
from sim2real.policy.contract import Camera, Contract
from sim2real.robot.lerobot_units import camera_name
from sim2real.robot.state import Array
from sim2real.schema import Number, Section

KEY = "beginnings"  # in a contract's provenance
POSES, FRAMES = 200, 12  # episodes that are looked at
GLANCE = Camera(size=(4, 4), crop="none")
MOVED = math.radians(6)
Glance = Annotated[tuple[Number, ...], Field(min_length=48, max_length=48)]


class Beginnings(Section):
    pose: dict[str, Number]  # rad, the median, by joint
    doubt: dict[str, Number]  # rad, its standard error
    views: dict[str, Glance]  # the mean frame's levels, by camera

    @staticmethod
    def of(angles: Angles) -> "Beginnings":
        dataset, joints = angles.dataset, angles.profile.joints

        def some(count: int) -> Any:
            return dataset.episodes[:: math.ceil(len(dataset.episodes) / count)]

        poses = np.array([angles.rows(episode).states[0] for episode in some(POSES)])
        poses = poses[np.isfinite(poses).all(axis=1)]
        views = {}
        for key in dataset.cameras:
            frames = [shrink(f, GLANCE) for e in some(FRAMES) for f in dataset.frames(e, key, [0])]
            views[camera_name(key)] = np.mean(frames, axis=0).round().ravel().tolist()
        if not len(poses):
            return Beginnings(pose={}, doubt={}, views=views)
        figures = np.median(poses, axis=0), 1.25 * poses.std(axis=0) / math.sqrt(len(poses))
        pose, doubt = (dict(zip(joints, f.round(4).tolist(), strict=True)) for f in figures)
        return Beginnings(pose=pose, doubt=doubt, views=views)


class Changes:
    """From the beginnings of a policy's training data to this dataset's. None, if not noted."""

    def __init__(self, contract: Contract, angles: Angles):
        self._profile = profile = angles.profile
        self.moved: Array = np.zeros(len(profile.joints))
        """(joints,) rad, where that is clearly more than chance."""
        self._swapped: list[tuple[str, str]] = []
        try:
            then = Beginnings.model_validate(contract.provenance.get(KEY))
        except ValidationError:
            return
        now = Beginnings.of(angles)
        for j, joint in enumerate(profile.joints):
            shift = now.pose.get(joint, math.nan) - then.pose.get(joint, math.nan)
            if abs(shift) > max(MOVED * profile.lever[j], 3 * now.doubt.get(joint, 0)):
                self.moved[j] = shift

        def apart(was: str, shown: str) -> float:
            return float(np.abs(np.subtract(then.views[was], now.views[shown])).mean())

        known = [name for name in contract.cameras if name in then.views and name in now.views]
        for a, b in itertools.combinations(known, 2):
            if apart(a, b) + apart(b, a) < (apart(a, a) + apart(b, b)) / 2:
                self._swapped.append((a, b))

    def warnings(self, named: Collection[str]) -> Iterator[Finding]:
        """Of topics that are not `named` already."""
        for a, b in self._swapped if "cameras" not in named else ():
            text = (
                f"the cameras '{a}' and '{b}' are swapped: each shows the other's view from "
                "training. The network does about as well either way"
            )
            yield Finding("cameras", "warn", text)
        if self.moved.any() and "zeros" not in named:
            text = (
                f"its episodes begin with {in_words(self.moved, self._profile)} from those of "
                "training. If the arm was put in the same pose, a calibration is stale"
            )
            yield Finding("zeros", "warn", text)
