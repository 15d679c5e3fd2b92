"""A recording as raw messages: a folder or one file, split, compressed or cut off."""

import contextlib
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any

import zstandard

from sim2real import schema
from sim2real.bags.mcap_file import McapFile
from sim2real.bags.ros1_file import Ros1File
from sim2real.bags.sqlite_file import SqliteFile
from sim2real.bags.storage import Batch, StorageFile
from sim2real.bags.writer import FORMAT, Provenance, attachment_of
from sim2real.errors import Refusal
from sim2real.files import MEGABYTE, read_text, require_fetched

SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
ROS1_SUFFIXES = (".bag", ".bag.active")
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
LARGEST_MESSAGE = 16 * MEGABYTE


class Bag:
    """metadata.yaml is not needed. Where it is there, it tells what is missing."""

    def __init__(self, path: Path):
        self.path = path.parent if path.name == "metadata.yaml" else path
        self._lost: list[str] = []
        self._files: list[StorageFile] = []
        try:
            information = self._information()
            for file in self._find_files(information):
                try:
                    self._files.append(self._open(file))
                except ValueError as error:
                    self._lost.append(f"{file.name} is lost: {error}.")
        except OSError as error:
            raise Refusal(f"The bag {path} cannot be read: {error.strerror}.") from error
        if not self._files:
            raise Refusal(f"No file of the bag {path} can be read. {' '.join(self._lost)}")
        self.types = {topic: kind for file in self._files for topic, kind in file.types.items()}
        self.counts: Counter[str] = sum((file.counts for file in self._files), Counter())
        """The messages of each topic that has any."""
        written, found = information.get("message_count"), self.counts.total()
        if isinstance(written, int) and written > found:
            self._lost.append(
                f"metadata.yaml lists {written} messages, of which {found} are there."
            )
        self.offers = _offers(information)
        """How many publishers each topic had when the recorder subscribed, if it says."""
        self.provenance = self._provenance(information)

    @property
    def lost(self) -> list[str]:
        """Sentences on the damage found so far."""
        return [*(text for file in self._files for text in file.lost), *self._lost]

    def model(self, index: int = 0) -> bytes:
        """The ONNX file of a policy that ran, if our recorder stored it."""
        return self._files[0].attachments.get(attachment_of(index), b"")

    def describe(self) -> str:
        """Its topics, for a refusal."""
        listed = [f"{t} ({self.types[t]}, {count})" for t, count in sorted(self.counts.items())]
        return f"It holds {self.counts.total()} messages: {', '.join(listed) or 'no topics'}."

    def batches(self, topics: Collection[str]) -> Iterator[Batch]:
        """Every whole message of these topics, some megabytes at a time."""
        try:
            for file in self._files:
                for batch in file.batches(topics):
                    for messages in batch.values():
                        if messages.data and messages.data[0].startswith(ZSTD_MAGIC):
                            messages.data = list(_unpacked(messages.data))
                    yield batch
        except OSError as error:
            raise Refusal(f"The bag {self.path} cannot be read: {error.strerror}.") from error

    def _information(self) -> dict[str, Any]:
        path = self.path / "metadata.yaml"
        if not path.is_file():
            return {}
        with contextlib.suppress(Refusal, KeyError, TypeError, ValueError):
            text = read_text(path, "bag's metadata", 16 * MEGABYTE)
            return dict(schema.parse_yaml(text, str(path))["rosbag2_bagfile_information"])
        self._lost.append("metadata.yaml is damaged, and the files were read without it.")
        return {}

    def _find_files(self, information: dict[str, Any]) -> list[Path]:
        every = sorted(self.path.iterdir()) if self.path.is_dir() else [self.path]
        old = [p for p in every if p.name.endswith(ROS1_SUFFIXES) and not p.is_dir()]
        # Of ROS 1 bags in one folder, only those that `rosbag record --split` numbered are one.
        split = all(re.search(r"_\d+\.bag", p.name) for p in old) or every == [self.path]
        found = [p for p in every if p.name.endswith(SUFFIXES)] or (old if split else [])
        for path in found:
            require_fetched(path, "bag's file")
        found = [p for p in found if p.is_file()]
        # A recorder that died while compressing a file leaves it beside half of its copy.
        found = [p for p in found if p.suffix != ".zstd" or p.with_suffix("") not in found]
        if not found:
            inner = [p.name for p in every if any(p.glob("*.mcap")) or any(p.glob("*.db3"))]
            inner += [p.name for p in old if p.is_file()]
            hint = f"Name one of the bags in it: {', '.join(inner[:8])}." if inner else ""
            raise Refusal(
                f"{self.path} is not a log. "
                + (
                    hint
                    or "Give a rosbag2 folder, or an .mcap, .db3, .bag, .csv, .npz or .pt file."
                )
            )
        listed = information.get("relative_file_paths")
        names = (
            [Path(str(n)).name.removesuffix(".zstd") for n in listed or ()]
            if isinstance(listed, list)
            else []
        )
        present = {path.name.removesuffix(".zstd"): path for path in found}
        if any(name in present for name in names):
            self._lost += [f"{name} is missing." for name in names if name not in present]
            return [present[name] for name in names if name in present]
        return sorted(found, key=lambda p: re.sub(r"\d+", lambda m: m[0].zfill(12), p.name))

    @cached_property
    def _scratch(self) -> tempfile.TemporaryDirectory[str]:
        """Removed with this object."""
        return tempfile.TemporaryDirectory(prefix="sim2real-")

    def _open(self, path: Path) -> StorageFile:
        name = path.name
        if path.suffix == ".zstd":
            path = self._decompress(path)
        if path.suffix == ".mcap":
            return McapFile(path, name)
        if name.endswith(ROS1_SUFFIXES):
            return Ros1File(path, name)
        journals = [p for end in ("-wal", "-journal") if (p := Path(f"{path}{end}")).is_file()]
        if not any(journal.stat().st_size for journal in journals):
            return SqliteFile(path, name)
        for file in (path, *journals):
            shutil.copyfile(file, Path(self._scratch.name, file.name))
        return SqliteFile(Path(self._scratch.name, name), name, journal=True)

    def _decompress(self, path: Path) -> Path:
        copy = Path(self._scratch.name, path.stem)
        with path.open("rb") as packed, copy.open("wb") as plain:
            try:
                zstandard.ZstdDecompressor().copy_stream(packed, plain)
            except zstandard.ZstdError:
                self._lost.append(f"{path.name} is damaged after {plain.tell()} unpacked bytes.")
        return copy

    def _provenance(self, information: dict[str, Any]) -> Provenance | None:
        custom = information.get("custom_data")
        about = self._files[0].about or {
            str(key).removeprefix("sim2real."): str(value)
            for key, value in (custom.items() if isinstance(custom, dict) else ())
            if str(key).startswith("sim2real.")
        }
        if "format" not in about:
            return None
        if about["format"] not in map(str, range(1, FORMAT + 1)):
            raise Refusal(
                f"{self.path} has format {about['format']!r:.20}, and this sim2real reads "
                f"up to {FORMAT}. Update sim2real."
            )
        return Provenance(**{field.name: about.get(field.name, "") for field in fields(Provenance)})


def _offers(information: dict[str, Any]) -> dict[str, int]:
    """rosbag2 lists a QoS profile for each publisher: as a list, or before Jazzy as its YAML."""
    found = {}
    with contextlib.suppress(Refusal, KeyError, TypeError):
        for topic in (each["topic_metadata"] for each in information["topics_with_message_count"]):
            offered = topic["offered_qos_profiles"]
            if isinstance(offered, str):
                offered = schema.parse_yaml(f"offered:\n{offered}", "metadata.yaml")["offered"]
            found[topic["name"]] = len(offered or ())
    return found


def _unpacked(messages: list[bytes]) -> Iterator[bytes]:
    """Of a bag that compresses each message. A damaged one comes out empty."""
    unpacker = zstandard.ZstdDecompressor()
    for message in messages:
        try:
            fits = zstandard.frame_content_size(message) <= LARGEST_MESSAGE
            yield unpacker.decompress(message, LARGEST_MESSAGE) if fits else b""
        except zstandard.ZstdError:
            yield b""
