"""The cells of a table as people save it: any delimiter, a title, a units row, lists in cells."""

import csv
import io
import itertools
import math
import re
import statistics
from collections.abc import Iterable, Iterator
from pathlib import Path

from sim2real.bags.csv_units import is_unit
from sim2real.errors import Refusal
from sim2real.files import decode

LONGEST_LINE = 1 << 20
HEAD = 200  # lines from which the layout is told
DELIMITERS = ";\t|, "  # The first wins a tie.
_BLANK = re.compile(r"|-+|na|n/a|null|none|#(n/a|nv|name\?|[a-z/0]+!)", re.IGNORECASE)
# As Python prints a list, an `array('d', [1.0])` or a tuple. To an accountant, (1.0) is negative.
_LIST = re.compile(r"[^\[]*\[(.*)\]\)?|\(([^,]*, .*)\)", re.DOTALL)
_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d+)*\.?|[.,]\d+)(e[-+−]?\d+)?", re.IGNORECASE)


class CsvFile:
    """`names` and `units` have an entry for each cell of a row. A list is spread over cells."""

    def __init__(self, path: Path):
        self.path, self.lost, self.comments = path, list[str](), 0
        self.line = 0
        """Where the last row ended."""
        lines = list(itertools.islice(self._lines(), HEAD))
        tables = {delimiter: _split(lines, delimiter) for delimiter in DELIMITERS}
        self._delimiter = max(tables, key=lambda mark: sum(map(_count_numbers, tables[mark])))
        rows = tables[self._delimiter]
        counts = [_count_numbers(row) for row in rows]
        if not any(counts):
            raise Refusal(f"{path} holds no run of samples: no row has numbers.")
        usual = statistics.median(filter(None, counts))
        first = next(index for index, count in enumerate(counts) if count > usual / 2)
        data = [row for row, count in zip(rows[first:], counts[first:], strict=True) if count]
        self._width = statistics.mode(len(row) for row in data)
        filled = max(len(_trimmed(row)) for row in data if len(row) == self._width)
        header, units, self._start = self._header(rows[:first], filled)
        self.has_header, self._headings = bool(header), [_trimmed(header), _trimmed(units)]
        self._width = len(self._headings[0]) or filled
        cells = [cell.strip() for row in data for cell in row if _NUMBER.fullmatch(cell.strip())]
        self._commas = sum("," in cell for cell in cells) > sum("." in cell for cell in cells)
        self._lists: dict[int, int] = {}
        for index, cell in (pair for row in data for pair in enumerate(row[: self._width])):
            if items := _items(cell):
                self._lists[index] = max(len(items), self._lists.get(index, 0))
        self.names, self.units = list[str](), list[str]()
        for index in range(self._width):
            name = (header[index].strip().lstrip("#\ufeff ") if header else "") or str(index + 1)
            count = self._lists.get(index, 0)
            self.names += [f"{name}[{item}]" for item in range(count)] or [name]
            self.units += ["".join(units[index : index + 1]).strip(" ()[]-")] * (count or 1)

    def _header(self, above: list[list[str]], filled: int) -> tuple[list[str], list[str], int]:
        """The row with the most names, the row of units, and how many rows precede the data."""

        def names(row: list[str]) -> int:
            prose = self._delimiter == " " and len(_trimmed(row)) > filled
            return 0 if prose or _are_units(row) else sum(bool(cell.strip(" -\t")) for cell in row)

        if self._delimiter == " ":  # numpy.savetxt begins its header with "# ".
            above = [row[1:] if row[:1] in (["#"], ["%"]) else row for row in above]
        best = max(above[::-1], key=names, default=[])
        if 2 * names(best) <= filled:
            return [], [], len(above)
        start = above.index(best) + 1
        units = next((row for row in above[start:] if _are_units(row)), [])
        return best, units, start

    def rows(self) -> Iterator[list[str]]:
        """Each has a cell for every name."""
        reader = csv.reader(self._lines(), delimiter=self._delimiter, skipinitialspace=True)
        self.lost, self.comments, width = [], 0, self._width
        try:
            for row in itertools.islice(reader, self._start, None):
                self.line, cells = reader.line_num, _trimmed(row)
                if not cells or cells in self._headings:
                    continue
                if cells[0].startswith("#") and not _BLANK.fullmatch(cells[0].strip()):
                    self.comments += _count_numbers(cells) > 1
                elif len(row) < width and not self._ended:
                    self.lost.append(f"{self.path} is cut off in line {self.line}, which is lost.")
                elif len(row) < width or len(cells) > width:
                    raise Refusal(
                        f"Line {self.line} of {self.path} has {len(cells)} values for {width} "
                        "columns. Mend or remove that line, and write decimals with a point."
                    )
                else:
                    yield self._spread(row[:width]) if self._lists else row
        except csv.Error as error:
            raise Refusal(f"{self.path} is not CSV ({error}). Check its quotes.") from error

    def numbers(self, row: list[str], columns: list[int]) -> list[float]:
        """A blank, or a spreadsheet's error, is NaN."""
        if not self._commas:
            try:
                return [float(row[column]) for column in columns]
            except ValueError:
                pass
        return [self._number(row[column], column) for column in columns]

    def written(self, number: float | None) -> str:
        """As this file would have it."""
        return "" if number is None else repr(number).replace(".", "," if self._commas else ".")

    def _number(self, cell: str, column: int) -> float:
        text = cell.strip().replace("−", "-")
        if _BLANK.fullmatch(text):
            return math.nan
        try:
            # The mark that the file does not use for decimals may part thousands, or may not.
            return float(text.translate({44: ".", 46: ","}) if self._commas else text)
        except ValueError:
            raise Refusal(
                f"Line {self.line} of {self.path} has {cell!r:.40} for '{self.names[column]}'. "
                f"Write a plain number such as {'1000,25' if self._commas else '1000.25'}."
            ) from None

    def _spread(self, row: list[str]) -> list[str]:
        for index, count in sorted(self._lists.items(), reverse=True):
            if (items := _items(row[index])) and len(items) != count:
                raise Refusal(
                    f"Line {self.line} of {self.path} has a list of {len(items)} in column "
                    f"{index + 1}, where others have {count}. Mend or remove that line."
                )
            row[index : index + 1] = items or [row[index].strip("[]() ")] * count
        return row

    def _lines(self) -> Iterator[str]:
        self._ended, last = True, ""
        try:
            with self.path.open("rb") as file:
                # A title may be in any encoding. A number with a replaced letter is refused.
                for text in decode(iter(lambda: file.read(LONGEST_LINE), b""), errors="replace"):
                    text = last + text.replace("\0", "")  # A power loss can leave zeros at the end.
                    *lines, last = io.StringIO(text, newline="").readlines() or [""]
                    yield from lines
                    if len(last) > LONGEST_LINE:
                        raise Refusal(f"{self.path} has a line that is too long for a joint log.")
        except OSError as error:
            raise Refusal(f"The log {self.path} cannot be read: {error.strerror}.") from error
        self._ended = last.endswith(("\n", "\r"))
        yield last


def _split(lines: Iterable[str], delimiter: str) -> list[list[str]]:
    try:
        return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []


def _trimmed(row: list[str]) -> list[str]:
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return row[:end]


def _items(cell: str) -> list[str]:
    found = _LIST.fullmatch(cell.strip())
    return re.findall(r"[^\s,'\"]+", found[1] or found[2] or "") if found else []


def _count_numbers(row: list[str]) -> int:
    """None in a row that numbers the columns, as pandas does."""
    cells = [item for cell in row for item in _items(cell) or [cell.strip()]]
    found = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    counting = len(found) > 2 and found == [str(number) for number in range(len(found))]
    named = any(cell.endswith("]") and len(_items(cell)) == 1 for cell in row)  # as q[0] is
    return 0 if counting or named else len(found)


def _are_units(row: list[str]) -> bool:
    filled = [cell for cell in row if cell.strip(" -")]
    return 2 * sum(map(is_unit, filled)) > len(filled)
