"""PyBullet's TinyRenderer, which needs no OpenGL. A change of look builds its world anew."""

import struct
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from sim2real.robot.description import Shape
from sim2real.robot.state import Array, Pixels
from sim2real.robot.visuals import Mesh
from sim2real.sim.looks import Look
from sim2real.sim.pybullet_library import pybullet
from sim2real.sim.renderer import (
    FAR,
    NEAR,
    OBJECT,
    OBSTACLE,
    ROBOT,
    SCENERY,
    Panel,
    Renderer,
    panels,
)
from sim2real.sim.stage import facets
from sim2real.sim.textures import Colour, texture

_ROUND = 16  # facets around a ball or a cylinder


class PyBulletRenderer(Renderer):
    def _open(self) -> None:
        self._at = {"physicsClientId": pybullet.connect(pybullet.DIRECT)}
        self._connected = True

    def _show(self, look: Look, error: Array, fov_degrees: float) -> None:
        pybullet.resetSimulation(**self._at)
        self._light, self._error = look.light, error
        aspect = self.width / self.height
        self._projection = list(pybullet.computeProjectionMatrixFOV(fov_degrees, aspect, NEAR, FAR))
        # TinyRenderer samples each pixel at its lower left corner, not at its centre.
        self._projection[8:10] = 1 / self.width, 1 / self.height
        # What is near comes first, since a hidden pixel is then not shaded.
        bodies = self.profile.description.bodies
        self._shapes = [(k, shape) for k, body in enumerate(bodies) for shape in body.shapes]
        self._parts = [self._add(shape, look.arm) for _, shape in self._shapes]
        self._target = self._object and self._add(self._object, look.object)
        for thing in look.distractors:
            self._move([self._add(thing.shape, thing.colour)], [thing.shape.pose])
        for shape in self._obstacles:
            self._move([self._add(shape, OBSTACLE)], [shape.pose])
        for panel in panels(look):
            self._add_panel(panel)

    def _add(self, shape: Shape, colour: Colour) -> int:
        if shape.mesh:
            form = _faceted(shape)
        elif shape.kind == "box":
            form = {"shapeType": pybullet.GEOM_BOX, "halfExtents": (shape.extents / 2).tolist()}
        else:  # PyBullet's own have thousands of facets.
            form = _turned(shape)
        visual = pybullet.createVisualShape(**form, rgbaColor=(*colour, 1), **self._at)
        return int(pybullet.createMultiBody(0, -1, visual, **self._at))

    def _add_panel(self, panel: Panel) -> None:
        at, surface = self._at, panel.surface
        corners = np.array([(-0.5, -0.5, 0), (0.5, -0.5, 0), (0.5, 0.5, 0), (-0.5, 0.5, 0)])
        visual = pybullet.createVisualShape(
            pybullet.GEOM_MESH,
            vertices=(panel.size * corners).tolist(),
            indices=[0, 1, 2, 0, 2, 3],
            uvs=((corners[:, :2] + 0.5) * panel.size / surface.tile).tolist(),
            normals=[(0, 0, 1)] * 4,
            rgbaColor=(*surface.tint, 1),
            **at,
        )
        place = panel.centre.tolist(), panel.orientation.tolist()
        body = pybullet.createMultiBody(0, -1, visual, *place, **at)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "texture.tga"
            path.write_bytes(_targa(texture(surface.family, surface.number, surface.hue)))
            loaded = pybullet.loadTexture(str(path), **at)
        pybullet.changeVisualShape(body, -1, textureUniqueId=loaded, **at)

    def _move(self, bodies: list[int], poses: list[Array]) -> None:
        turns = Rotation.from_matrix(np.array(poses)[:, :3, :3]).as_quat() if bodies else ()
        for body, pose, turn in zip(bodies, poses, turns, strict=True):
            pybullet.resetBasePositionAndOrientation(body, pose[:3, 3], turn, **self._at)

    def _place(self, joint_positions: Array, position: Array, orientation: Array) -> None:
        profile, at = self.profile, self._at
        bodies = profile.description.poses(dict(zip(profile.joints, joint_positions, strict=True)))
        self._move(self._parts, [bodies[index] @ shape.pose for index, shape in self._shapes])
        if self._target is not None:
            pybullet.resetBasePositionAndOrientation(self._target, position, orientation, **at)
        assert profile.camera
        self._view = np.linalg.inv(profile.camera.pose(joint_positions) @ self._error)

    def _draw(self, flags: int) -> tuple[Pixels, Array]:
        light, lens = self._light, (self._view.T.ravel().tolist(), self._projection)
        lamp = light.direction, light.ambient, light.lamp
        return draw((self.width, self.height), lens, lamp, flags, self._at)

    def _pixels(self) -> Pixels:
        # TinyRenderer's own lightColor would leave the ambient light white.
        white, _ = self._draw(pybullet.ER_NO_SEGMENTATION_MASK)
        return (white * np.array(self._light.colour, np.float32) + 0.5).astype(np.uint8)

    def _labels(self) -> Pixels:
        bodies = self._draw(0)[1].reshape(self.height, self.width)
        labels = np.where(np.isin(bodies, self._parts), ROBOT, SCENERY)
        return np.where(bodies == self._target, OBJECT, labels).astype(np.uint8)

    def close(self) -> None:
        if self._connected:
            pybullet.disconnect(**self._at)
        self._connected = False


