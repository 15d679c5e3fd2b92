"""Reading any recording into unbroken segments of aligned arrays."""

import hashlib
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sim2real.bags.array_source import ArraySource
from sim2real.bags.bag_source import BagSource
from sim2real.bags.csv_source import CsvSource
from sim2real.bags.lerobot.info import is_dataset
from sim2real.bags.lerobot.source import DatasetSource
from sim2real.bags.options import LogOptions
from sim2real.bags.segment import (
    ODOMETRY_PARTS,
    Columns,
    Odometry,
    Segment,
    Steps,
    join,
    length,
    recorded,
    take,
)
from sim2real.bags.source import Source
from sim2real.bags.writer import Provenance
from sim2real.errors import Refusal
from sim2real.files import require_fetched
from sim2real.resources import DEFAULT_ROBOT
from sim2real.robot.profile import Profile
from sim2real.robot.state import JointCommand, RobotState

MAX_BYTES = 2 << 30  # of arrays in memory: over an hour of a Go2's bag
_TABLES: dict[str, type[CsvSource | ArraySource]] = {
    ".csv": CsvSource,
    ".tsv": CsvSource,
    ".txt": CsvSource,
    ".npz": ArraySource,
    ".pt": ArraySource,
    ".pth": ArraySource,
}
_MEASURED = tuple(Segment.__dataclass_fields__)[2:-1]  # all but times, stamps and steps
_UNREMARKED = ("command_times", "goals", "phases")


@dataclass(frozen=True)
class Log:
    """A recording, as far as it can be trusted. It holds no ground truth."""

    source: str
    profile: Profile
    segments: tuple[Segment, ...]  # at least one, oldest first
    period: float  # s, the usual time between samples
    digest: str  # SHA-256 of the stamps, positions and targets, whatever file held them
    warnings: tuple[str, ...]  # sentences for the user
    lost: tuple[str, ...]  # sentences on what damage cost
    provenance: Provenance | None  # what ran, if our recorder wrote it
    names: tuple[str, ...] = ()  # what the source calls each joint
    order: tuple[str, ...] = ()  # the joints that its columns without names were taken for

    @property
    def seconds(self) -> float:
        return sum(segment.seconds for segment in self.segments)

    def require_gains(self) -> None:
        """Refuse unless every segment has commands with known gains, which are otherwise NaN."""
        for segment in self.segments:
            if segment.commands is None:
                raise Refusal(
                    f"{self.source} holds no joint commands. "
                    "Name them with --topic joint_commands=TOPIC, or --column target=NAMES."
                )
            unknown = np.isnan(segment.commands.position + segment.commands.velocity).any(axis=0)
            if unknown.any():
                raise Refusal(
                    f"{self.source} holds no target for "
                    f"{', '.join(np.array(self.profile.joints)[unknown])}. Record every joint's."
                )
            if np.isnan(segment.commands.kp + segment.commands.kd).any():
                raise Refusal(
                    f"{self.source} does not say which gains the motors had. "
                    "Give them with --kp and --kd."
                )


def open_log(
    path: str | Path, profile: Profile | None = None, options: LogOptions | None = None
) -> Source:
    """A recording to be read block by block. The profile is by default its own, or the Go2's."""
    path, options = Path(path), options or LogOptions()
    require_fetched(path, "log")
    if not path.exists():
        raise Refusal(f"The log {path} does not exist. Check the path.")
    kind = _TABLES.get(path.suffix.lower()) if path.is_file() else None
    if kind is not CsvSource and (options.columns or options.units or options.rate):
        raise Refusal(f"--column, --unit and --rate are for CSV, unlike {path}. Leave them out.")
    if is_dataset(path):
        return DatasetSource(path, profile, options)
    if (path / "meta").is_dir() and (path / "data").is_dir():
        raise Refusal(f"The dataset {path} has no meta/info.json. Download it again.")
    if options.joint_units or options.calibration or options.camera:
        raise Refusal(
            f"--units, --calibration and --camera are for a LeRobot dataset, unlike {path}. "
            "Leave them out. A CSV takes --unit, and a bag --topic."
        )
    if kind:
        return kind(path, profile or Profile.load(DEFAULT_ROBOT), options)
    return BagSource(path, profile, options)


def read_log(
    path: str | Path, profile: Profile | None = None, options: LogOptions | None = None
) -> Log:
    """Read a bag of ROS 2 or ROS 1, a LeRobot dataset, a CSV file, or PACE's `.npz` or `.pt`."""
    source = open_log(path, profile, options)
    return log_of(source, *_gather(source))


