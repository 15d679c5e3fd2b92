"""The stage in PyBullet's TinyRenderer, which needs no OpenGL."""

from collections.abc import Iterator, Sequence

import numpy as np

from sim2real.robot.state import Array, Pixels
from sim2real.robot.visuals import Mesh
from sim2real.sim.pybullet_library import pybullet
from sim2real.sim.pybullet_renderer import draw
from sim2real.sim.stage import AMBIENT, DIFFUSE, FAR, FOV, NEAR, SUN, VIEW, Stage, facets

_MOST_CORNERS = 60_000  # of one shape, within what PyBullet takes in a call


class PyBulletStage(Stage):
    def __init__(self, parts: Sequence[Sequence[Mesh]], size: tuple[int, int], distance: float):
        self._at, self._size = {"physicsClientId": pybullet.connect(pybullet.DIRECT)}, size
        self._bodies = [[body for mesh in part for body in self._add(mesh)] for part in parts]
        self._view = pybullet.computeViewMatrix((-distance * VIEW).tolist(), (0, 0, 0), (0, 0, 1))
        self._projection = pybullet.computeProjectionMatrixFOV(
            FOV, size[0] / size[1], NEAR * distance, FAR * distance
        )

    def _add(self, mesh: Mesh) -> Iterator[int]:
        corners, normals = facets(mesh)
        for start in range(0, len(corners), _MOST_CORNERS):
            own = corners[start : start + _MOST_CORNERS]
            visual = pybullet.createVisualShape(
                pybullet.GEOM_MESH,
                vertices=own.tolist(),
                indices=list(range(len(own))),
                normals=normals[start : start + _MOST_CORNERS].tolist(),
                uvs=[(0, 0)] * len(own),
                rgbaColor=(*np.divide(mesh.colour, 255), 1),
                **self._at,
            )
            yield pybullet.createMultiBody(0, -1, visual, **self._at)

    def picture(self, positions: Array, orientations: Array) -> Pixels:
        for bodies, *place in zip(self._bodies, positions, orientations, strict=True):
            for body in bodies:
                pybullet.resetBasePositionAndOrientation(body, *place, **self._at)
        lens, light = (self._view, self._projection), (SUN, AMBIENT, DIFFUSE)
        return draw(self._size, lens, light, pybullet.ER_NO_SEGMENTATION_MASK, self._at)[0]

    def close(self) -> None:
        pybullet.disconnect(**self._at)
