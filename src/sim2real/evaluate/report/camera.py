"""Pictures of a robot and its ground, by casting rays with numpy: no OpenGL, screen or engine.

A Go2 at 960 × 540 takes 0.10 s, and 0.33 s in PyBullet's renderer. MuJoCo's needs EGL or OSMesa.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image, ImageDraw

from sim2real.robot import rotations
from sim2real.robot.description import Shape
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.sim import terrain as tiles
from sim2real.sim.terrain import FLAT, Terrain

GROUND, LINES, SHADOW = (243, 245, 248), (205, 212, 221), 0.8
BASE, LEG, FOOT = (245, 140, 50), (120, 134, 156), (48, 52, 62)
TILE = 0.5  # m between the ground's lines
_SUN = np.array([0.3, -0.35, 1.0]) / np.linalg.norm([0.3, -0.35, 1.0])
_LAMP = np.array([0.25, -0.55, 0.8])  # Shading from lower down than the sun brings out the sides.
_VIEW = np.array([-0.42, 0.84, -0.34]) / np.linalg.norm([-0.42, 0.84, -0.34])
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
_WALL = 0.78  # the most light that an upright face of the terrain has
_SIGHT = 1.4  # camera distances from the robot, at which the ground has faded away
_FOCAL = 2.0  # in picture heights

Prop = tuple[Shape, Array, tuple[int, int, int]]
"""A shape with its (4, 4) place in the world, and its colour."""


class Camera:
    """Follows the robot from its front right at the start, and never turns."""

    def __init__(
        self,
        profile: Profile,
        width: int,
        height: int,
        terrain: Terrain = FLAT,
        close_up: bool = False,
    ):
        self._terrain = terrain
        self._profile, self._size = profile, np.array([width, height])
        self._aim = 0.5 * profile.base_height(profile.keys.poses.stand)
        standing = np.concatenate([[0, 0, 0, 0, 0, 0, 1], profile.keys.poses.stand])
        reach = max(np.linalg.norm(at[:3, 3]) for _, at, _ in self._shapes(standing))
        self._distance, self._tile = 4.6 * float(reach), TILE
        if close_up:  # For a robot that reaches up and forwards from its base.
            self._aim, self._distance, self._tile = 0.47 * reach, 3.1 * reach, TILE / 5
        right = np.cross(_VIEW, (0, 0, 1))
        right /= np.linalg.norm(right)
        self._axes = np.array([right, np.cross(_VIEW, right), _VIEW])
        across, down = np.meshgrid(*(np.arange(n) - (n - 1) / 2 for n in self._size))
        self._rays = np.stack([across, down, np.full_like(down, _FOCAL * height)], -1) @ self._axes
        self._rays /= np.linalg.norm(self._rays, axis=-1, keepdims=True)
        self._eye = np.array([0, 0, self._aim]) - self._distance * _VIEW
        self._floor_depth = self._eye[2] / np.maximum(-self._rays[..., 2], 1e-3)
        self._floor = self._eye + self._floor_depth[..., None] * self._rays
        self._fade = self._fading(self._floor)

    def picture(self, pose: Array, centre: Array, props: Sequence[Prop] = ()) -> np.ndarray:
        """(height, width, 3) bytes, aimed over (2,) `centre`. A pose is base (7), then joints."""
        image = np.full(self._rays.shape, GROUND, np.float32)
        nearest, floor, fade = self._floor_depth.copy(), self._floor, self._fade
        level, levels, spacing = 0.0, np.zeros(1), self._tile
        if self._terrain.size:
            around = np.linspace(-0.5, 0.5, 51)
            heights = self._terrain.height(centre[0] + around[:, None], centre[1] + around)
            level, spacing = float(heights.mean()), tiles.TILE
            levels = np.array([heights.min(), heights.max()]) - level
            nearest, light = self._relief(np.append(centre, level))
            floor = self._eye + nearest[..., None] * self._rays
            fade = self._fading(floor)
        pose = np.concatenate([pose[:2] - centre, [pose[2] - level], pose[3:]])
        off_line = np.abs((floor[..., :2] + centre) / spacing % 1 - 0.5) * spacing
        on_line = (off_line[..., 0] < self._tile / 100) | (off_line[..., 1] < self._tile / 100)
        if self._terrain.size:
            on_line &= light > _WALL
            # Lower ground is darker, so that steps show where their risers are hidden.
            light *= np.clip(0.92 + 0.5 * floor[..., 2], 0.75, 1.04)
            image *= (1 + np.minimum(3 * fade, 1) * (light - 1))[..., None]
        image[on_line] += fade[on_line, None] * np.subtract(LINES, GROUND)
        shapes, shift = list(self._shapes(pose)), np.zeros((4, 4))
        shift[:3, 3] = *centre, level
        shapes += [(shape, at - shift, colour) for shape, at, colour in props]

        shaded = np.zeros(on_line.shape, bool)
        for shape, at, _ in shapes:
            corners = _corners(shape, at)
            cast = corners - (corners[:, 2:] - levels[:, None, None]) / _SUN[2] * _SUN
            window = self._window(cast.reshape(-1, 3))
            depth, _ = _hit(shape, (floor[window] - at[:3, 3]) @ at[:3, :3], _SUN @ at[:3, :3])
            shaded[window] |= np.isfinite(depth)
        image[shaded] *= SHADOW

        for shape, at, colour in shapes:
            window, turn = self._window(_corners(shape, at)), at[:3, :3]
            depth, normal = _hit(shape, (self._eye - at[:3, 3]) @ turn, self._rays[window] @ turn)
            seen = depth < nearest[window]
            nearest[window][seen] = depth[seen]
            light = 0.72 + 0.42 * normal[seen] @ (_LAMP @ turn)
            image[window][seen] = light[:, None] * colour
        return np.minimum(image, 255).astype(np.uint8)

    def _fading(self, floor: Array) -> Array:
        return np.clip(_SIGHT - np.linalg.norm(floor, axis=-1) / self._distance, 0, 1)

    def _relief(self, origin: Array) -> tuple[Array, Array]:
        """Each pixel's depth to the terrain and its brightness, with the world's `origin` at 0.

        Faces are painted from far to near as numbers, and each ray then meets its own face's plane.
        """
        reach = np.ceil(_SIGHT * self._distance / tiles.TILE)
        steps = np.array(list(itertools.product(np.arange(-reach, reach + 1), repeat=2)))
        middles = (tiles.tile(origin[:2]) + steps) * tiles.TILE
        middles = middles[np.argsort(-np.linalg.norm(middles - (origin + self._eye)[:2], axis=1))]
        edges = middles[:, None] + _SQUARE * tiles.TILE * 0.4999
        top = np.dstack([edges, self._terrain.height(edges[..., 0], edges[..., 1])])
        foot = top * (1, 1, 0) - (0, 0, 1e-6)
        walls = np.stack([top, foot, np.roll(foot, -1, axis=1), np.roll(top, -1, axis=1)], axis=2)
        faces = np.concatenate([walls, top[:, None]], axis=1).reshape(-1, 4, 3) - origin
        normals = np.cross(faces[:, 1] - faces[:, 0], faces[:, 2] - faces[:, 1])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        offsets = ((faces[:, 0] - self._eye) * normals).sum(axis=1)
        shown = (offsets < 0) & ((faces - self._eye) @ _VIEW > 0.05).all(axis=1)

        numbers = Image.new("I", tuple(self._size.tolist()))
        draw = ImageDraw.Draw(numbers)
        for number, face in enumerate(self._pixels(faces[shown]) + self._size / 2, 1):
            draw.polygon(face.ravel().tolist(), number)
        normals = np.concatenate([[(0, 0, 1)], normals[shown]])
        offsets = np.append(-origin[2] - self._eye[2], offsets[shown])
        across = np.abs(normals[:, 0])
        light = np.where(normals[:, 2] > 0.1, 1 - 0.3 * across, _WALL - 0.1 * across)
        face = np.asarray(numbers)
        facing = np.minimum(np.einsum("...k,...k", self._rays, normals[face]), -1e-3)
        return offsets[face] / facing, light[face]

    def _pixels(self, points: Array) -> Array:
        """(..., 2) across and down from the picture's middle."""
        seen = (points - self._eye) @ self._axes.T
        return np.asarray(seen[..., :2] / np.maximum(seen[..., 2:], 1e-3) * _FOCAL * self._size[1])

    def _shapes(self, pose: Array) -> Iterator[Prop]:
        profile = self._profile
        places: list[Array] = []
        for body in profile.description.bodies:
            place = np.eye(4)
            if body.joint is None:
                place[:3, :3], place[:3, 3] = rotations.matrix(pose[3:7]), pose[:3]
            else:
                motion = body.joint.motion(pose[7 + profile.joints.index(body.joint.name)])
                place = places[body.parent] @ body.joint.pose @ motion
            places.append(place)
            for shape in body.shapes:
                dark = shape.kind == "sphere" or shape.link in profile.feet
                colour = FOOT if dark else LEG if body.joint else BASE
                yield shape, place @ shape.pose, colour

    def _window(self, points: Array) -> tuple[slice, slice]:
        """The rows and columns that can show anything within these (n, 3) points."""
        pixels = self._pixels(points)
        ends = np.array([pixels.min(axis=0) - 1, pixels.max(axis=0) + 2]) + self._size / 2
        (left, top), (right, bottom) = np.clip(ends, 0, self._size).astype(int)
        return slice(top, bottom), slice(left, right)