def log_of(source: Source, samples: Columns, steps: Columns) -> Log:
    """From some or all of the rows of a source that has been read to its end."""
    path, warnings = source.path, list(source.warnings)
    segments = tuple(_split(source.max_gap, samples, steps, warnings.append))
    if not segments:
        unarmed = "modes" in samples and not (samples["modes"] == "armed").any()
        cause = "the robot was never armed" if unarmed else "no two usable samples are in a row"
        raise Refusal(f"{path} holds nothing to use: {cause}. See: sim2real report {path}")
    digest = hashlib.sha256()
    for segment in segments:
        targets = [segment.commands.position] if segment.commands else []
        for array in (segment.stamps, segment.positions, *targets):
            digest.update(np.ascontiguousarray(array).data)
    notes = tuple(warnings), tuple(source.lost)
    return Log(
        str(path),
        source.profile,
        segments,
        source.period,
        digest.hexdigest(),
        *notes,
        source.provenance,
        tuple(source.names),
        source.unnamed,
    )


def _gather(source: Source) -> tuple[Columns, Columns]:
    samples, steps, rows, size = [], [], 0, 0
    for block in source.blocks():
        samples.append(block.samples)
        if block.steps:
            steps.append({**block.steps, "rows": block.steps["rows"] + rows})
        rows += length(block.samples)
        size += sum(a.nbytes for a in (*block.samples.values(), *block.steps.values()))
        if size > MAX_BYTES:
            raise Refusal(
                f"{source.path} is too long to hold in memory: {MAX_BYTES >> 30} GB are full after "
                f"{block.samples['times'][-1] / 60:.0f} minutes. Use a few minutes of it."
            )
    return join(samples), join(steps)


def _split(
    max_gap: float, samples: Columns, steps: Columns, warn: Callable[[str], None]
) -> Iterator[Segment]:
    present = {name: recorded(name, samples[name]) for name in _MEASURED if name in samples}
    if "commands" in samples:  # A joint that never has a target does not cost the others theirs.
        targeted = np.isfinite(samples["commands"][:, :3]).all(axis=1).any(axis=0)
        if targeted.any():
            present["commands"] = recorded("commands", samples["commands"][..., targeted])
    armed = np.ones(length(samples), bool)
    if "modes" in samples:
        armed = samples["modes"] == "armed"
    usable = armed & present["positions"]
    for name in ("velocities", "commands"):
        if name in present and present[name].any():
            usable &= present[name]
    missing = defaultdict(list)
    for name in present:
        if name not in _UNREMARKED and (count := int((armed & ~present[name]).sum())):
            missing[count].append(name.replace("_", " "))
    for count, names in missing.items():
        warn(f"Missing or not a number in {count} of {armed.sum()} samples: {', '.join(names)}.")
    gaps = np.diff(samples["times"]) > max_gap
    meant = np.diff(samples["episodes"]) != 0 if "episodes" in samples else np.False_
    if count := int((gaps & ~meant & armed[1:] & armed[:-1]).sum()):
        warn(f"Gaps of over {max_gap * 1000:.3g} ms, at which the log was split: {count}.")
    pattern = np.array([usable, *present.values()])
    cuts = np.flatnonzero(gaps | (pattern[:, 1:] != pattern[:, :-1]).any(axis=0)) + 1
    for start, end in itertools.pairwise([0, *cuts, len(usable)]):
        if usable[start] and end - start > 1:
            names = ["times", "stamps", *(name for name in present if present[name][start])]
            fields: dict[str, Any] = {name: samples[name][start:end] for name in names}
            if "commands" in fields:
                fields["commands"] = JointCommand(*fields["commands"].swapaxes(0, 1))
            if "odometry" in fields:
                fields["odometry"] = Odometry(*np.split(fields["odometry"], ODOMETRY_PARTS, 1))
            yield Segment(**fields, steps=_steps_in(steps, start, end) if steps else None)


def _steps_in(steps: Columns, start: int, end: int) -> Steps | None:
    own = take(steps, slice(*np.searchsorted(steps["rows"], (start, end))))
    names = ("positions", "velocities", "base", "goals", "commands")
    own = take(own, np.all([recorded(name, own[name]) for name in names], axis=0))
    if not length(own):
        return None
    turn, spin, velocity = np.split(own["base"], (4, 7), axis=1)
    return Steps(
        own["rows"] - start,
        RobotState(own["positions"], own["velocities"], turn, spin, velocity),
        own["goals"],
        own["phases"],
        JointCommand(*own["commands"].swapaxes(0, 1)),
        {name[6:]: column for name, column in own.items() if name.startswith("extra/")},
    )
