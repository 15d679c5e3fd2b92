"""What a robot looks like: its URDF's <visual>s, for RViz, the live view and videos."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, tostring

import numpy as np
import numpy.typing as npt

from sim2real import resources
from sim2real.errors import Refusal
from sim2real.files import read_text
from sim2real.robot import urdf
from sim2real.robot.contact.part import TOOL_LENGTH, Part
from sim2real.robot.description import Shape
from sim2real.robot.drafting.meshes import UnusableMesh, read_parts
from sim2real.robot.drafting.packages import locate
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array

Colour = tuple[int, int, int]
GREY: Colour = (184, 191, 204)
TOOL, PART = (230, 120, 30), (70, 110, 180)
DETAIL = 0.006  # of the largest body's reach


@dataclass(frozen=True)
class Mesh:
    vertices: Array  # (n, 3) m
    faces: npt.NDArray[np.intp]  # (m, 3)
    colour: Colour = GREY

    def placed(self, pose: Array) -> "Mesh":
        """Moved, and perhaps scaled or mirrored, by a (4, 4) matrix."""
        faces = self.faces[:, ::-1] if np.linalg.det(pose) < 0 else self.faces
        return Mesh(self.vertices @ pose[:3, :3].T + pose[:3, 3], faces, self.colour)

    def coarse(self, cell: float) -> "Mesh":
        """With the vertices in each cube of this size as one. CAD's meshes are needlessly fine."""
        cells = np.round(self.vertices / cell).astype(np.int64) @ (1, 1 << 20, 1 << 40)
        _, first, merging = np.unique(cells, return_index=True, return_inverse=True)
        faces = merging[self.faces]
        whole = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
        return Mesh(self.vertices[first], faces[whole], self.colour)

    @staticmethod
    def of(shape: Shape, colour: Colour = GREY) -> "Mesh":
        if shape.mesh:
            return Mesh(*shape.mesh, colour).placed(shape.pose)
        from trimesh import creation

        if shape.kind == "box":
            made = creation.box(shape.size)
        elif shape.kind == "cylinder":
            made = creation.cylinder(shape.size[0], shape.size[1])
        else:
            made = creation.icosphere(2, shape.size[0])
        return Mesh(made.vertices, made.faces, colour).placed(shape.pose)


def merged(meshes: list[Mesh]) -> list[Mesh]:
    """One for each colour."""
    whole = []
    for colour in dict.fromkeys(mesh.colour for mesh in meshes):
        own = [mesh for mesh in meshes if mesh.colour == colour]
        starts = np.cumsum([0, *(len(mesh.vertices) for mesh in own)])
        faces = np.concatenate([mesh.faces + n for mesh, n in zip(own, starts, strict=False)])
        whole.append(Mesh(np.concatenate([mesh.vertices for mesh in own]), faces, colour))
    return whole


def tool_and_part(part: Part, mouth: Array) -> tuple[Mesh, Mesh]:
    """The tool in the hand's frame, and what has the hole in the base's, from the table up."""
    tool, block = np.eye(4), np.eye(4)
    tool[2, 3], block[:3, 3] = -TOOL_LENGTH / 2, mouth * (1, 1, 0.5)
    return (
        Mesh.of(Shape("cylinder", (part.diameter / 2, TOOL_LENGTH), tool, ""), TOOL),
        Mesh.of(Shape("cylinder", (part.face / 2, max(mouth[2], 1e-3)), block, ""), PART),
    )


def viewable_urdf(profile: Profile) -> str:
    """With the visuals that the profile borrows, and `file://` for each mesh that is found here."""
    return tostring(_dressed(profile), encoding="unicode")


def meshes_of(profile: Profile) -> list[list[Mesh]]:
    """For each body, in its own frame. One whose mesh is not here has its collision shapes."""
    root, description = _dressed(profile), profile.description
    named = {material.get("name"): material for material in root.findall("material")}
    found: list[list[Mesh]] = [[] for _ in description.bodies]
    read, lacking = functools.cache(read_parts), set()
    for link in root.findall("link"):
        frame = description.frames[link.get("name", "")]
        try:
            for visual in link.findall("visual"):
                found[frame.body] += (m.placed(frame.pose) for m in _meshes(visual, named, read))
        except (UnusableMesh, ValueError):
            lacking.add(frame.body)
    for index, body in enumerate(description.bodies):
        if index in lacking or not found[index]:
            found[index] = [Mesh.of(shape) for shape in body.shapes]
    size = max((np.abs(mesh.vertices).max() for own in found for mesh in own), default=1.0)
    return [[mesh.coarse(DETAIL * size) for mesh in merged(own)] for own in found]


def _dressed(profile: Profile) -> Element:
    root = _located(urdf.parse_xml(profile.urdf_text), profile.urdf_folder)
    if name := profile.keys.visuals:
        with contextlib.suppress(Refusal):  # It is not installed, and the robot's own will do.
            beside = (profile.path or Path()).parent / name
            _borrow(root, resources.in_package(name) if name.startswith("package://") else beside)
    return root


def _borrow(root: Element, path: Path) -> None:
    with urdf.blaming(str(path)):
        other = urdf.parse_xml(read_text(path, "URDF", urdf.MAX_BYTES))
    theirs = {link.get("name"): link for link in _located(other, path.parent).findall("link")}
    for link in root.findall("link"):
        if (twin := theirs.get(link.get("name"))) is not None:
            link[:] = [*(part for part in link if part.tag != "visual"), *twin.findall("visual")]
    own = {material.get("name") for material in root.findall("material")}
    root[:0] = [each for each in other.findall("material") if each.get("name") not in own]


def _located(root: Element, folder: Path | None) -> Element:
    for mesh in root.iter("mesh"):
        if path := locate(mesh.get("filename", ""), folder or resources.share()):
            mesh.set("filename", f"file://{path.absolute()}")
    return root


def _meshes(visual: Element, named: dict[str | None, Element], read: Any) -> Iterator[Mesh]:
    colour = GREY
    if (material := visual.find("material")) is not None:
        given = material if len(material) else named.get(material.get("name"), material)
        red, green, blue, _ = urdf.numbers(given.find("color"), "rgba", *np.divide(GREY, 255), 1)
        colour = _colour(255 * np.array([red, green, blue]))
    yield from (Mesh.of(shape, colour) for shape in urdf.shapes_in(visual, np.eye(4), ""))
    for mesh in visual.findall("geometry/mesh"):
        if not (name := mesh.get("filename", "")).startswith("file://"):
            raise UnusableMesh("not found")
        pose = urdf.origin(visual) @ np.diag([*urdf.numbers(mesh, "scale", 1, 1, 1), 1])
        for part in read(Path(name.removeprefix("file://")), coloured=True):
            if len(getattr(part, "faces", ())):
                own = getattr(getattr(part.visual, "material", None), "baseColorFactor", None)
                yield Mesh(
                    part.vertices, part.faces, colour if own is None else _colour(own)
                ).placed(pose)


def _colour(values: Array) -> Colour:
    red, green, blue = np.clip(values[:3], 0, 255).astype(int).tolist()
    return red, green, blue
