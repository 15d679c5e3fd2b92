"""Keeping a URDF's <visual>s, with a copy of the files that they name."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from sim2real.errors import Refusal
from sim2real.files import MEGABYTE, NotFetched, read_bytes, require_fetched
from sim2real.robot import urdf
from sim2real.robot.drafting.collisions import capsule
from sim2real.robot.drafting.meshes import MAX_BYTES, POINTERS
from sim2real.robot.drafting.names import listing
from sim2real.robot.drafting.packages import locate
from sim2real.robot.urdf_elements import add_origin, add_shape

MAX_TOTAL_BYTES = 512 * MEGABYTE
_MESHES = (".stl", ".obj", ".dae", ".glb", ".ply")
_COMPANIONS = (".mtl", ".png", ".jpg", ".jpeg", ".tga", ".bmp")
_NAMED = {
    ".dae": re.compile(rb"<init_from>\s*([^<]{1,300}?)\s*<"),
    ".obj": re.compile(rb"(?m)^mtllib +(.{1,300}?)\s*$"),
    ".mtl": re.compile(rb"(?m)^[ \t]*map_\w+ +(.{1,300}?)\s*$"),
}


@dataclass
class Visuals:
    by_link: dict[str, list[Element]] = field(default_factory=lambda: defaultdict(list))
    incomplete: set[str] = field(default_factory=set)  # the links that lost one
    files: dict[str, bytes] = field(default_factory=dict)  # by their path from the clean URDF


def keep_visuals(root: Element, folder: Path, copies: str, notes: list[str]) -> Visuals:
    """Those that resolve from `folder`. They then name their meshes in the folder `copies`."""
    visuals, lost = Visuals(), defaultdict(list)
    files: dict[Path, bytes] = {}
    meshes: dict[Element, Path] = {}
    colours = {m.get("name"): m.find("color") for m in root.iterfind(".//material[@name][color]")}
    for link in root.findall("link"):
        name = link.get("name", "")
        for visual in link.findall("visual"):
            if (geometry := visual.find("geometry/*")) is None:
                continue
            uri = geometry.get("filename", "")
            if geometry.tag == "mesh" and not (
                path := _collect(found := locate(uri, folder), files)
            ):
                lost[_why_lost(found)].append(uri.rpartition("/")[2])
                visuals.incomplete.add(name)
                continue
            for kept in _rewritten(visual, geometry, colours):
                visuals.by_link[name].append(kept)
                if (mesh := kept.find("geometry/mesh")) is not None and path:
                    meshes[mesh] = path
    if files:
        # A mesh finds its textures by a relative path, so the files keep their places.
        top = os.path.commonpath([path.parent for path in files])
        places = {path: f"{copies}/{path.relative_to(top).as_posix()}" for path in files}
        visuals.files = {places[path]: content for path, content in files.items()}
        for mesh, path in meshes.items():
            mesh.set("filename", places[path])
    for reason, names in lost.items():
        notes.append(
            f"Shapes are drawn in place of the meshes that are {reason}: {listing(names)}."
        )
    return visuals


def _why_lost(path: Path | None) -> str:
    if path is None:
        return "not found"
    try:
        require_fetched(path, "mesh")
    except NotFetched:
        return POINTERS
    return "of an unknown format, unreadable or too large"


def _rewritten(
    visual: Element, geometry: Element, colours: dict[str | None, Element | None]
) -> list[Element]:
    """With its colour in itself, and in shapes that every viewer knows."""
    parts, place = Element("link"), urdf.origin(visual)
    if geometry.tag == "capsule":
        for shape in capsule(geometry, ""):
            add_shape(parts, "visual", replace(shape, pose=place @ shape.pose))
    elif geometry.tag in ("box", "cylinder", "sphere", "mesh"):
        add_origin(part := SubElement(parts, "visual"), place)
        SubElement(SubElement(part, "geometry"), geometry.tag, geometry.attrib)
    if (material := visual.find("material")) is not None:
        colour = material.find("color")
        colour = colours.get(material.get("name")) if colour is None else colour
        if colour is not None and len(rgba := colour.get("rgba", "").split()) == 4:
            for part in parts:
                named = SubElement(part, "material", name="_".join(["rgba", *rgba]))
                SubElement(named, "color", rgba=" ".join(rgba))
    return list(parts)


def _collect(
    path: Path | None, files: dict[Path, bytes], suffixes: tuple[str, ...] = _MESHES
) -> Path | None:
    """Add a file to `files`, with the materials and textures that it names. Gives its key."""
    if path is None or path.suffix.lower() not in suffixes:
        return None
    if (path := Path(os.path.abspath(path))) not in files:
        room = MAX_TOTAL_BYTES - sum(map(len, files.values()))
        try:
            files[path] = read_bytes(path, "mesh", min(MAX_BYTES, room))
        except Refusal:
            return None
        if pattern := _NAMED.get(path.suffix.lower()):
            for named in set(pattern.findall(files[path])):
                if b"\0" not in named and not os.path.isabs(named):
                    _collect(path.parent / os.fsdecode(named), files, _COMPANIONS)
    return path
