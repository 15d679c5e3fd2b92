"""A joint log as CSV, with the columns that docs/logs.md lists."""

import contextlib
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timezone

import numpy as np

from sim2real.bags.csv_columns import CsvColumns
from sim2real.bags.csv_file import CsvFile
from sim2real.bags.csv_names import OF_JOINTS
from sim2real.bags.csv_scales import scales_of
from sim2real.bags.segment import Columns, join, length, take
from sim2real.bags.source import longest_interval, plain_commands
from sim2real.bags.table_source import TableSource
from sim2real.errors import Refusal
from sim2real.robot import rotations
from sim2real.robot.state import Array

BLOCK = 4096  # rows
FIRST_BLOCKS = 8  # from which units are told, since a robot may begin at zero
SPARSE = 0.25  # share of the rows in which a quantity is blank, if it has a rate of its own
REMEMBERED = 20  # rows of such a quantity, which tell its rate in the next block
FIELDS = {
    "position": "positions",
    "velocity": "velocities",
    "effort": "efforts",
    "temperature": "temperatures",
    "orientation": "imu_orientations",
    "gyro": "gyro",
    "accelerometer": "accelerometer",
    "foot_force": "foot_forces",
}
_CLOCK = re.compile(r"(?:(\d{4}-\d\d-\d\d)[T ])?(?:(\d\d?):)?(\d\d?):(\d\d(?:[.,]\d+)?)(Z|[+-].+)?")


class CsvSource(TableSource):
    def _tables(self) -> Iterator[Columns]:
        self._file = file = CsvFile(self.path)
        if not (first := next(file.rows(), None)):
            raise Refusal(f"{self.path} holds no run of joint samples. Check that it is whole.")
        self._columns = columns = CsvColumns(file, first, self)
        self._left_out: Counter[str] = Counter()
        self._last: dict[str, tuple[Array, Array]] = {}
        blocks = self._blocks(first)
        head = list(itertools.islice(blocks, FIRST_BLOCKS))
        sample = join(head)
        scales = scales_of(columns, sample, self)
        sparse = [q for q in sample if q != "time" and 1 > _blank(sample[q]).mean() > SPARSE]
        filled = {quantity: np.zeros(len(scale), bool) for quantity, scale in scales.items()}
        for block in itertools.chain(head, blocks):
            for quantity, scale in scales.items():
                block[quantity] = block[quantity] * scale
                filled[quantity] |= np.isfinite(block[quantity]).any(axis=0)
            block["time"] = block["time"].sum(axis=1)
            yield self._table(self._merged(block, sparse))
        self.lost += file.lost
        self._left_out["begin with #"] = file.comments
        for cause, count in (+self._left_out).items():
            self.warn(f"Rows that {cause}, which were left out: {count}.")
        for quantity in (q for q in filled if q in OF_JOINTS):
            # A wheel has no position to reach, and no other joint needs a velocity to.
            wheels = self.profile.wheels
            needed = {"target": ~wheels, "kp": ~wheels, "target_velocity": wheels}.get(
                quantity, True
            )
            if empty := np.array(self.names)[~filled[quantity] & needed].tolist():
                self.warn(f"The log has no {quantity} for {', '.join(empty)}.")
        if sentence := columns.unread():
            self.warn(sentence)

    def _blocks(self, first: list[str]) -> Iterator[Columns]:
        """By quantity, as the file has them. A joint without a column is NaN."""
        places = self._columns.places
        wanted = sorted({c for columns in places.values() for c in columns if c is not None})
        rows, count = self._rows(first, wanted), 0
        while block := list(itertools.islice(rows, BLOCK)):
            values = np.pad(block, ((0, 0), (0, 1)), constant_values=np.nan)
            table = {
                quantity: values[:, [-1 if c is None else wanted.index(c) for c in columns]]
                for quantity, columns in places.items()
            }
            if rate := self.options.rate:
                table["time"] = (count + np.arange(len(block)))[:, None] / rate
            count += len(block)
            yield table

    def _rows(self, first: list[str], wanted: list[int]) -> Iterator[list[float]]:
        named, clock = self._columns.name_columns, self._columns.places.get("time", [None])[0]
        names = [first[column] for column in named]
        for row in self._file.rows():
            if named and [row[column] for column in named] != names:
                self._left_out["name other joints than the first row"] += 1
                continue
            if clock is not None and ":" in row[clock]:
                row[clock] = self._file.written(_seconds(row[clock].strip())) or row[clock]
            yield self._file.numbers(row, wanted)

    def _merged(self, block: Columns, sparse: list[str]) -> Columns:
        """Where topics take turns, as in PlotJuggler's export, each holds until its next is due."""
        times = block["time"]
        for quantity in (q for q in sparse if q != "position"):
            own = ~_blank(block[quantity]) & np.isfinite(times)
            before = self._last.get(quantity, ([-np.inf], block[quantity][:1] * np.nan))
            at = np.concatenate([before[0], times[own]])
            values = np.concatenate([before[1], block[quantity][own]])
            self._last[quantity] = at[-REMEMBERED:], values[-REMEMBERED:]
            latest = len(before[0]) - 1 + np.cumsum(own)
            usual = float(np.median(np.diff(at[1:]))) if len(at) > 2 else 0.0
            fresh = times - at[latest] <= longest_interval(usual)
            block[quantity] = np.where(fresh[:, None], values[latest], np.nan)
        if "position" not in sparse:
            return block
        kept = take(block, ~_blank(block["position"]))
        self._left_out["hold no joint's position"] += length(block) - length(kept)
        return kept

    def _table(self, block: Columns) -> Columns:
        table = {"times": block["time"]} | {FIELDS[q]: block[q] for q in FIELDS if q in block}
        if "rpy" in block and "orientation" not in block:
            turns = [rotations.from_rpy(*row) for row in block["rpy"]]
            table["imu_orientations"] = np.reshape(turns, (-1, 4))
        if "target" in block:
            wheels = self.profile.wheels
            speeds = block.get("target_velocity", np.full_like(block["target"], np.nan))
            speeds = np.where(np.isnan(speeds) & ~wheels, 0.0, speeds)
            table["commands"] = commands = plain_commands(block["target"], speeds)
            for row, gain in ((3, "kp"), (4, "kd")):
                commands[:, row] = block.get(gain, np.nan)
        return table


def _blank(values: Array) -> np.ndarray:
    return np.asarray(np.isnan(values).all(axis=1))


def _seconds(text: str) -> float | None:
    """Of an ISO 8601 date and time, or of a time of day."""
    if found := _CLOCK.fullmatch(text):
        date, hours, minutes, seconds, _ = found.groups()
        with contextlib.suppress(ValueError):
            day = datetime.fromisoformat(date or "1970-01-01").replace(tzinfo=timezone.utc)
            since = 3600 * int(hours or 0) + 60 * int(minutes) + float(seconds.replace(",", "."))
            return day.timestamp() + since
    return None
