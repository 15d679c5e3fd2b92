"""A user's demonstrations as labelled frames, and the object that they show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from sim2real.bags.log import Log, open_log
from sim2real.bags.options import LogOptions
from sim2real.errors import Refusal
from sim2real.evaluate.gap.footage import Footage, read_reel
from sim2real.policy.phase import Phase
from sim2real.robot.state import Array
from sim2real.robot.thing import Thing
from sim2real.tasks.tabletop import sighting as sightings
from sim2real.tasks.tabletop.adaptation.retouching import SHADING
from sim2real.tasks.tabletop.hindsight import Hindsight, Motion, stretches
from sim2real.tasks.tabletop.recipe import TabletopRecipe

MOST_FRAMES, FEWEST_FRAMES = 8000, 10  # in all, and of one demonstration
WIDEST = 0.3  # share of the frames, in which the object is largest, that tell its colour
TALLNESS = 0.6, 2.0  # of its width, between which the height of a grasp is believed


@dataclass(frozen=True)
class Lesson:
    motion: Motion
    hindsight: Hindsight
    footage: Footage

    def at_frames(self, values: Array) -> Array:
        rows = np.searchsorted(self.motion.times, self.footage.times - 1e-6)
        return values[rows.clip(max=len(values) - 1)]

    def seen(self, task: TabletopRecipe, points: Array | None = None) -> Array:
        """(frames, 3) m in the camera's frame, of the object or else of these points."""
        points = self.at_frames(self.hindsight.positions) if points is None else points
        return sightings.in_frame(task.lens.pose(self.footage.positions), points)

    def samples(self, task: TabletopRecipe) -> dict[str, np.ndarray]:
        """The columns of a student's memory, but for the teacher's action."""
        angles, count, yaws = self.footage.positions, len(self.footage), self.hindsight.yaws
        thing, hand = self.seen(task), self.seen(task, task.hand.position(angles))
        places = sightings.slopes(np.stack([thing, hand], axis=1)) / task.view
        shown = (np.abs(places[:, 0]) < 1).all(axis=1) & (thing[:, 2] > sightings.NEAREST)
        turn = np.zeros((count, 2))
        if yaws is not None:
            turned = Rotation.from_rotvec(np.outer(self.at_frames(yaws), (0, 0, 1))).as_quat()
            across = task.hand.pose(angles)[:, :3, :3] @ task.across
            turn = sightings.turn(across, turned, task.shape)
        parts = [angles - task.contract.default_pose, self.at_frames(self.motion.targets) - angles]
        goal = np.tile(self.hindsight.positions[-1], (count, 1))
        return {
            "frames": self.footage.pixels,
            "places": places,
            "shown": shown,
            "observation": np.hstack([*parts, goal] if task.places else parts),
            "sighting": np.column_stack([thing, turn, shown]),
        }


def read_lessons(
    task: TabletopRecipe, logs: Sequence[Log], options: LogOptions | None
) -> tuple[list[Lesson], int]:
    """Those that show where the object was, and how many others there are."""
    lessons, others = [], 0
    for log in logs:
        source = open_log(log.source, log.profile, options)
        most, name = (
            max(2, MOST_FRAMES // len(logs) // 2 * 2),
            task.workplace.first_camera,
        )
        if not (reel := read_reel(source, task.camera, most, name)):
            raise Refusal(f"{log.source} holds no images. Record the policy's camera too.")
        for motion in _motions(log):
            times = reel.footage.times
            footage = reel.footage[(times >= motion.times[0]) & (times <= motion.times[-1])]
            if len(footage) >= FEWEST_FRAMES and (hindsight := task.hindsight(motion)):
                lessons.append(Lesson(motion, hindsight, footage))
            else:
                others += 1
    if not lessons:
        raise Refusal(
            f"None of the {others} episodes in {', '.join(log.source for log in logs)} shows the "
            "task being done, with joint targets and frames. Record ones that succeed, and check "
            "the units with 'sim2real report'. For failures, use --method pixel."
        )
    return lessons, others


def thing_in(lessons: Sequence[Lesson], task: TabletopRecipe) -> Thing:
    """The task's own object, in the colour that they show and the size that the jaws felt."""
    depths, colours = [], []
    for lesson in lessons:
        seen, pixels = lesson.seen(task), lesson.footage.pixels
        places = sightings.slopes(seen) / task.view
        (rows,) = np.nonzero((np.abs(places) < 0.9).all(axis=1) & (seen[:, 2] > sightings.NEAREST))
        x, y = ((places[rows] + 1) / 2 * task.camera.size).astype(int).T
        depths.append(seen[rows, 2])
        colours.append(pixels[rows, y, x] / 255)
    if not len(near := np.concatenate(depths)):
        raise Refusal(
            "By the profile, the camera never has the object in view. Check its 'camera', and "
            "choose the policy's own with --camera."
        )
    colour = np.median(np.concatenate(colours)[near <= np.quantile(near, WIDEST)], axis=0)
    own: dict[str, Any] = {"colour": (colour / SHADING).clip(0, 1).round(3).tolist()}
    thing = task.workplace.object
    if widths := [lesson.hindsight.width for lesson in lessons if lesson.hindsight.width]:
        width = float(np.median(widths))
        grasped = np.median([lesson.hindsight.positions[0, 2] for lesson in lessons])
        height = float(np.clip(2 * grasped, *np.multiply(TALLNESS, width)))
        if not np.allclose(
            (width, height), (task.shape.extents[:2].min(), task.shape.extents[2]), 0.1
        ):
            sizes = (width / 2, height) if thing.cylinder else (width, width, height)
            own |= dict.fromkeys(("box", "cylinder", "sphere", "mesh"))
            own["cylinder" if thing.cylinder else "box"] = np.round(sizes, 4).tolist()
    return Thing.model_validate(thing.model_dump() | own)


def _motions(log: Log) -> Iterator[Motion]:
    """A dataset's episodes, or the stretches of a bag in which a policy ran."""
    for segment in log.segments:
        if segment.commands is None or np.isnan(segment.commands.position).any():
            continue
        running = np.ones(len(segment.times), bool)
        if segment.phases is not None and (own := segment.phases == Phase.RUNNING.value).any():
            running = own
        for run in stretches(running, segment.times):
            yield Motion(segment.times[run], segment.positions[run], segment.commands.position[run])
