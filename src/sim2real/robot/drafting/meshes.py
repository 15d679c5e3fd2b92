"""Finding a URDF's meshes on this machine, and reading their vertices."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from sim2real.errors import Refusal
from sim2real.files import MEGABYTE, read_bytes
from sim2real.robot import rotations
from sim2real.robot.state import Array

MAX_BYTES = 64 * MEGABYTE
_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])


class UnusableMesh(Exception):
    """Says why, in words that can follow the mesh's name."""


def locate_mesh(uri: str, folder: Path) -> Path:
    """The file that a URDF in `folder` means. Nothing is ever fetched."""
    scheme, _, rest = uri.replace("\\", "/").rpartition("://")
    if scheme in ("", "file"):
        places = [folder / rest, folder.parent / rest]
    elif scheme in ("package", "model"):
        above = [folder, *folder.parents]
        shares = [prefix / "share" for prefix in _paths("AMENT_PREFIX_PATH")]
        places = [root / rest for root in (*above, *shares, *_paths("ROS_PACKAGE_PATH"))]
        # A download's folder is often not named after its package.
        places += [root / rest.partition("/")[2] for root in above[:3]]
    else:
        raise UnusableMesh("not on this machine")
    for place in places:
        if os.path.isfile(place):
            return place
    raise UnusableMesh("not found near the URDF, nor on AMENT_PREFIX_PATH or ROS_PACKAGE_PATH")


def read_vertices(path: Path) -> Array:
    """(vertices, 3) of an STL, OBJ or COLLADA file."""
    reader = {".stl": _stl, ".obj": _obj, ".dae": _collada}.get(path.suffix.lower())
    if reader is None:
        raise UnusableMesh("not STL, OBJ or COLLADA")
    try:
        points = reader(read_bytes(path, "mesh", MAX_BYTES))
    except Refusal as error:
        raise UnusableMesh(f"unreadable, or over {MAX_BYTES // MEGABYTE} MB") from error
    except (ValueError, LookupError, RecursionError, ElementTree.ParseError) as error:
        raise UnusableMesh("damaged") from error
    if len(points) < 3 or not np.isfinite(points).all():
        raise UnusableMesh("damaged")
    return points


def _paths(variable: str) -> list[Path]:
    return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def _stl(data: bytes) -> Array:
    # Binary files may begin with "solid" too, so the length is what tells.
    count = int.from_bytes(data[80:84], "little")
    if count and 0 <= len(data) - 84 - count * _TRIANGLE.itemsize < _TRIANGLE.itemsize:
        return np.frombuffer(data, _TRIANGLE, count, 84)["corners"].reshape(-1, 3).astype(float)
    return _rows(b"vertex", data)


def _obj(data: bytes) -> Array:
    return _rows(b"v", data)


def _rows(keyword: bytes, data: bytes) -> Array:
    rows = re.findall(rb"(?m)^[ \t]*" + keyword + rb"[ \t]+(\S+)[ \t]+(\S+)[ \t]+(\S+)", data)
    return np.array(rows, dtype=float).reshape(-1, 3)


def _collada(data: bytes) -> Array:
    # Like RViz and Gazebo, this heeds the unit and not the up axis.
    root = ElementTree.fromstring(data)
    by_url = {f"#{element.get('id')}": element for element in root.iter()}
    parts = []
    for scene in root.iterfind(".//{*}visual_scene"):
        for url, pose in _instances(scene, np.eye(4)):
            for entry in by_url[url].iterfind(".//{*}vertices/{*}input[@semantic='POSITION']"):
                points = _floats(by_url[entry.attrib["source"]].find("{*}float_array"))
                parts.append(points.reshape(-1, 3) @ pose[:3, :3].T + pose[:3, 3])
    unit = root.find("{*}asset/{*}unit")
    return np.concatenate(parts) * (1.0 if unit is None else float(unit.get("meter", 1)))


def _instances(node: Element, pose: Array) -> Iterator[tuple[str, Array]]:
    for child in node:
        tag, step = child.tag.rpartition("}")[2], np.eye(4)
        if tag == "matrix":
            step = _floats(child).reshape(4, 4)
        elif tag == "translate":
            step[:3, 3] = _floats(child)
        elif tag == "scale":
            step[:3, :3] *= _floats(child)
        elif tag == "rotate":
            values = _floats(child)
            turn = rotations.from_rotation_vector(values[:3] * np.radians(values[3]))
            step[:3, :3] = rotations.matrix(turn)
        elif tag == "instance_geometry":
            yield child.attrib["url"], pose
        elif tag == "node":
            yield from _instances(child, pose)
        pose = pose @ step


def _floats(element: Element | None) -> Array:
    return np.array([] if element is None else (element.text or "").split(), dtype=float)
