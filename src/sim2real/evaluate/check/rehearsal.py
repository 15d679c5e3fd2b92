"""A policy's chunks beside a dataset's actions, at moments from all over its episodes."""

from dataclasses import dataclass, field, replace

import numpy as np

from sim2real.bags.lerobot.angles import Angles
from sim2real.errors import Refusal
from sim2real.policy.runner import Policy
from sim2real.robot.state import Array, Image, Pixels, RobotState


@dataclass(frozen=True)
class Sample:
    """Joints are in the profile's order."""

    positions: Array  # (joints,) rad
    velocities: Array  # (joints,) rad/s
    goal: Array | None
    frames: dict[str, Pixels]  # by the policy's cameras
    actions: Array  # (steps, joints) rad from here on, and NaN past the episode's end


@dataclass(frozen=True)
class View:
    """How the policy is shown a dataset: its angle is `scale` × the dataset's + `offset`."""

    scale: Array  # (joints,)
    offset: Array  # (joints,) rad
    sources: dict[str, str] = field(default_factory=dict)  # for a camera, whose frames it gets
    reversed: frozenset[str] = frozenset()  # cameras whose red and blue are exchanged

    def shifted(self, by: Array) -> "View":
        """For a dataset whose angles are larger by so much."""
        return replace(self, offset=self.offset - self.scale * by)


def draw_samples(angles: Angles, keys: dict[str, str], steps: int, count: int) -> list[Sample]:
    """More often where the arm moves, since any policy can stand still. Always the same ones.

    `keys` are the dataset's cameras, by the policy's.
    """
    dataset, random, samples = angles.dataset, np.random.default_rng(0), []
    places = (np.arange(count) + 0.5) * len(dataset.episodes) // count
    for place, wanted in zip(*np.unique(places.astype(int), return_counts=True), strict=True):
        rows = angles.rows(episode := dataset.episodes[place])
        usable = np.flatnonzero(np.isfinite(rows.states + rows.actions).all(axis=1))
        if len(usable) < 2:
            continue
        later = usable[np.minimum(np.arange(len(usable)) + steps, len(usable) - 1)]
        motion = np.abs(rows.actions[later] - rows.actions[usable]).mean(axis=1) + 1e-3
        size = min(wanted, len(usable))
        chosen = np.sort(random.choice(usable, size, replace=False, p=motion / motion.sum()))
        frames = {name: list(dataset.frames(episode, key, chosen)) for name, key in keys.items()}
        velocities = np.nan_to_num(np.gradient(rows.states, axis=0)) * dataset.fps
        actions = np.pad(rows.actions, ((0, steps), (0, 0)), constant_values=np.nan)
        for i, row in enumerate(chosen):
            goal = None if rows.goals is None else rows.goals[row]
            seen = {name: pixels[i] for name, pixels in frames.items()}
            samples.append(
                Sample(rows.states[row], velocities[row], goal, seen, actions[row : row + steps])
            )
    if len(samples) < count / 2:
        raise Refusal(f"{dataset.path} has too few usable rows. Record a few whole episodes.")
    return [samples[i] for i in random.permutation(len(samples))]


class Rehearsal:
    """Misses are in rad, and a slide's in proportion to its travel."""

    def __init__(self, policy: Policy, angles: Angles, samples: list[Sample]):
        self.policy, self.profile, self.samples = policy, angles.profile, samples
        self._order = policy.contract.positions_in(self.profile.joints)
        self.plain = View(np.ones(len(self._order)), np.zeros(len(self._order)))

    def misses(self, view: View, count: int | None = None) -> Array:
        """(samples, steps, joints): the recorded actions less the policy's."""
        misses = [sample.actions - self._planned(sample, view) for sample in self.samples[:count]]
        return np.array(misses) / self.profile.lever

    def errors(self, view: View, count: int | None = None) -> Array:
        """(samples,): the mean size of each one's misses."""
        return sizes(self.misses(view, count))

    @property
    def idle_error(self) -> float:
        """That of doing without a policy: of keeping still, or of always the usual pose."""
        actions = np.array([sample.actions for sample in self.samples])
        still = np.array([sample.positions for sample in self.samples])[:, None]
        usual = np.nanmedian(actions, axis=(0, 1))
        return min(
            float(sizes((actions - each) / self.profile.lever).mean()) for each in (still, usual)
        )

    def _planned(self, sample: Sample, view: View) -> Array:
        images = {}
        for name in sample.frames:
            pixels = sample.frames[view.sources.get(name, name)]
            images[name] = Image(0, pixels[..., ::-1] if name in view.reversed else pixels)
        positions = (view.scale * sample.positions + view.offset)[self._order]
        state = RobotState(positions, (view.scale * sample.velocities)[self._order], images=images)
        with np.errstate(all="ignore"):
            targets = self.policy.predict(state, sample.goal)[:, self._order.argsort()]
        # What is not a number is a miss, and must not pass for the end of an episode.
        return (np.nan_to_num(targets, nan=1e3, posinf=1e3, neginf=-1e3) - view.offset) / view.scale


def sizes(misses: Array) -> Array:
    return np.nanmean(np.abs(misses), axis=(1, 2))
