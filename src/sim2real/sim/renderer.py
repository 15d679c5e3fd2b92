"""What an engine's renderer has to offer. It is apart from physics, so that a batch can share one.

The camera's flaws are modelled here, above the engines.
"""

import functools
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from sim2real.errors import Refusal
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, Pixels, level
from sim2real.robot.workplace import USUAL, Workplace
from sim2real.sim.engine import engine_part
from sim2real.sim.looks import Lens, Look, Surface, plain_look
from sim2real.sim.tabletop import object_shape
from sim2real.sim.worlds.world import EMPTY, World

RENDERERS = {"pybullet": "PyBulletRenderer", "mujoco": "MuJoCoRenderer"}
"""The class in the module `<name>_renderer`."""

SCENERY, ROBOT, OBJECT = 0, 1, 2
"""The values in `Renderer.labels`."""

OBSTACLE = (0.62, 0.6, 0.56)  # the colour of a world's shapes
NEAR, FAR = 0.005, 8.0  # m, between which the camera sees
ROOM_CENTRE, ROOM_SIZE = (0.2, 0.0, 1.25), 4.0  # m, of a cube

_OPENGL = np.diag([1.0, -1, -1, 1])  # Both engines' cameras look along −z, with y up.

Floats = npt.NDArray[np.float32]


@dataclass(frozen=True)
class Panel:
    """A textured square that faces along its z."""

    centre: Array  # (3,) m
    orientation: Array  # (4,)
    size: float  # m
    surface: Surface


class Renderer(ABC):
    """The view from a profile's camera. It begins with the plain look."""

    def __init__(
        self,
        profile: Profile,
        kind: str | None,
        width: int | None = None,
        height: int | None = None,
        workplace: Workplace = USUAL,
        camera: str = "",
        world: World = EMPTY,
    ):
        """`kind` is a layout's, or None for a bare table. `camera` is one of the workplace's.

        Another size than the camera's keeps its field of view from left to right.
        """
        self._camera = lens = workplace.camera(profile, camera)
        self.profile = profile.looking_through(lens)
        self.width, self.height = width or lens.width, height or lens.height
        self._object = object_shape(kind, workplace) if kind else None
        self._obstacles = world.shapes
        self._open()
        self.show(plain_look(workplace))

    def show(self, look: Look) -> None:
        """Draw in this look from now on."""
        lens = look.lens
        error = rotations.pose(lens.shift, rotations.from_rotation_vector(lens.turn)) @ _OPENGL
        half = math.tan(math.radians(self._camera.fov_degrees + lens.widening) / 2)
        upright = math.degrees(2 * math.atan(half * self.height / self.width))
        self._flaws = _Flaws(lens, look.seed, self.width, self.height, self._camera.width)
        self._show(look, error, upright)

    def render(
        self,
        joint_positions: Array,
        object_position: Array | None = None,
        object_orientation: Array | None = None,
    ) -> Pixels:
        """(height, width, 3), of the arm at its true joint positions."""
        self._place(joint_positions, *_pose(object_position, object_orientation))
        return self._flaws(self._pixels())

    def labels(
        self,
        joint_positions: Array,
        object_position: Array | None = None,
        object_orientation: Array | None = None,
    ) -> Pixels:
        """(height, width): which of SCENERY, ROBOT and OBJECT each pixel of that frame shows."""
        self._place(joint_positions, *_pose(object_position, object_orientation))
        return self._labels()

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _open(self) -> None: ...

    @abstractmethod
    def _show(self, look: Look, error: Array, fov_degrees: float) -> None:
        """`error` is the engine's camera in the profile's, (4, 4). The angle is top to bottom."""

    @abstractmethod
    def _place(self, joint_positions: Array, position: Array, orientation: Array) -> None: ...

    @abstractmethod
    def _pixels(self) -> Pixels: ...

    @abstractmethod
    def _labels(self) -> Pixels: ...


def find_renderer(engine: str) -> type[Renderer]:
    """The renderer of the engine of that name."""
    if engine not in RENDERERS:
        raise Refusal(f"The engine '{engine}' has no camera here. Use {' or '.join(RENDERERS)}.")
    renderer: type[Renderer] = engine_part(engine, "renderer", RENDERERS[engine])
    return renderer


def panels(look: Look) -> list[Panel]:
    """The table's top, then the six sides of the room."""
    turn = rotations.from_rotation_vector(np.array([0, 0, look.table.yaw]))
    sides = (Panel(*side, ROOM_SIZE, look.background) for side in _room())
    return [Panel(np.array([*look.table_centre, 0]), turn, look.table_size, look.table), *sides]


@functools.cache
def _room() -> list[tuple[Array, Array]]:
    turns = [rotations.from_rpy(math.pi / 2, 0, k * math.pi / 2) for k in range(4)]
    turns += [level(), rotations.from_rpy(math.pi, 0, 0)]
    return [(ROOM_CENTRE - rotations.matrix(turn)[:, 2] * ROOM_SIZE / 2, turn) for turn in turns]


def _pose(position: Array | None, orientation: Array | None) -> tuple[Array, Array]:
    hidden = np.array([0, 0, -2 * FAR])
    return hidden if position is None else position, level() if orientation is None else orientation


class _Flaws:
    """Vignette, blur and noise."""

    def __init__(self, lens: Lens, seed: int, width: int, height: int, camera_width: int):
        self._lens, self._random = lens, np.random.default_rng(seed)
        self._flawless = not (lens.blur or lens.noise or lens.vignette)
        blur = max(lens.blur * width / camera_width, 0.1)
        self._down, self._across = _blurring(height, blur), _blurring(width, blur).T
        self._gain = 1 - np.float32(lens.vignette) * _towards_corners(width, height)

    def __call__(self, pixels: Pixels) -> Pixels:
        if self._flawless:
            return pixels
        planes = np.ascontiguousarray(pixels.transpose(2, 0, 1), dtype=np.float32)
        planes = self._down @ planes @ self._across * self._gain
        if self._lens.noise:
            grain = _grain(planes.size)[self._random.integers(3 * planes.size) :][: planes.size]
            planes += np.float32(255 * self._lens.noise) * grain.reshape(planes.shape)
        return np.stack(tuple((planes + 0.5).clip(0, 255).astype(np.uint8)), axis=-1)


def _blurring(count: int, sigma: float) -> Floats:
    """(count, count) weights of a Gaussian."""
    steps = np.arange(count)
    bell = np.exp(-0.5 * (steps / sigma) ** 2) * (steps < 4 * sigma)  # Tiny numbers are slow.
    weights = bell.astype(np.float32).take(np.abs(steps[:, None] - steps))
    return weights / weights.sum(axis=1, keepdims=True)


@functools.cache
def _towards_corners(width: int, height: int) -> Floats:
    """(height, width) squared distances from the centre, with 1 in the corners."""
    y, x = np.linspace(-height, height, height)[:, None], np.linspace(-width, width, width)
    return ((x * x + y * y) / (width**2 + height**2)).astype(np.float32)


@functools.cache
def _grain(count: int) -> Floats:
    """Unit noise to cut a frame's from, since drawing it anew would cost more than the frame."""
    return np.random.default_rng(0).standard_normal(4 * count, dtype=np.float32)
