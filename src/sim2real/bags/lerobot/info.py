"""meta/info.json, as far as it is read: the features, and where their files are."""

import re
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from pydantic import Field, field_validator

from sim2real.bags.lerobot import layout
from sim2real.errors import Refusal
from sim2real.files import MEGABYTE, read_text
from sim2real.schema import Foreign, parse_json, validate

VERSIONS = ("v3.0", "v2.1", "v2.0")
AGAIN = "Download or record the dataset again."
_FIELD = re.compile(r"\{(\w+)(?::0([1-9])d)?\}")


class Feature(Foreign):
    dtype: str
    shape: tuple[Annotated[int, Field(ge=0)], ...]
    names: tuple[str, ...] = ()

    @field_validator("names", mode="before")
    @classmethod
    def _flat(cls, names: Any) -> Any:
        """They also come in groups, as {"motors": [...]}, and with their places, as {"x": 0}."""
        if isinstance(names, dict):
            placed = all(isinstance(value, int) for value in names.values())
            names = sorted(names, key=names.__getitem__) if placed else list(names.values())
        if not isinstance(names, list):
            return ()
        return [str(n) for part in names for n in (part if isinstance(part, list) else [part])]


class Info(Foreign):
    codebase_version: str
    robot_type: str | None = None
    fps: Annotated[float, Field(ge=2, le=10_000)]
    chunks_size: Annotated[int, Field(ge=1)] = layout.FILES_A_CHUNK
    data_path: str
    video_path: str | None = None
    features: dict[str, Feature]

    @staticmethod
    def load(folder: Path) -> "Info":
        data = read_json(path := folder / layout.INFO)
        if (version := data.get("codebase_version")) not in VERSIONS:
            raise Refusal(
                f"{folder} has LeRobot's format {version!s:.20}, and sim2real reads "
                f"{', '.join(VERSIONS)}. Convert it with LeRobot, or upgrade sim2real."
            )
        return validate(Info, data, str(path))


def is_dataset(path: Path) -> bool:
    """A link to content that has not been fetched counts too."""
    return (path / layout.INFO).exists() or (path / layout.INFO).is_symlink()


def read_json(path: Path) -> dict[str, Any]:
    return parse_json(read_text(path, "dataset's file", 16 * MEGABYTE), path, AGAIN)


def file_in(folder: Path, pattern: str | None, **fields: int | str) -> Path:
    """Links may lead out of the folder, since those in Hugging Face's cache do."""

    def filled(match: re.Match[str]) -> str:
        return str(fields.get(match[1], match[0])).zfill(int(match[2] or 0))

    # Not `str.format`, with which a pattern could ask for any attribute or any width.
    name = _FIELD.sub(filled, pattern or "")
    path = PurePosixPath(name)
    if not name or path.is_absolute() or ".." in path.parts or re.search(r"[{}\0]", name):
        raise Refusal(
            f"{folder / layout.INFO} puts a file at '{name:.200}', which is no place inside the "
            "dataset. Correct its data_path, video_path or the feature's name."
        )
    return folder / path
