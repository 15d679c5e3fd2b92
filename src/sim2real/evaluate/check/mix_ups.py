"""The usual mix-ups between a policy and a dataset, each found by undoing it."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sim2real.errors import Refusal
from sim2real.evaluate.check.inspection import Finding
from sim2real.evaluate.check.rehearsal import Rehearsal, View, sizes
from sim2real.robot.lerobot_units import UNITS, Conversion
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array

GAIN = 0.15  # of the error, that undoing a mistake must take away
CERTAINTY = 3.5  # standard errors by which it must, over the samples
LEAST_SHIFT = math.radians(4)  # A careful calibration is off by less.
SHIFT_GAIN = math.radians(3)  # of all the joints' misses. A sound network's bias is less.
FITTING = 0.15  # of the error, that a fitted shift takes away from a sound network too
PROMISING = 0.03  # of the error at a few samples
NUDGE = 0.1  # rad, by which a joint is shifted to see what the policy makes of it
MOST_MISTAKES, FINALISTS = 3, 3


@dataclass(frozen=True)
class Suspect:
    topic: str
    view: View  # with it undone
    text: str
    fix: str
    fitted: int | None = None  # how many joints' shifts were fitted to the misses, if it shifts any

    def is_guilty(self, before: Array, after: Array) -> bool:
        """By the (samples, steps, joints) misses."""
        gains = sizes(before) - sizes(after)
        if not gains.mean() > CERTAINTY * gains.std(ddof=1) / math.sqrt(len(gains)):
            return False
        if self.fitted is None:
            return bool(gains.mean() > GAIN * sizes(before).mean())
        # One joint of many is little of the whole error.
        return bool(gains.mean() * before.shape[-1] > SHIFT_GAIN * max(self.fitted, 1))

    def weighed(self, errors: Array) -> float:
        return float(errors.mean() * (1 + FITTING * (self.fitted or 0)))


def search(
    rehearsal: Rehearsal, misses: Array, recorded: Conversion, moved: Array
) -> Iterator[Finding]:
    """`misses` are those of the plain view, and `recorded` the dataset's own units. Its episodes
    begin `moved` by so many (joints,) rad from those of training.

    A few samples choose among the suspects, and all of them decide.
    """
    view, few, named = rehearsal.plain, len(misses) // 3, set[str]()
    for _ in range(MOST_MISTAKES):
        suspects = [*_swaps(rehearsal, view), *_colours(rehearsal, view)]
        if not named & {"units", "zeros"}:
            suspects += [*_units(rehearsal, view, recorded), *_zeros(rehearsal, view, misses[:few])]
            suspects += _shifted(rehearsal, view, moved, 0)
        before = sizes(misses)
        tried = [(each.weighed(rehearsal.errors(each.view, few)), each) for each in suspects]
        tried = [entry for entry in tried if entry[0] < (1 - PROMISING) * before[:few].mean()]
        finalists = [each for _, each in sorted(tried, key=lambda entry: entry[0])[:FINALISTS]]
        results = [(rehearsal.misses(each.view), each) for each in finalists]
        if not (
            results := [(after, each) for after, each in results if each.is_guilty(misses, after)]
        ):
            return
        misses, best = min(results, key=lambda result: result[1].weighed(sizes(result[0])))
        was, now = np.degrees([before.mean(), sizes(misses).mean()])
        text = f"{best.text}: undone, it misses by {now:.1f}° and not {was:.1f}°. {best.fix}"
        yield Finding(best.topic, "fail", text)
        view = best.view
        named.add(best.topic)


def _swaps(rehearsal: Rehearsal, view: View) -> Iterator[Suspect]:
    for one, other in itertools.combinations(rehearsal.policy.contract.all_cameras, 2):
        sources = {one: view.sources.get(other, other), other: view.sources.get(one, one)}
        yield Suspect(
            "cameras",
            replace(view, sources=view.sources | sources),
            f"the cameras '{one}' and '{other}' are swapped",
            "Their devices may have changed places: give each name the view it had in training",
        )


def _colours(rehearsal: Rehearsal, view: View) -> Iterator[Suspect]:
    cameras = rehearsal.policy.contract.all_cameras
    for names in dict.fromkeys([tuple(cameras), *((name,) for name in cameras)] if cameras else ()):
        yield Suspect(
            "colours",
            replace(view, reversed=view.reversed ^ set(names)),
            f"red and blue are exchanged (BGR) in {' and '.join(n or 'the frames' for n in names)}",
            "Correct the color_mode that recorded this dataset or, if red looks red in it, the "
            "camera's channels in the contract",
        )


def _units(rehearsal: Rehearsal, view: View, recorded: Conversion) -> Iterator[Suspect]:
    contract, profile = rehearsal.policy.contract, rehearsal.profile
    order = contract.positions_in(profile.joints).argsort()
    scale, origin = contract.action.scale[order], contract.origin[order]
    conversions = [recorded]
    for units in (units for units in UNITS if units != recorded.units):
        with contextlib.suppress(Refusal):  # This robot has no such units.
            conversions.append(Conversion.of(profile, units))
    for other in conversions:
        ratio = np.where(scale == 0, 1, scale / other.scale)
        if not np.allclose(ratio, 1, atol=0.01):
            yield Suspect(
                "units",
                replace(view, scale=ratio, offset=origin - ratio * other.offset),
                f"the units are wrong, as the network's joints are in {other.units}",
                "Import it again with the --dataset that it was trained on, or with "
                f"--units {other.units} and that arm's --calibration",
            )


def _zeros(rehearsal: Rehearsal, view: View, misses: Array) -> Iterator[Suspect]:
    """A network that goes by its cameras misses by the whole shift, and one that follows its
    joints by little of it. So its answer to a nudge of each joint is measured first.
    """
    profile = rehearsal.profile

    def bias(shift: Array) -> Array:
        return _bias(rehearsal.misses(view.shifted(shift * profile.lever), len(misses)))

    now, axes = _bias(misses), np.eye(len(profile.joints))
    signs = np.where(np.median(now.reshape(-1, len(axes)), axis=0) < 0, -NUDGE, NUDGE)
    slopes = np.stack([(now - bias(s * axis)) / s for s, axis in zip(signs, axes, strict=True)], 1)
    together = np.linalg.lstsq(slopes, now, rcond=None)[0]
    fitted = (slopes.T @ now) ** 2 / np.maximum(np.square(slopes).sum(axis=0), 1e-12)
    choices = [[int(joint)] for joint in np.argsort(-fitted)[:2]]
    if len(several := np.flatnonzero(np.abs(together) > LEAST_SHIFT).tolist()) > 1:
        choices.append(several)
    for chosen in choices:
        shift, left = np.zeros(len(axes)), now
        for step in range(3):
            left = bias(shift) if step else left
            shift[chosen] += np.linalg.lstsq(slopes[:, chosen], left, rcond=None)[0]
        shift = np.where(np.abs(shift) > LEAST_SHIFT, shift, 0) * profile.lever
        yield from _shifted(rehearsal, view, shift, int(np.count_nonzero(shift)))


def _shifted(rehearsal: Rehearsal, view: View, shift: Array, fitted: int) -> Iterator[Suspect]:
    if shift.any():
        yield Suspect(
            "zeros",
            view.shifted(shift),
            f"a calibration is stale, with {in_words(shift, rehearsal.profile)} from training's",
            "Restore the calibration of its training data, or record and train again",
            fitted,
        )


def in_words(shift: Array, profile: Profile) -> str:
    return " and ".join(
        f"{joint} {by * 1000:+.0f} mm" if slides else f"{joint} {math.degrees(by):+.0f}°"
        for joint, slides, by in zip(profile.joints, profile.slides, shift, strict=True)
        if by
    )


def _bias(misses: Array) -> Array:
    """(samples × joints,): the mean miss over each chunk."""
    return np.nanmean(misses, axis=1).ravel()
