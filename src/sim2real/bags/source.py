"""What every kind of recording offers: blocks of aligned samples, read one after another."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sim2real.bags.options import LogOptions
from sim2real.bags.plausibility import Plausibility
from sim2real.bags.segment import Columns
from sim2real.bags.writer import Provenance
from sim2real.errors import Refusal, suggest
from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, Array

LONGEST_PERIOD = 0.5  # s: beyond this, the times are surely not seconds
SHORTEST_PERIOD = 2e-5  # s


@dataclass(frozen=True)
class Block:
    """Some seconds of a recording, with gaps, faults and values that are not numbers left in.

    `samples` has Segment's fields, with `commands` as (n, 6, joints) and `odometry` as (n, 13),
    and may have `modes`, `temperatures` and `battery`. A dataset's block is one whole episode, and
    has its number as `episodes`. `steps` has `rows`, `times`, `stamps`, `positions`, `velocities`,
    `base` (m, 10), `goals`, `phases`, `commands`, and `extra/<row>`.
    """

    samples: Columns
    steps: Columns = field(default_factory=dict)
    tracks: dict[str, Columns] = field(default_factory=dict)
    """A bag's messages in this stretch, by role, each with its `times` and when `received`."""


class Source(ABC):
    """`period`, `warnings` and `lost` are complete once `blocks` has been read to its end."""

    def __init__(self, path: Path, profile: Profile, options: LogOptions):
        self.path, self.profile, self.options = path, profile, options
        self.provenance: Provenance | None = None
        self.warnings: list[str] = []
        self.lost: list[str] = []
        self.period = 0.0
        for name in options.names:
            if name not in profile.joints:
                raise Refusal(
                    f"--joint: there is no joint '{name}'. {suggest(name, profile.joints)}"
                )
        self.names = [options.names.get(joint, joint) for joint in profile.joints]
        """What the log calls each joint."""
        self.unnamed: tuple[str, ...] = ()
        """The joints that columns without names were taken for, if any have been read."""
        self._order = _order(options.order, profile.joints)
        self._gains = {3: self._gain("--kp", options.kp), 4: self._gain("--kd", options.kd)}

    @property
    def max_gap(self) -> float:
        return self.options.max_gap or longest_interval(self.period)

    def unnamed_order(self) -> np.ndarray:
        """(joints,) where each joint is among columns that have no names."""
        if not self.options.order:
            self.warn(
                "The log has columns without names, which are taken in the profile's order: "
                f"{', '.join(self.profile.joints[:4])}, ... Give any other with --joint-order."
            )
        self.unnamed = tuple(self.profile.joints[joint] for joint in self._order.argsort())
        return self._order

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def blocks(self) -> Iterator[Block]:
        checks, count = Plausibility(self.profile), 0
        for block in self._read():
            samples = block.samples
            count += len(samples["times"])
            self.period = self.period or self._period_of(samples["times"])
            if "commands" in samples:
                self._fill_gains(samples["commands"])
            checks.add(samples, self.period, self.max_gap)
            yield block
        if count < 2:
            causes = (*self.warnings, *self.lost)
            raise Refusal(" ".join([f"{self.path} holds no run of joint samples.", *causes]))
        self.warnings += checks.warnings(self.period)

    @abstractmethod
    def _read(self) -> Iterator[Block]:
        """Blocks that are not empty, whose `times` rise from 0."""

    def _warn_of_order(self, repeats: int, setbacks: int) -> None:
        if repeats:
            self.warn(f"Samples that repeat an earlier time, which were left out: {repeats}.")
        if setbacks:
            self.warn(f"Places where the time goes back, at which the log was split: {setbacks}.")

    def _period_of(self, times: Array) -> float:
        if len(times) < 2:
            return 0.0
        intervals = np.diff(times)
        # Messages that arrive in bursts would fool a median, and gaps a mean.
        period = float(intervals[intervals <= 2.4 * np.percentile(intervals, 90)].mean())
        if not SHORTEST_PERIOD <= period <= LONGEST_PERIOD:
            raise Refusal(
                f"The samples of {self.path} are {period:.3g} s apart, which no joint log's are. "
                "Give its times in seconds, or for a CSV say their unit with --unit time=UNIT."
            )
        return period

    def _gain(self, flag: str, given: Sequence[float] | float | None) -> Array | None:
        if given is None:
            return None
        values, joints = np.atleast_1d(np.asarray(given, float)), len(self.profile.joints)
        if len(values) not in (1, joints, joints / max(len(self.profile.feet), 1)):
            raise Refusal(
                f"{flag} has {len(values)} values for {joints} joints. Give one number, or one "
                "for each joint of a leg or of the robot, in the profile's order."
            )
        return np.tile(values, joints // len(values))

    def _fill_gains(self, commands: Array) -> None:
        wheels = self.profile.wheels
        for row in (0, 3):  # A wheel has no angle to keep.
            commands[:, row, wheels] = np.nan_to_num(commands[:, row, wheels])
        for row, gain in self._gains.items():
            if gain is not None:
                unknown = np.isnan(commands[:, row])
                if not unknown[:, ~wheels].all():
                    self.warn("The log holds its own gains, so --kp and --kd were not used.")
                commands[:, row] = np.where(unknown, gain, commands[:, row])


class Timeline:
    """Turns stamps into seconds since the first, which keep rising if a clock is set back."""

    def __init__(self) -> None:
        self._stamp: int | None = None
        self._elapsed = 0
        self.setbacks = 0

    def times(self, stamps: np.ndarray) -> Array:
        intervals = np.diff(stamps, prepend=stamps[0] if self._stamp is None else self._stamp)
        self.setbacks += int((intervals < 0).sum())
        # A second stands for the unknown time across a setback, and so makes a gap of it.
        elapsed = self._elapsed + np.where(intervals < 0, NANOSECONDS, intervals).cumsum()
        self._stamp, self._elapsed = int(stamps[-1]), int(elapsed[-1])
        return elapsed / NANOSECONDS


def longest_interval(period: float) -> float:
    """In seconds, between two messages of a stream with this period, that is not yet a gap."""
    return max(2.5 * period, period + 0.01)


def plain_commands(
    targets: Array, velocities: Array | None = None, efforts: Array | None = None
) -> Array:
    """(n, 6, joints) commands whose gains are unknown, and which have no limit."""
    commands = np.zeros((len(targets), 6, targets.shape[1]))
    commands[:, 0], commands[:, 3:5], commands[:, 5] = targets, np.nan, np.inf
    for row, values in ((1, velocities), (2, efforts)):
        if values is not None:
            commands[:, row] = values
    return commands


def _order(given: Sequence[str], joints: Sequence[str]) -> np.ndarray:
    listed: list[str] = []
    for name in given:
        matches = [name] if name in joints else [j for j in joints if j.startswith(name)]
        if not matches:
            raise Refusal(f"--joint-order: no joint begins with '{name}'. {suggest(name, joints)}")
        listed += matches
    for joint in joints if given else ():
        if listed.count(joint) != 1:
            raise Refusal(
                f"--joint-order names '{joint}' {listed.count(joint)} times. Name each joint once."
            )
    return np.array([(listed or joints).index(joint) for joint in joints])