def draw(
    size: tuple[int, int],
    lens: tuple[Sequence[float], Sequence[float]],
    light: tuple[Array, float, float],
    flags: int,
    at: dict[str, int],
) -> tuple[Pixels, Array]:
    """(height, width, 3) colours, and the body at each pixel.

    `lens` holds the view and projection matrices, and `light` a direction, ambient and diffuse.
    """
    _, _, colours, _, bodies = pybullet.getCameraImage(
        *size,
        *lens,
        lightDirection=light[0].tolist(),
        lightColor=(1, 1, 1),
        lightAmbientCoeff=light[1],
        lightDiffuseCoeff=light[2],
        lightSpecularCoeff=0,
        shadow=0,
        flags=flags,
        renderer=pybullet.ER_TINY_RENDERER,
        **at,
    )
    return np.asarray(colours, np.uint8).reshape(*size[::-1], 4)[..., :3], np.asarray(bodies)


def _faceted(shape: Shape) -> dict[str, object]:
    corners, normals = facets(Mesh.of(shape))
    return {
        "shapeType": pybullet.GEOM_MESH,
        "vertices": corners.tolist(),
        "indices": list(range(len(corners))),
        "normals": normals.tolist(),
        "uvs": [(0, 0)] * len(corners),
    }


def _turned(shape: Shape) -> dict[str, object]:
    """A ball or a cylinder as a mesh: rings about z, from the bottom up."""
    if shape.kind == "sphere":
        rise = np.linspace(-np.pi / 2, np.pi / 2, _ROUND // 2 + 1)
        outline = facing = np.column_stack([np.cos(rise), np.sin(rise)])
    else:
        outline = np.array([(0, -1), (1, -1), (1, -1), (1, 1), (1, 1), (0, 1)])
        facing = np.array([(0, -1), (0, -1), (1, 0), (1, 0), (0, 1), (0, 1)])
    angles = np.linspace(0, 2 * np.pi, _ROUND + 1)
    ring = np.column_stack([np.cos(angles), np.sin(angles), np.ones_like(angles)])
    points, normals = (
        (rows[:, None, [0, 0, 1]] * ring).reshape(-1, 3) for rows in (outline, facing)
    )
    first = np.arange(len(points)).reshape(len(outline), -1)[:-1, :-1, None]
    above = _ROUND + 1
    return {
        "shapeType": pybullet.GEOM_MESH,
        "vertices": (points * shape.extents / 2).tolist(),
        "indices": (first + np.array([0, 1, above + 1, 0, above + 1, above])).ravel().tolist(),
        "normals": normals.tolist(),
        "uvs": [(0, 0)] * len(points),
    }


def _targa(pixels: Pixels) -> bytes:
    """An uncompressed TGA file, the simplest that PyBullet reads."""
    height, width, _ = pixels.shape
    return struct.pack("<2xB9xHHBB", 2, width, height, 24, 0x20) + pixels[..., ::-1].tobytes()
