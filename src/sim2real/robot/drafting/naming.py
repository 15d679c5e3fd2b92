"""What a drafted robot is called."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from sim2real import resources, schema
from sim2real.errors import Refusal
from sim2real.files import read_text

_SUFFIX = re.compile(r"([_-](description|scene|urdf|mjcf|xacro|sldasm))+$", re.IGNORECASE)
_NAMELESS = re.compile(r"|robot|(mujoco_)?model|scene(_.*)?|urdf|xacro|mjcf|xmls?|none|onshape")


def require_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise Refusal(f"'{name}' cannot name a robot. Use up to 64 letters, digits, '_' and '-'.")


def choose_name(
    declared: str, files: Sequence[Path], joints: Collection[str], notes: list[str]
) -> str:
    """The description's own, or else that of one of its files, or of a folder above the first."""
    places = [
        *(file.name.partition(".")[0] for file in files),
        *files[0].absolute().parent.parts[:-3:-1],
    ]
    taken: list[str] = []
    for words in (declared, *places):
        name = _SUFFIX.sub("", re.sub(r"[^\w-]+", "_", words).strip("_-"))[:64]
        if name in taken:
            continue
        if _is_another_robot(name, joints):
            taken.append(name)
            notes.append(f"It is not called '{name}', since the shipped {name} has other joints.")
        elif not _NAMELESS.fullmatch(name.lower()):
            return name
    return f"my_{taken[0]}" if taken else "robot"


def _is_another_robot(name: str, joints: Collection[str]) -> bool:
    """A policy names its robot, and the file of a variant often keeps the name of the original."""
    shipped = resources.share() / "config" / "robots" / f"{name}.yaml"
    if not shipped.is_file():
        return False
    return set(schema.parse_yaml(read_text(shipped, "profile"), name)["joints"]) != set(joints)
