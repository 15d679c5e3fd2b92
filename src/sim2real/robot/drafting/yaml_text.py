"""Names, numbers and per-joint values as a person would type them in YAML."""

import fnmatch
import itertools
import json
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_WIDTH = 100


def comment(text: str, first: str = "# ", later: str = "# ") -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return textwrap.fill(printable, _WIDTH, initial_indent=first, subsequent_indent=later)


def quoted(name: str) -> str:
    plain = re.fullmatch(r"[A-Za-z][\w.-]*", name, re.ASCII)
    keyword = name.lower() in ("null", "true", "false")
    return name if plain and not keyword else json.dumps(name, ensure_ascii=not name.isprintable())


def number(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(number, value))}]"
    return f"{value + 0.0:.12g}"


def names(entries: Iterable[str]) -> str:
    return _flow("[", map(quoted, entries), "]")


def per_joint(values: Mapping[str, Any], legs: Sequence[Sequence[str]]) -> str:
    """One value, or a map with one pattern for joints that are alike in name and in value."""
    texts = {name: number(value) for name, value in values.items()}
    usual, count = Counter(texts.values()).most_common(1)[0]
    if count == len(texts):
        return f" {usual}"
    entries = {"*": usual} if count > len(texts) / 2 else {}
    left = {name: text for name, text in texts.items() if text != entries.get("*")}
    patterns = [
        f"{_shared_start(alike)}*{_shared_start([name[::-1] for name in alike])[::-1]}"
        for alike in zip(*legs, strict=False)
    ]
    sided = [re.sub(side, "*", name) for side in ("left|right", "^[^_]*") for name in left]
    for pattern in (*(re.sub(r"\*t_", "*_", pattern) for pattern in patterns), *sided):
        matches = fnmatch.filter(texts, pattern)
        alike = len({texts[name] for name in matches}) == 1
        if len(matches) > 1 and alike and all(name in left for name in matches):
            entries[pattern] = texts[matches[0]]
            left = {name: text for name, text in left.items() if name not in matches}
    return _flow("{", (f"{quoted(key)}: {text}" for key, text in (entries | left).items()), "}")


def _flow(start: str, entries: Iterable[str], end: str) -> str:
    """What follows a key's colon: on its line if that is short, and else on lines of its own."""
    lines = [""]
    for entry in entries:
        if lines[-1] and len(lines[-1]) + len(entry) > _WIDTH - 8:
            lines.append("")
        lines[-1] += f"{entry}, "
    text = start + "\n     ".join(line.rstrip() for line in lines).removesuffix(",") + end
    return f" {text}" if len(text) < _WIDTH - 16 else f"\n    {text}"


def _shared_start(words: Sequence[str]) -> str:
    columns = itertools.takewhile(lambda letters: len(set(letters)) == 1, zip(*words, strict=False))
    return "".join(letters[0] for letters in columns)
