"""A mesh as primitives: one that fits it, or else small boxes over its surface."""

from pathlib import Path

import numpy as np

from sim2real.errors import Refusal
from sim2real.robot import rotations
from sim2real.robot.description import Shape
from sim2real.robot.drafting.fitting import fit_primitive
from sim2real.robot.drafting.meshes import UnusableMesh, read_parts
from sim2real.robot.state import Array, level
from sim2real.robot.visuals import Mesh, merged

FULL = 0.85  # of a primitive, which a mesh must fill for that to stand for it
FINEST, CELLS = 0.04, 120  # m, of a box; and the most along the mesh's longest side


def read_mesh(path: Path | None, name: str, scale: Array) -> list[Shape]:
    """In the mesh's own frame. An obstacle that is left out would be walked through."""
    try:
        if path is None:
            raise UnusableMesh("not found")
        parts = [Mesh(p.vertices * scale, p.faces) for p in read_parts(path) if hasattr(p, "faces")]
        if not parts:
            raise UnusableMesh("without faces")
    except UnusableMesh as error:
        raise Refusal(f"The world's mesh {name} is {error}. Mend it, or take it out.") from None
    return primitives(merged(parts)[0])


def primitives(mesh: Mesh) -> list[Shape]:
    """A room or a table is mostly air, which one shape around it would fill."""
    import trimesh

    whole, solid = fit_primitive(mesh.vertices, "world"), trimesh.Trimesh(mesh.vertices, mesh.faces)
    if FULL * whole.volume < abs(solid.volume) < 1.01 * whole.volume and solid.is_watertight:
        return [whole]
    low, cell = solid.bounds[0], max(FINEST, float(solid.extents.max()) / CELLS)
    counts = np.maximum(np.ceil(solid.extents / cell - 1e-6), 1).astype(int)
    sizes = np.maximum(solid.extents / counts, 0.005)
    points, _ = trimesh.remesh.subdivide_to_size(solid.vertices, solid.faces, 0.8 * cell, 12)
    taken = np.zeros(counts, bool)
    taken[tuple(((points - low) / sizes).astype(int).clip(0, counts - 1).T)] = True
    shapes = []
    for first in np.argwhere(taken):
        if not taken[tuple(first)]:
            continue
        end = first + 1
        for axis, step in enumerate(np.eye(3, dtype=int)):
            while end[axis] < counts[axis] and taken[tuple(map(slice, first, end + step))].all():
                end = end + step
        taken[tuple(map(slice, first, end))] = False
        pose = rotations.pose(low + sizes * (first + end) / 2, level())
        shapes.append(Shape("box", tuple((sizes * (end - first)).tolist()), pose, "world"))
    return shapes
