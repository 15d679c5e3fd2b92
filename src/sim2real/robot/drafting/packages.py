"""Finding ROS packages and their files without a workspace. Nothing is ever fetched."""

import contextlib
import functools
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from sim2real import resources
from sim2real.errors import Refusal
from sim2real.files import read_text

_LEVELS = 4  # of folders, up from a description's package and down again
_MOST_FOLDERS = 5000


def locate(uri: str, folder: Path) -> Path | None:
    """The file that a description in `folder` means by a path, `file://` or `package://`."""
    schemes, _, rest = uri.strip().replace("\\", "/").rpartition("://")
    scheme, above = schemes.rpartition("/")[2], [folder, *folder.parents]
    if scheme in ("", "file"):
        places = [folder / rest, folder.parent / rest]
    elif scheme in ("package", "model"):
        name, _, inside = rest.lstrip("/").partition("/")
        places = [package / inside] if (package := find_package(name, folder)) else []
        # A download's folder is often not named after its package.
        places += [root / rest for root in above] + [root / inside for root in above[:3]]
    else:
        return None
    return next((place for place in places if os.path.isfile(place)), None)


def find_package(name: str, folder: Path) -> Path | None:
    """The one that holds `folder`, or the nearest in its repository, or one that ROS would find."""
    for root in (folder, *folder.parents):
        if (_declared(root) or root.name) == name:
            return root
    paths = filter(None, os.environ.get("ROS_PACKAGE_PATH", "").split(os.pathsep))
    for root in (*_surroundings(folder), *map(Path, paths)):
        if package := _packages_in(root).get(name):
            return package
    with contextlib.suppress(Refusal):
        return resources.in_package(name)
    return None


def _surroundings(folder: Path) -> Iterator[Path]:
    """Upwards to the repository's root, and to the `src` of a workspace that holds it."""
    above = [folder, *folder.parents]
    own = next((level for level, root in enumerate(above) if _declared(root)), 0)
    for root in above[own : own + _LEVELS + 1]:
        if len(root.parts) <= 2 or root == Path.home():
            return  # What lies in /tmp or in a home has nothing to do with this robot.
        yield root
        if os.path.exists(root / ".git") and root.parent.name != "src":
            return


@functools.lru_cache(maxsize=64)
def _packages_in(root: Path) -> dict[str, Path]:
    packages: dict[str, Path] = {}
    level, left = [root], _MOST_FOLDERS
    for _ in range(_LEVELS + 1):
        left -= len(level)
        names = {folder: _declared(folder) for folder in level}
        for folder, name in names.items():
            if name:
                packages.setdefault(name, folder)
        below = (sub for folder in level if not names[folder] for sub in _subfolders(folder))
        level = list(itertools.islice(below, left))
    return packages


def _subfolders(folder: Path) -> list[Path]:
    _, names, _ = next(os.walk(folder), ("", [], []))
    return [folder / name for name in sorted(names) if not name.startswith(".")]


def _declared(folder: Path) -> str | None:
    """The name in a folder's package.xml."""
    if not os.path.isfile(manifest := folder / "package.xml"):
        return None
    try:
        return ElementTree.fromstring(read_text(manifest, "manifest")).findtext("name", "").strip()
    except (Refusal, ElementTree.ParseError):
        return folder.name
