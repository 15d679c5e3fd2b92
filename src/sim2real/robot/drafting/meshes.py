"""Finding a URDF's meshes on this machine, and reading their vertices."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np

from sim2real.errors import Refusal, require
from sim2real.files import MEGABYTE, NotFetched, read_bytes
from sim2real.robot.drafting.packages import locate
from sim2real.robot.state import Array

MAX_BYTES = 64 * MEGABYTE
POINTERS = "only Git LFS or git-annex pointers (run 'git lfs pull' or 'git annex get')"


class UnusableMesh(Exception):
    """Says why, in words that can follow the mesh's name."""


def locate_mesh(uri: str, folder: Path) -> Path:
    """The file that a URDF in `folder` means."""
    if path := locate(uri, folder):
        return path
    raise UnusableMesh("not found")


def read_vertices(path: Path) -> Array:
    """(vertices, 3) of an STL, OBJ or COLLADA file."""
    return np.concatenate([part.vertices for part in read_parts(path)])


def read_surface(path: Path) -> Array:
    """(points, 3): its vertices, and more along the edges, which may be long."""
    points = []
    for part in read_parts(path):
        edges = part.vertices[part.edges_unique] if hasattr(part, "faces") else np.zeros((0, 2, 3))
        shares = np.linspace(0, 1, 25)[1:-1, None, None]
        long = edges[np.ptp(edges, axis=1).max(axis=1) > np.ptp(part.vertices, axis=0).max() / 25]
        points += [part.vertices, (long[:, 0] + shares * (long[:, 1] - long[:, 0])).reshape(-1, 3)]
    return np.concatenate(points)


def read_parts(path: Path, coloured: bool = False) -> list[Any]:
    """Its trimesh meshes, or the points of a file without faces. COLLADA's may be `coloured`."""
    kind = path.suffix.lower()[1:]
    if kind not in ("stl", "obj", "dae"):
        raise UnusableMesh("not STL, OBJ or COLLADA")
    require("collada" if kind == "dae" else "trimesh", "meshes", "Reading a URDF's meshes")
    import trimesh

    try:
        data = read_bytes(path, "mesh", MAX_BYTES)
        if kind == "dae" and (
            not coloured or b"<image" in data
        ):  # A part whose texture is broken would be left out without a word.
            data = re.sub(rb"(?s)<bind_material>.*?</bind_material>", b"", data)
        # Given no path, it opens none of the files that this one names.
        scene = trimesh.load_scene(io.BytesIO(data), kind, process=False, skip_materials=True)
        # Like RViz and Gazebo, this heeds COLLADA's unit and not its up axis.
        scene = scene.convert_units("meters") if scene.units else scene
        parts: list[Any] = scene.dump()
        points = np.concatenate([part.vertices for part in parts])
    except NotFetched as error:
        raise UnusableMesh(POINTERS) from error
    except Refusal as error:
        raise UnusableMesh(f"unreadable, or over {MAX_BYTES // MEGABYTE} MB") from error
    except Exception as error:  # Its readers' errors share no base class.
        raise UnusableMesh("damaged") from error
    if len(points) < 3 or not np.isfinite(points).all():
        raise UnusableMesh("damaged")
    return parts