def _halves(shape: Shape) -> Array:
    if shape.kind == "box":
        return np.array(shape.size) / 2
    radius = shape.size[0]
    return np.array([radius, radius, shape.size[1] / 2 if shape.kind == "cylinder" else radius])


def _corners(shape: Shape, at: Array) -> Array:
    return (_CORNERS * _halves(shape)) @ at[:3, :3].T + at[:3, 3]


def _hit(shape: Shape, origin: Array, direction: Array) -> tuple[Array, Array]:
    """How far (..., 3) lines in a shape's frame run to it, or infinity, and its normal there.

    Each shape is where a round part and some slabs overlap: a line is inside it from its last
    entry into one of them until its first exit.
    """
    origin, direction = np.broadcast_arrays(origin, direction)
    halves, curved = _halves(shape), {"box": 0, "cylinder": 2, "sphere": 3}[shape.kind]
    with np.errstate(divide="ignore", invalid="ignore"):
        middle, half = -origin / direction, halves / np.abs(direction)
        if curved:
            o, d = origin[..., :curved], direction[..., :curved]
            a, b, c = (d * d).sum(-1), (o * d).sum(-1), (o * o).sum(-1) - halves[0] ** 2
            middle[..., :curved] = (-b / a)[..., None]
            half[..., :curved] = (np.sqrt(b * b - a * c) / a)[..., None]
        entries = middle - half
        depth = entries.max(-1)
        # The normal points along the axes of whichever part was entered last.
        normal = (origin + depth[..., None] * direction) * (entries == depth[..., None])
        normal /= np.linalg.norm(normal, axis=-1, keepdims=True)
        return np.where(depth <= (middle + half).min(-1), depth, np.inf), normal
