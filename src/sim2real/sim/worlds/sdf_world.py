"""An SDF world's or model's collision shapes as obstacles. Gazebo Classic's files are read too."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element
from xml.parsers import expat

import numpy as np

from sim2real.errors import Refusal
from sim2real.files import MEGABYTE, read_text
from sim2real.robot import rotations, urdf
from sim2real.robot.description import Shape
from sim2real.robot.drafting.collisions import capsule_shapes
from sim2real.robot.drafting.packages import locate
from sim2real.robot.state import Array
from sim2real.sim.worlds.meshes import read_mesh

DEEPEST, MOST_INCLUDES = 8, 2000
_EMPTY = ("sun", "ground_plane", "ground plane")  # included models with no obstacle in them
_PATHS = ("GZ_SIM_RESOURCE_PATH", "IGN_GAZEBO_RESOURCE_PATH", "GAZEBO_MODEL_PATH")


def read_sdf(path: Path, text: str) -> list[Shape]:
    try:
        root = urdf.parse_xml(text, "sdf")
        world = root if (own := root.find("world")) is None else own
        # Classic saves where each model had been moved to, and that counts.
        for state in world.findall("state/model"):
            for model in world.findall("model"):
                if model.get("name") == state.get("name"):
                    model[:0] = [*state.findall("pose"), *state.findall("scale")]
        return list(
            _Reader(path.absolute().parent).inside(world, np.eye(4), path.absolute().parent, 0)
        )
    except (expat.ExpatError, ValueError) as error:
        raise Refusal(f"{path} is not a usable SDF file: {error}. Correct it there.") from error


class _Reader:
    def __init__(self, home: Path):
        listed = (part for name in _PATHS for part in os.environ.get(name, "").split(":") if part)
        self._folders = [
            home,
            home / "models",
            home.parent,
            home.parent / "models",
            *map(Path, listed),
        ]
        self._includes = 0

    def inside(self, parent: Element, place: Array, folder: Path, depth: int) -> Iterator[Shape]:
        """Of a world or a model that has this pose."""
        if depth > DEEPEST:
            raise ValueError(f"its models are nested over {DEEPEST} deep, or include each other")
        scale = _numbers(parent, "scale", 1, 1, 1)
        for link in parent.findall("link"):
            for collision in link.findall("collision"):
                own = _pose(link, parent) @ _pose(collision, link)
                for shape in self._geometry(collision.find("geometry/*"), folder):
                    yield _scaled(replace(shape, pose=own @ shape.pose), scale, place)
        for model in parent.findall("model"):
            yield from self.inside(model, place @ _pose(model, parent), folder, depth + 1)
        for include in parent.findall("include"):
            uri = (include.findtext("uri") or "").strip()
            if uri.rstrip("/").rpartition("/")[2].replace("%20", " ").lower() not in _EMPTY:
                model, home = self._included(uri, folder)
                own = _pose(model if include.find("pose") is None else include, parent)
                yield from self.inside(model, place @ own, home, depth + 1)

    def _included(self, uri: str, folder: Path) -> tuple[Element, Path]:
        self._includes += 1
        if self._includes > MOST_INCLUDES:
            raise ValueError(f"it includes over {MOST_INCLUDES} models")
        if not (found := self._find(uri, folder)):
            raise Refusal(
                f"The world includes {uri!r:.100}, which is not on this computer, and nothing is "
                f"fetched. Put its folder beside the world, or on {_PATHS[0]}."
            )
        if found.is_dir():
            found = next(
                iter([*found.glob("model.sdf"), *sorted(found.glob("*.sdf"))]), found / "model.sdf"
            )
        root = urdf.parse_xml(read_text(found, "model", 16 * MEGABYTE), "sdf")
        model = root.find("model")
        return Element("model") if model is None else model, found.parent

    def _find(self, uri: str, folder: Path) -> Path | None:
        scheme, _, name = uri.rpartition("://")
        if scheme.startswith("http"):  # A model from Gazebo's hub, which the user has downloaded.
            name = name.rstrip("/").rpartition("/models/")[2].replace("%20", " ")
        places = (each / name for each in (folder, folder.parent, *self._folders))
        return next(filter(os.path.exists, places), None) or locate(uri, folder)

    def _geometry(self, element: Element | None, folder: Path) -> list[Shape]:
        if element is None or element.tag in ("plane", "empty"):
            return []
        (radius,), (length,) = (_numbers(element, key, 1) for key in ("radius", "length"))
        if element.tag == "mesh":
            uri = (element.findtext("uri") or "").strip()
            return read_mesh(self._find(uri, folder), uri, _numbers(element, "scale", 1, 1, 1))
        if element.tag == "capsule":
            return capsule_shapes(radius, length, "world")
        size: Any
        kind, size = {
            "box": ("box", _numbers(element, "size", 1, 1, 1)),
            "ellipsoid": ("box", 2 * _numbers(element, "radii", 1, 1, 1)),
            "cylinder": ("cylinder", (radius, length)),
            "cone": ("cylinder", (radius, length)),
            "sphere": ("sphere", (radius,)),
        }.get(element.tag, ("", ()))
        if not kind:
            raise ValueError(f"a <{element.tag}> cannot be an obstacle")
        return [Shape(kind, tuple(map(float, size)), np.eye(4), "world")] if min(size) > 0 else []


def _numbers(parent: Element, tag: str, *default: float) -> Array:
    text = (parent.findtext(tag) or "").strip() or None
    holder = Element(parent.tag, {tag: text} if text else {})
    return np.array(urdf.numbers(holder, tag, *default), float)


def _pose(element: Element, parent: Element, depth: int = 0) -> Array:
    """In its parent, which holds any frame that it is relative to."""
    tag = element.find("pose")
    keys = {} if tag is None else tag.attrib
    if keys.get("rotation_format") == "quat_xyzw":
        values = _numbers(element, "pose", 0, 0, 0, 0, 0, 0, 1)
        turn = values[3:] / (np.linalg.norm(values[3:]) or np.nan)
    else:
        values = _numbers(element, "pose", 0, 0, 0, 0, 0, 0)
        in_degrees = keys.get("degrees", "").lower() in ("true", "1")
        turn = rotations.from_rpy(*(np.radians(values[3:]) if in_degrees else values[3:]))
    pose = rotations.pose(values[:3], turn)
    frame = keys.get("relative_to") or element.get("attached_to", "")
    if not np.isfinite(pose).all():
        raise ValueError("a pose has a quaternion of zeros")
    if frame in ("", "__model__", parent.get("name"), parent.tag):
        return pose
    others = [each for each in parent if each.get("name") == frame and each.tag != "joint"]
    if not others or depth > DEEPEST:
        raise ValueError(f"a pose is relative to '{frame}', which is no link or frame beside it")
    return _pose(others[0], parent, depth + 1) @ pose


def _scaled(shape: Shape, scale: Array, place: Array) -> Shape:
    """Classic's editor stretches a whole model along its own axes."""
    pose, along = shape.pose.copy(), np.linalg.norm(scale[:, None] * shape.pose[:3, :3], axis=0)
    pose[:3, 3] *= scale
    factors = {"box": along, "cylinder": (along[:2].max(), along[2]), "sphere": along.max()}
    size = tuple(np.multiply(shape.size, factors[shape.kind]).tolist())
    return replace(shape, size=size, pose=place @ pose)
