"""An MJCF scene's colliding geoms as obstacles. A robot in it is left out."""

from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np

from sim2real.errors import Refusal
from sim2real.robot import rotations
from sim2real.robot.description import Shape
from sim2real.robot.drafting.collisions import capsule_shapes
from sim2real.robot.drafting.mjcf_model import without_log_file
from sim2real.robot.state import Array, level
from sim2real.robot.visuals import Mesh
from sim2real.sim.worlds.meshes import primitives

_Geom = mujoco.mjtGeom
COLUMNS = 20  # along each side of a height field


def read_mjcf(path: Path) -> list[Shape]:
    try:
        with without_log_file():
            spec = mujoco.MjSpec.from_file(str(path))
            model = spec.compile()
    except ValueError as error:
        problem = " ".join(str(error).split())[:400]
        raise Refusal(f"MuJoCo cannot load {path}: {problem}. Correct it there.") from error
    mujoco.mj_kinematics(model, data := mujoco.MjData(model))
    driven = model.actuator_trnid[model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT.value, 0]
    robots = model.body_rootid[model.jnt_bodyid[driven]]
    solid = (model.geom_contype | model.geom_conaffinity) > 0
    shapes = []
    for geom in np.flatnonzero(solid & ~np.isin(model.body_rootid[model.geom_bodyid], robots)):
        place = np.eye(4)
        place[:3, :3], place[:3, 3] = data.geom_xmat[geom].reshape(3, 3), data.geom_xpos[geom]
        shapes += [replace(s, pose=place @ s.pose) for s in _shapes(model, int(geom), path)]
    return shapes


def _shapes(model: mujoco.MjModel, geom: int, path: Path) -> list[Shape]:
    kind, size = _Geom(model.geom_type[geom]), model.geom_size[geom].tolist()
    if kind == _Geom.mjGEOM_PLANE:
        return []
    if kind == _Geom.mjGEOM_CAPSULE:
        return capsule_shapes(size[0], 2 * size[1], "world")
    if kind == _Geom.mjGEOM_MESH:
        mesh = model.mesh(model.geom_dataid[geom])
        vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]].astype(np.float64)
        return primitives(Mesh(vertices, model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]]))
    if kind == _Geom.mjGEOM_HFIELD:
        field = model.hfield(model.geom_dataid[geom])
        return _columns(field.data, *field.size.tolist())
    if kind == _Geom.mjGEOM_SPHERE:
        return [Shape("sphere", (size[0],), np.eye(4), "world")]
    if kind == _Geom.mjGEOM_CYLINDER:
        return [Shape("cylinder", (size[0], 2 * size[1]), np.eye(4), "world")]
    if kind in (_Geom.mjGEOM_BOX, _Geom.mjGEOM_ELLIPSOID):
        return [Shape("box", tuple(2 * half for half in size), np.eye(4), "world")]
    name = kind.name.removeprefix("mjGEOM_").lower()
    raise Refusal(f"{path} has a geom of type {name}. Take it out, or make it a mesh.")


def _columns(shares: Array, half_x: float, half_y: float, top: float, base: float) -> list[Shape]:
    """A height field, whose rows run along x, as boxes of each patch's mean height."""
    rows, columns = (min(count, COLUMNS) for count in shares.shape)
    long, wide, shapes = 2 * half_x / columns, 2 * half_y / rows, []
    for j, band in enumerate(np.array_split(shares, rows)):
        for i, patch in enumerate(np.array_split(band, columns, axis=1)):
            high = top * float(patch.mean())
            middle = (i + 0.5) * long - half_x, (j + 0.5) * wide - half_y, (high - base) / 2
            pose = rotations.pose(middle, level())
            shapes.append(Shape("box", (long, wide, high + base), pose, "world"))
    return shapes
