"""Reading users' files within limits, and writing so that nothing is lost."""

import contextlib
import os
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path

import webencodings

from sim2real.errors import Refusal

MEGABYTE = 1 << 20
_DRAFTS = f".*.{8 * '[0-9a-f]'}.part"  # what a kill during `write_atomically` leaves
_POINTERS = {  # how each begins, by the specifications of Git LFS and git-annex
    b"version https://git-lfs.github.com/spec/": ("Git LFS", "git lfs pull"),
    b"/annex/objects/": ("git-annex", "git annex get"),
}


class NotFetched(Refusal):
    """A repository holds a pointer in the place of this file's content."""


def require_fetched(path: Path, what: str) -> None:
    """Refuse a pointer. Whatever else is wrong with the path is left to its reader."""
    start = b""
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(64)
        elif not path.exists():  # A locked file of git-annex is a link to where its content goes.
            start = os.fsencode(path.readlink()).rpartition(b".git")[2]
    for mark, (tool, command) in _POINTERS.items():
        if start.startswith(mark):
            raise NotFetched(
                f"The {what} {path} is a {tool} pointer, not the file itself. "
                f"In its repository, run: {command}"
            )


def read_bytes(path: Path, what: str, limit: int) -> bytes:
    """The content of a regular file of at most `limit` bytes. `what` names it in a refusal."""
    require_fetched(path, what)
    try:
        if not path.exists():
            raise Refusal(f"The {what} {path} does not exist. Check the path.")
        if not path.is_file():
            raise Refusal(f"The {what} {path} is not a file. Give the path of the file itself.")
        if path.stat().st_size > limit:
            raise Refusal(
                f"The {what} {path} is larger than the limit of {limit // MEGABYTE} MB. "
                "Check that it is the right file."
            )
        return path.read_bytes()
    except OSError as error:
        raise Refusal(f"The {what} {path} cannot be read: {error.strerror}.") from error


def decode(pieces: Iterable[bytes], errors: str = "strict") -> Iterator[str]:
    """The text of a file in UTF-8, or in UTF-16 with its byte-order mark, without that mark."""
    return webencodings.iter_decode(pieces, webencodings.UTF8, errors)[0]


def read_text(path: Path, what: str, limit: int = MEGABYTE) -> str:
    try:
        return "".join(decode([read_bytes(path, what, limit)]))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Refusal(
            f"The {what} {path} is not UTF-8 text (line {line}). Save it as UTF-8."
        ) from error


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace `path` in one step: a crash leaves the old file or the new one, never half."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise Refusal(f"Cannot write {path}: {error.strerror}. Choose another place.") from error


def remove_drafts(folder: Path) -> None:
    """Clear what killed writers left. No other may be writing in the folder."""
    for draft in folder.glob(_DRAFTS):
        with contextlib.suppress(OSError):
            draft.unlink()


def require_new(path: Path, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse an output file that exists, unless forced. An input is never replaced."""
    if not os.path.exists(path):
        nearest = next(folder for folder in path.absolute().parents if os.path.exists(folder))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
            raise Refusal(f"Cannot write {path}: {nearest} is no writable folder. Name another.")
        return
    if not path.is_file():
        raise Refusal(f"{path} is not a file. Name the file to write.")
    if any(os.path.exists(one) and path.samefile(one) for one in inputs):
        raise Refusal(f"{path} is an input as well. Name another file to write.")
    if not force:
        raise Refusal(f"{path} already exists. Name another file, or replace it with --force.")


def require_unused(folder: Path, what: str) -> None:
    """Refuse an output folder that already holds something, or that cannot be made."""
    try:
        if folder.exists() and (
            not folder.is_dir() or any(not path.match(_DRAFTS) for path in folder.iterdir())
        ):
            raise Refusal(f"{folder} already exists and is not empty. Name a new {what}.")
        nearest = next(p for p in (folder, *folder.absolute().parents) if p.exists())
    except OSError as error:
        raise Refusal(f"Cannot use {folder}: {error.strerror}. Name another {what}.") from error
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise Refusal(f"Cannot write {folder}: {nearest} is no writable folder. Name another.")
