"""The stage in MuJoCo's OpenGL renderer, which casts shadows."""

import math
from collections.abc import Sequence

import mujoco
import numpy as np

from sim2real.robot.state import Array, Pixels
from sim2real.robot.visuals import Mesh
from sim2real.sim.headless_gl import headless_context, read_pixels
from sim2real.sim.stage import AMBIENT, DIFFUSE, FAR, FOV, NEAR, SUN, VIEW, Stage, facets

_SMOOTH_UP_TO = 640  # pixels wide. Smoothing the edges of more would double a frame's cost.


class MuJoCoStage(Stage):
    def __init__(self, parts: Sequence[Sequence[Mesh]], size: tuple[int, int], distance: float):
        self._gl, self._size = headless_context(), size
        spec = mujoco.MjSpec()
        for part in parts:
            body = spec.worldbody.add_body(mocap=True)
            for mesh in part:
                _add(spec, body, mesh)
        spec.worldbody.add_light(
            type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
            pos=2 * distance * SUN,
            dir=-SUN,
            diffuse=[DIFFUSE] * 3,
            specular=[0] * 3,
        )
        self._model = model = spec.compile()
        self._sheets = set(np.flatnonzero(model.geom_size.min(axis=1) < 1e-6).tolist())
        self._data, look = mujoco.MjData(model), model.vis
        model.stat.extent, look.map.znear, look.map.zfar = distance, NEAR, FAR
        look.global_.offwidth, look.global_.offheight = size
        look.global_.fovy = FOV
        # The sun's own ambient light would not reach into its shadows.
        look.headlight.ambient[:] = AMBIENT
        look.headlight.diffuse[:] = look.headlight.specular[:] = 0
        look.map.shadowclip, look.quality.shadowsize = 0.5, 1024
        look.quality.offsamples = 4 if size[0] <= _SMOOTH_UP_TO else 0
        self._scene, self._view = mujoco.MjvScene(model, model.ngeom + 8), mujoco.MjvCamera()
        self._view.distance = distance
        self._view.azimuth = math.degrees(math.atan2(VIEW[1], VIEW[0]))
        self._view.elevation = math.degrees(math.asin(VIEW[2]))
        with self._gl.as_current():
            self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)

    def picture(self, positions: Array, orientations: Array) -> Pixels:
        model, data, everything = self._model, self._data, mujoco.mjtCatBit.mjCAT_ALL
        data.mocap_pos[:], data.mocap_quat[:] = positions, np.roll(orientations, 1, axis=1)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_camlight(model, data)
        options = mujoco.MjvOption()
        mujoco.mjv_updateScene(model, data, options, None, self._view, everything, self._scene)
        for geom in self._scene.geoms[: self._scene.ngeom]:
            if geom.objid in self._sheets:  # Each would speckle itself with its own shadow.
                geom.category = mujoco.mjtCatBit.mjCAT_DECOR
        return read_pixels(self._scene, self._context, *self._size)

    def close(self) -> None:
        with self._gl.as_current():
            self._context.free()


def _add(spec: mujoco.MjSpec, body: mujoco.MjsBody, mesh: Mesh) -> None:
    corners, normals = facets(mesh)
    if len(corners) < 4:  # MuJoCo refuses a speck.
        return
    name = str(len(spec.meshes))
    spec.add_mesh(
        name=name,
        uservert=corners.ravel(),
        usernormal=normals.ravel(),
        userface=np.arange(len(corners)),
        inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,  # It may enclose nothing.
    )
    colour, kind = np.append(np.divide(mesh.colour, 255), 1), mujoco.mjtGeom.mjGEOM_MESH
    body.add_geom(type=kind, meshname=name, rgba=colour, contype=0, conaffinity=0)
