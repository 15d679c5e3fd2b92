"""All that a run needs to go on after it stopped, in one file that loads without running code."""

import io
import pickle
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import torch
from pydantic import Field

from sim2real import schema
from sim2real.errors import Refusal
from sim2real.files import MEGABYTE, read_bytes, write_atomically
from sim2real.schema import NotNegativeNumber, PositiveNumber, Section

FORMAT = 1
MAX_BYTES = 1024 * MEGABYTE
_WORKED_OUT = (
    *(f".policy.{key}" for key in ("step", "reach", "jaws")),
    *(f".script.{key}" for key in ("pitch_degrees", "grip", "aside")),
)
"""A task may leave these to the geometry. What they mean to a network is in the contract."""


class Budget(Section):
    """For the whole run, over all its sittings. It ends when the first of the two is spent."""

    minutes: PositiveNumber | None = None
    steps: Annotated[int, Field(ge=1)] | None = None

    def progress(self, seconds: float, steps: int) -> float:
        by_time = seconds / (60 * self.minutes) if self.minutes else 0.0
        return min(1.0, max(by_time, steps / self.steps if self.steps else 0.0))


class Checkpoint(Section):
    format: Literal[1] = 1
    settings: dict[str, Any]
    seed: Annotated[int, Field(ge=0)]
    budget: Budget
    steps: Annotated[int, Field(ge=0)]
    seconds: NotNegativeNumber
    resumes: int
    learner: dict[str, Any]

    def save(self, path: Path) -> None:
        buffer = io.BytesIO()
        torch.save({**dict(self), "budget": self.budget.model_dump()}, buffer)
        write_atomically(path, buffer.getvalue())

    @staticmethod
    def load(path: Path) -> "Checkpoint":
        return Checkpoint.parse(Checkpoint.read(path), path)

    @staticmethod
    def read(path: Path) -> bytes:
        return read_bytes(path, "checkpoint", MAX_BYTES)

    @staticmethod
    def parse(content: bytes, path: Path) -> "Checkpoint":
        buffer = io.BytesIO(content)
        try:
            # torch does not look at the archive's checksums.
            with zipfile.ZipFile(buffer) as archive:
                size = sum(entry.file_size for entry in archive.infolist())
                intact = size <= MAX_BYTES and archive.testzip() is None
            buffer.seek(0)
            data = torch.load(buffer, map_location="cpu", weights_only=True) if intact else None
        except (zipfile.BadZipFile, pickle.UnpicklingError, RuntimeError, ValueError, EOFError):
            data = None
        if not isinstance(data, dict):
            raise Refusal(
                f"{path} is corrupt or not a checkpoint of sim2real. "
                "Restore it from a copy, or train again into a new folder."
            )
        schema.require_format(data, FORMAT, str(path))
        checkpoint = schema.validate(Checkpoint, data, str(path))
        _migrate(checkpoint.settings.get("randomization"))
        return checkpoint

    def changed_setting(self, settings: dict[str, Any], but: Iterable[str] = ()) -> str | None:
        """The first key, outside those sections, that is not as this run last had it."""
        free = {section: settings.get(section) for section in ("terms", *but)}
        return _changed(self.settings | free, settings, "")

    def changed_code(self, settings: dict[str, Any]) -> bool:
        """Whether the user's own terms are other than those that it last ran."""
        return bool(self.settings.get("terms", []) != settings["terms"])


def _migrate(randomization: Any) -> None:
    """A run's task may have had `contact_time` beside `ranges`. `robot.ranges` has what applied."""
    if isinstance(randomization, dict) and randomization.pop("contact_time", None):
        randomization.get("ranges", {}).pop("contact_time", None)


def _changed(old: Any, new: Any, key: str) -> str | None:
    if key == ".ppo.robots":  # It suits the device, and nothing that is saved depends on it.
        return None
    if new is None and key in _WORKED_OUT:
        return None
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return key.lstrip(".") if any(map(_changed, old, new, [key] * len(old))) else None
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return None if old == new else key.lstrip(".")
    # A key that only a later release has is no change.
    changes = (_changed(value, new.get(name), f"{key}.{name}") for name, value in old.items())
    return next(filter(None, changes), None)
