"""A joint log as CSV: `time`, `<joint>/position`, `/target`, and perhaps `/velocity`, `/effort`."""

import csv
import io
import itertools
import math
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from sim2real.bags.segment import Columns
from sim2real.bags.source import plain_commands
from sim2real.bags.table_source import TableSource
from sim2real.errors import Refusal, suggest
from sim2real.files import decode

BLOCK = 4096  # rows
LONGEST_LINE = 1 << 20
LONGEST_PREAMBLE = 100  # lines above the header
QUANTITIES = {
    "position": "positions",
    "target": "targets",
    "velocity": "velocities",
    "effort": "efforts",
}
BLANKS = {"", "na", "n/a", "#n/a", "null", "none"}


class CsvSource(TableSource):
    def _tables(self) -> Iterator[Columns]:
        try:
            with self.path.open("rb") as file:
                yield from self._parse(self._lines(file))
        except OSError as error:
            raise Refusal(f"The log {self.path} cannot be read: {error.strerror}.") from error
        except csv.Error as error:
            raise Refusal(f"{self.path} is not CSV ({error}). Check its quotes.") from error

    def _lines(self, file: BinaryIO) -> Iterator[str]:
        self._line, self._ended, last = 0, True, ""
        # A title may be in any encoding. A number with a replaced letter is refused.
        for text in decode(iter(lambda: file.read(LONGEST_LINE), b""), errors="replace"):
            text = last + text.replace("\0", "")  # A power loss can leave zeros at the end.
            *lines, last = io.StringIO(text, newline="").readlines() or [""]
            for line in lines:
                self._line += 1
                yield line
            if len(last) > LONGEST_LINE:
                raise Refusal(f"Line {self._line + 1} of {self.path} is too long for a joint log.")
        self._line, self._ended = self._line + 1, last.endswith(("\n", "\r"))
        yield last

    def _parse(self, lines: Iterator[str]) -> Iterator[Columns]:
        header, delimiter = self._header(lines)
        places = self._places(header)
        wanted = [header.index("time"), *itertools.chain(*places.values())]
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        rows = self._rows(reader, header, wanted)
        while block := list(itertools.islice(rows, BLOCK)):
            values = np.array(block)
            parts = np.split(values[:, 1:], len(places), axis=1)
            table = {"times": values[:, 0], **dict(zip(places, parts, strict=True))}
            table["commands"] = plain_commands(table.pop("targets"))
            yield table

    def _header(self, lines: Iterator[str]) -> tuple[list[str], str]:
        for line in itertools.islice(lines, LONGEST_PREAMBLE):
            for delimiter in ",;\t|":
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                header = [_plain(cell) for cell in cells]
                if "time" in header and any("/" in cell for cell in header):
                    return header, delimiter
        raise Refusal(
            f"{self.path} has no header row. A joint log begins with the columns time, "
            f"{self.names[0]}/position, {self.names[0]}/target, and so on for each joint."
        )

    def _places(self, header: list[str]) -> dict[str, list[int]]:
        """For each quantity that the file has, the column of each joint."""
        places, known = {}, {_plain(f"{name}/{q}") for name in self.names for q in QUANTITIES}
        for name in ("time", *sorted(known)):
            if header.count(name) > 1:
                raise Refusal(f"{self.path} has the column '{name}' twice. Remove one.")
        for quantity, field in QUANTITIES.items():
            columns = [f"{name}/{quantity}" for name in self.names]
            missing = [column for column in columns if _plain(column) not in header]
            if not missing:
                places[field] = [header.index(_plain(column)) for column in columns]
            elif quantity in ("position", "target") or len(missing) < len(columns):
                spare = [cell for cell in header if cell not in known and "/" in cell]
                hint = suggest(_plain(missing[0]), spare[:48]) + " " if spare else ""
                raise Refusal(
                    f"{self.path} has no column '{missing[0]}'. {hint}Add it, or map a joint's "
                    "name with --joint OURS=THEIRS."
                )
        return places

    def _rows(self, reader: Any, header: list[str], wanted: list[int]) -> Iterator[list[float]]:
        needed, commas = max(wanted) + 1, reader.dialect.delimiter != ","
        width = max(index for index, cell in enumerate(header) if cell) + 1
        for cells in reader:
            if len(cells) == len(header):
                try:
                    yield [float(cells[index]) for index in wanted]
                    continue
                except ValueError:
                    pass
            filled = [_plain(cell) for cell in cells if cell.strip()]
            if not filled or cells[0].lstrip().startswith("#") or filled == [*filter(None, header)]:
                continue
            if len(cells) < needed and not self._ended:
                self.lost.append(f"{self.path} is cut off in line {self._line}, which is lost.")
            elif len(cells) < needed or any(cell.strip() for cell in cells[width:]):
                raise Refusal(
                    f"Line {self._line} of {self.path} has {len(cells)} values, but its header "
                    f"has {width}. Mend or remove that line, and write decimals with a point."
                )
            else:
                yield [self._number(cells[index], header[index], commas) for index in wanted]

    def _number(self, cell: str, column: str, commas: bool) -> float:
        """With `commas`, the file is not split at commas, so one is a decimal mark."""
        text = cell.strip().replace("−", "-")
        if text.lower() in BLANKS:
            return math.nan
        try:
            return float(text.replace(",", ".") if commas else text)
        except ValueError:
            raise Refusal(
                f"Line {self._line} of {self.path} has {cell!r:.40} for '{column}'. "
                "Write a plain number such as 0.25, in seconds, radians or N·m."
            ) from None


def _plain(cell: str) -> str:
    return cell.strip().lstrip("#\ufeff ").lower()
