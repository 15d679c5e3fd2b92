"""Which column of a table holds what: as its name says, or as `--column` does."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from sim2real.bags.csv_file import CsvFile
from sim2real.bags.csv_names import OF_JOINTS, SENSORS, plain, read_label
from sim2real.bags.csv_units import TIME, spelling
from sim2real.bags.source import Source
from sim2real.errors import Refusal, suggest

MOST_LISTED = 40
Places = list[int | None]
"""The column of each joint, foot or axis. Those of `time` add up."""


class CsvColumns:
    def __init__(self, file: CsvFile, first: list[str], source: Source):
        """`first` is a row with data."""
        self._file, self._source, profile = file, source, source.profile
        self.labels = [
            read_label(name, unit, source.names, profile.feet)
            for name, unit in zip(file.names, file.units, strict=True)
        ]
        self._sizes = dict.fromkeys(OF_JOINTS, len(source.names))
        if profile.has_imu:
            self._sizes |= SENSORS | {"foot_force": len(profile.feet)}
        self.name_columns = self._numbered("name")
        """Those that say which joint each number stands for, as `rostopic echo -p` writes."""
        given = {q: self._given(q, text) for q, text in source.options.columns.items()}
        self._taken = {column for places in given.values() for column in places}
        self._row_names = [plain(first[column]) for column in self.name_columns]
        self.places: dict[str, Places] = dict(given)
        for quantity in self._sizes:
            if quantity not in given and (places := self._found(quantity)):
                self.places[quantity] = places
        if "time" not in given and not source.options.rate:
            self.places["time"] = self._time(first)
        self._require_enough()

    def unread(self) -> str:
        """A sentence on the other columns, if there are any."""
        used = {*self.name_columns, *(c for places in self.places.values() for c in places)}
        others = [name for column, name in enumerate(self._file.names) if column not in used]
        fix = self._advice(used) or "--column QUANTITY=NAMES"
        return f"Columns that were not read: {_listed(others)}. To map any: {fix}" if others else ""

    def _found(self, quantity: str) -> Places:
        places: Places = [None] * self._sizes[quantity]
        numbered, joints = self._numbered(quantity), [plain(name) for name in self._source.names]
        for column, label in enumerate(self.labels):
            slot = label.slot
            if column in numbered and len(numbered) == len(self._row_names):
                name = self._row_names[numbered.index(column)]
                slot = joints.index(name) if name in joints and quantity in OF_JOINTS else None
            if label.quantity != quantity or slot is None or column in self._taken:
                continue
            if (other := places[slot]) is not None:
                raise Refusal(
                    f"{self._file.path} has the same {quantity} twice: '{self._file.names[other]}' "
                    f"and '{self._file.names[column]}'. Choose with --column {quantity}=NAMES."
                )
            places[slot] = column
        if any(place is not None for place in places):
            return places if quantity in OF_JOINTS or None not in places else []
        # Numbers say nothing of the joints' order. A foot's number is likely a raw count.
        options = self._source.options
        told = bool(options.order) or bool(options.columns.keys() & set(OF_JOINTS))
        if told and quantity in OF_JOINTS and len(numbered) == len(places):
            return [] if self._taken & set(numbered) else self._ordered(quantity, numbered)
        return []

    def _numbered(self, quantity: str) -> list[int]:
        found = [
            (label.number, column)
            for column, label in enumerate(self.labels)
            if label.quantity == quantity and label.slot is None and label.number is not None
        ]
        once = len({number for number, _ in found}) == len(found)
        return [column for _, column in sorted(found)] if once else []

    def _time(self, first: list[str]) -> Places:
        """A message's own stamp, unless it is zero, and else the first column of times."""
        names, labels = self._file.names, self.labels
        found = [column for column, label in enumerate(labels) if label.quantity == "time"]
        # One that begins with a topic's name is blank in the other topics' rows.
        found.sort(
            key=lambda c: not (re.match(r"\w*\.?header", names[c]) and first[c].strip("0. "))
        )
        factors = [TIME.get(spelling(labels[column].unit)) for column in found[:2]]
        if factors == [1, 1e-9] and all(re.fullmatch(r"\d{1,10}", first[c]) for c in found[:2]):
            return [*found[:2]]
        return [*found[:1]]

    def _given(self, quantity: str, text: str) -> Places:
        size = self._sizes.get(quantity, 1 if quantity == "time" else 0)
        flag, profile = f"--column {quantity}", self._source.profile
        if not size:
            raise Refusal(f"{flag}: the robot '{profile.name}' has no such sensor. Check --robot.")
        if "{}" in text:
            start, _, end = map(re.escape, text.partition("{}"))
            parts = (re.fullmatch(f"{start}(.+){end}", name) for name in self._file.names)
            middles = {part[1]: column for column, part in enumerate(parts) if part}
            by_name = {tuple(plain(middle)): column for middle, column in middles.items()}
            slots = {"foot_force": profile.feet, "rpy": ("roll", "pitch", "yaw")}.get(
                quantity, "xyzw"[:size] if quantity in SENSORS else self._source.names
            )
            named = [by_name.get(tuple(plain(slot))) for slot in slots]
            if None not in named or (quantity in OF_JOINTS and set(named) != {None}):
                return named
            if quantity == "orientation":
                raise Refusal(f"{flag}: list its four columns in the order x,y,z,w.")
            columns = [middles[text] for text in sorted(filter(str.isdecimal, middles), key=int)]
        else:
            items = [text] if text in self._file.names else text.split(",")
            columns = [column for item in items for column in self._look_up(item.strip(), flag)]
        if len(columns) != size and (quantity, len(columns)) != ("time", 2):
            raise Refusal(
                f"{flag}={text} names {len(columns)} columns, but '{profile.name}' needs {size}. "
                f"{self._listing()}"
            )
        return self._ordered(quantity, columns)

    def _look_up(self, item: str, flag: str) -> list[int]:
        """A name, names with a range such as `q{0-5}`, or columns' numbers such as `2-7`."""
        names = self._file.names
        if names.count(item) > 1:
            raise Refusal(f"{flag}: there is more than one '{item}'. Give its number, from 1.")
        if item in names:
            return [names.index(item)]
        if span := re.fullmatch(r"(.*)\{(\d{1,4})-(\d{1,4})\}(.*)", item):
            numbers = range(int(span[2]), int(span[3]) + 1)
            return [c for n in numbers for c in self._look_up(f"{span[1]}{n}{span[4]}", flag)]
        span = re.fullmatch(r"([1-9]\d{0,4})(?:-(\d{1,5}))?", item)
        if span and int(span[2] or span[1]) <= len(names):
            return list(range(int(span[1]) - 1, int(span[2] or span[1])))
        raise Refusal(f"{flag}: there is no column '{item}'. {suggest(item, names[:200])}")

    def _ordered(self, quantity: str, columns: list[int]) -> Places:
        """For columns that come in the order of --joint-order."""
        profile = self._source.profile
        if quantity not in (*OF_JOINTS, "foot_force"):
            return [*columns]
        slots = [self.labels[column].slot for column in columns]
        if set(slots) == set(range(len(columns))):
            return [columns[slots.index(slot)] for slot in range(len(columns))]
        order = self._source.unnamed_order()
        if quantity == "foot_force":
            hips = [profile.description.chain(foot)[0].name for foot in profile.feet]
            order = np.argsort(np.argsort(order[[profile.joints.index(hip) for hip in hips]]))
        return [columns[place] for place in order]

    def _require_enough(self) -> None:
        joints, lacks, fixes = self._source.names, [], []
        if self.places.get("time") == []:
            lacks.append("the time")
            fixes.append("Give the time with --column time=NAME, or the rows' rate with --rate HZ.")
        positions = self.places.get("position", [None] * len(joints))
        missing = [joint for joint, place in zip(joints, positions, strict=True) if place is None]
        if missing:
            some = len(missing) < len(joints)
            lacks.append(f"the position of {', '.join(missing) if some else 'each joint'}")
            example = (
                "position=NAME{}" if self._file.has_header else f"position=2-{len(joints) + 1}"
            )
            fixes.append(
                f"Map one joint with --joint {missing[0]}=THEIRS, or all with "
                f"{self._advice(set()) or f'--column {example}'}, where {{}} stands for a joint's "
                f"name or number. Numbers follow the {len(joints)} joints of "
                f"'{self._source.profile.name}' ({_listed(self._source.profile.joints)}), unless "
                "--joint-order gives another order, or --robot another robot."
            )
        if lacks:
            rows = _listed(dict.fromkeys("_".join(name) for name in self._row_names))
            raise Refusal(
                f"{self._file.path} does not say which column is {' or '.join(lacks)}. "
                + " ".join(
                    [self._listing(), *([f"Its rows name: {rows}."] if rows else []), *fixes]
                )
            )

    def _listing(self) -> str:
        names = self._file.names
        if not self._file.has_header:
            return f"It has no header row, so its {len(names)} columns go by number, from 1."
        return f"Its {len(names)} columns are: {_listed(names)}."

    def _advice(self, used: set[int | None]) -> str:
        """The flags for numbered columns whose quantity is plain."""
        flags = []
        for quantity, size in self._sizes.items():
            columns = self._numbered(quantity)
            patterns = {re.sub(r"\d+", "{}", self._file.names[c], count=1) for c in columns}
            if len(columns) >= size and len(patterns) == 1 and not used & set(columns):
                start = self.labels[columns[0]].number or 0
                span = f"{{{start}-{start + size - 1}}}" if len(columns) > size else "{}"
                pair = f"{quantity}={patterns.pop().replace('{}', span)}"
                flags.append(f"--column {shlex.quote(pair)}")
        return " ".join(flags)


def _listed(names: Iterable[str]) -> str:
    """Of many, those that differ only in a number are given once."""
    listed = [name[:80] for name in names]
    if len(listed) > MOST_LISTED:
        families = defaultdict(list)
        for name in listed:
            families[re.sub(r"\d+", "{}", name, count=1)].append(name)
        listed = [f"{own[0]} to {own[-1]}" if own[1:] else own[0] for own in families.values()]
    more = f" and {len(listed) - MOST_LISTED} more" if len(listed) > MOST_LISTED else ""
    return ", ".join(listed[:MOST_LISTED]) + more
