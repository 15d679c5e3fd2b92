"""An object from an STL, OBJ or COLLADA file, small enough for a contract to keep."""

from pathlib import Path
from typing import Any

import numpy as np

from sim2real import schema
from sim2real.robot.drafting.meshes import UnusableMesh, read_parts
from sim2real.robot.thing import MOST_FACES
from sim2real.robot.visuals import Mesh, merged

SMALLEST, LARGEST = 0.005, 0.5  # m, of its longest side


def with_mesh_read(keys: Any) -> Any:
    """The keys of an object, with a file's name under `mesh` replaced by its triangles.

    `size` scales it to that longest side.
    """
    if not (isinstance(keys, dict) and isinstance(name := keys.get("mesh"), str)):
        return keys
    keys = dict(keys)
    try:
        parts = [part for part in read_parts(Path(name).expanduser()) if hasattr(part, "faces")]
    except UnusableMesh as error:
        cause = error if Path(name).expanduser().exists() else "not found"
        raise ValueError(f"the mesh {name} is {cause}. Name an STL, OBJ or COLLADA file") from None
    meshes = merged([Mesh(part.vertices, part.faces) for part in parts])
    if not meshes or np.linalg.matrix_rank(meshes[0].vertices - meshes[0].vertices[0]) < 3:
        raise ValueError(f"the mesh {name} is flat or has no faces. Export it as a solid")
    low, high = meshes[0].vertices.min(axis=0), meshes[0].vertices.max(axis=0)
    longest = float((high - low).max())
    size = schema.number(keys.pop("size", longest))
    if not SMALLEST <= size <= LARGEST:
        raise ValueError(
            f"the mesh {name} would be {size:.4g} m long. If that is in mm, set size: "
            f"{size / 1000:.4g}, which is its longest side in m"
        )
    whole = Mesh((meshes[0].vertices - (low + high) / 2) * size / longest, meshes[0].faces)
    cell = size / 200
    while len((mesh := whole.coarse(cell)).faces) > MOST_FACES:
        cell *= 1.3
    used, faces = np.unique(mesh.faces, return_inverse=True)
    vertices = mesh.vertices[used] - (mesh.vertices[used].min(0) + mesh.vertices[used].max(0)) / 2
    triangles = {"vertices": vertices.round(5).tolist(), "faces": faces.reshape(-1, 3).tolist()}
    return keys | {"mesh": triangles}
