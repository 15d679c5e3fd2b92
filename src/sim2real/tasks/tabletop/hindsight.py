"""Where a demonstration's object was all along, told by what the hand then did to it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.tasks.tabletop import sighting as sightings

SQUEEZED = 0.003  # m by which jaws that hold something stay short of their target
SHORTEST, RISE = 0.3, 0.012  # s and m, of a hold that counts as a lift
RESTING, REST = 0.01, 0.3  # m within which a hand that has arrived stays, for so many seconds


@dataclass(frozen=True)
class Motion:
    """One demonstration's n samples."""

    times: Array  # (n,) s
    joints: Array  # (n, joints)
    targets: Array  # (n, joints)


@dataclass(frozen=True)
class Hindsight:
    positions: Array  # (n, 3) m, of the object
    yaws: Array | None = None  # (n,) of its narrower side
    width: float | None = None  # m


def stretches(mask: np.ndarray, times: Array) -> list[slice]:
    """The runs of it that last SHORTEST or longer."""
    runs = [run for (run,) in ndimage.find_objects(ndimage.label(mask)[0])]
    return [run for run in runs if np.ptp(times[run]) >= SHORTEST]


def between(values: Array, runs: list[slice]) -> Array:
    """Outside the runs it lies still, where the next one finds it or the last one left it."""
    filled, end = values.copy(), 0
    for run in runs:
        filled[end : run.start], end = values[run.start], run.stop
    filled[end:] = values[end - 1]
    return filled


def of_a_reach(profile: Profile, motion: Motion) -> Hindsight | None:
    """It is where the hand came to rest."""
    assert profile.hand
    points = profile.hand.position(motion.joints)
    last = points[motion.times >= motion.times[-1] - REST]
    if np.ptp(last, axis=0).max() > RESTING or np.linalg.norm(points[-1] - points[0]) < 3 * RESTING:
        return None
    return Hindsight(np.tile(points[-1], (len(points), 1)))


def of_a_pick(profile: Profile, motion: Motion) -> Hindsight | None:
    """It is between the jaws for as long as they stall."""
    hand, jaws = profile.hand, profile.jaws
    assert hand and jaws
    scale, own = hand.opening * jaws.positions, hand.opening * motion.joints[:, hand.gripper]
    width = np.interp(own, scale, jaws.widths)
    short = (
        (own - hand.opening * motion.targets[:, hand.gripper]) * np.ptp(jaws.widths) / np.ptp(scale)
    )
    poses, lifts = hand.pose(motion.joints), []
    for run in stretches((short > SQUEEZED) & (width > jaws.widths[0] + SQUEEZED), motion.times):
        # Jaws lag while they close, too. The hold begins where they stall, before the hand rises.
        heights = poses[run, 2, 3]
        stalled = int((width[run] < np.median(width[run]) + SQUEEZED).argmax())
        rising = int((heights > np.minimum.accumulate(heights) + SQUEEZED).argmax())
        if heights[stalled:].max() - heights[: stalled + 1].min() > RISE:
            lifts.append(slice(run.start + min(stalled, rising), run.stop))
    if not lifts:
        return None
    gripped = float(np.median(np.concatenate([width[run] for run in lifts])))
    positions = between(sightings.from_frame(poses, jaws.middle(gripped)[None]), lifts)
    positions[lifts[-1].stop :, 2] = positions[0, 2]  # It may have been dropped.
    x, y, _ = (poses[:, :3, :3] @ jaws.across).T
    return Hindsight(positions, between(np.arctan2(y, x), lifts), gripped)
