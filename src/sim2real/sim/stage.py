"""Pictures of meshes for people to look at, by an engine's renderer, with no screen or GPU.

What a robot's own camera sees is `renderer.py`'s to draw.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from sim2real.errors import Refusal
from sim2real.robot.state import Array, Pixels
from sim2real.robot.visuals import Mesh
from sim2real.sim.engine import engine_part

STAGES = {"mujoco": "MuJoCoStage", "pybullet": "PyBulletStage"}
"""The class in the module `<name>_stage`. The first is faster, and needs Mesa's OpenGL."""

VIEW = np.array([-0.42, 0.84, -0.36]) / np.linalg.norm([-0.42, 0.84, -0.36])
FOV = 28.0  # degrees from top to bottom, so that the horizon is out of sight
SUN = np.array([0.35, -0.45, 1.0]) / np.linalg.norm([0.35, -0.45, 1.0])
AMBIENT, DIFFUSE = 0.55, 0.5
NEAR, FAR = 0.05, 12.0  # times the camera's distance


class Stage(ABC):
    """Rigid parts, seen along VIEW by a camera that is `distance` metres from the origin."""

    @abstractmethod
    def __init__(self, parts: Sequence[Sequence[Mesh]], size: tuple[int, int], distance: float):
        """`size` is the width and the height."""

    @abstractmethod
    def picture(self, positions: Array, orientations: Array) -> Pixels:
        """(height, width, 3), with the parts at (parts, 3) and (parts, 4)."""

    @abstractmethod
    def close(self) -> None: ...


def open_stage(parts: Sequence[Sequence[Mesh]], size: tuple[int, int], distance: float) -> Stage:
    """The first that works here, whichever engine did the physics."""
    causes: list[str] = []
    for engine, name in STAGES.items():
        try:
            stage: Stage = engine_part(engine, "stage", name)(parts, size, distance)
        except Refusal as refusal:
            causes.append(f"({len(causes) + 1}) {refusal}")
        else:
            return stage
    raise Refusal(f"No renderer works here. Mend one of them. {' '.join(causes)}")


def facets(mesh: Mesh) -> tuple[Array, Array]:
    """(3 × faces, 3) corners and their normals. No corner is shared, so that edges stay sharp."""
    corners = mesh.vertices[mesh.faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = np.linalg.norm(normals, axis=1)
    seen = areas > 1e-12
    return corners[seen].reshape(-1, 3), np.repeat(normals[seen] / areas[seen, None], 3, axis=0)
