"""A user's Python file of terms, as text, and what a policy's provenance keeps of it."""

import ast
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sim2real import schema
from sim2real.errors import Refusal
from sim2real.files import read_text
from sim2real.schema import Section

SECTIONS = {
    "reward": "rewards",
    "termination": "terminations",
    "event": "events",
    "command": "commands",
    "privileged": "critic",
}
"""Where a task file lists each sort of term."""

Trust = Callable[[Path], None]
"""Is asked before a file's code may run, and may refuse."""


def distrust(path: Path) -> None:
    raise Refusal(f"{path} holds Python, which is code. Only 'sim2real train --trust' runs it.")


@dataclass(frozen=True)
class Script:
    """One that may run. No stored data can stand for it, so a policy never brings code along."""

    path: Path
    text: str

    @staticmethod
    def read(path: Path, trust: Trust) -> "Script":
        text = read_text(path, "file of terms")
        trust(path)
        try:
            tree = ast.parse(text, str(path))
        except (SyntaxError, ValueError, RecursionError) as error:
            place = f", line {line}" if (line := getattr(error, "lineno", None)) else ""
            problem = getattr(error, "msg", error)
            raise Refusal(f"{path}{place}: {problem}. Correct the Python there.") from None
        for node in ast.walk(tree):
            if "observation_term" in (getattr(node, key, None) for key in ("name", "attr")):
                raise Refusal(
                    f"{path}, line {getattr(node, 'lineno', 1)}: an observation term runs on the "
                    "robot, where this file does not go. Put it in a package: docs/extending.md."
                )
        return Script(path, text)

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()


class Record(Section):
    file: str  # its name alone, which is never opened
    sha256: str
    names: dict[str, tuple[str, ...]]  # of its terms, by section


class _Recorded(Section):
    terms: tuple[Record, ...]


def records(task: Any, source: str) -> tuple[Record, ...]:
    """Of the files that the `task` in a provenance was trained with."""
    listed = task.get("terms", ()) if isinstance(task, dict) else ()
    return schema.validate(_Recorded, {"terms": listed}, f"The provenance of {source}").terms


def without_own_terms(task: dict[str, Any], source: str) -> dict[str, Any]:
    """The `task` in a provenance, with only the terms that need no file."""
    rest = {key: value for key, value in task.items() if key != "terms"}
    for record in records(task, source):
        for section, names in record.names.items():
            if isinstance(listed := rest.get(section), dict):
                rest[section] = {name: keys for name, keys in listed.items() if name not in names}
            elif isinstance(listed, list):
                rest[section] = [name for name in listed if name not in names]
    return rest
