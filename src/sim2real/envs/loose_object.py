"""The object that each robot of a batch has beside it."""

import math
from collections.abc import Sequence

import mujoco
import numpy as np

from sim2real.envs.batch import Batch
from sim2real.robot.state import Array
from sim2real.sim.mjcf import OBJECT
from sim2real.sim.tabletop import Layout


class LooseObject:
    """One that is not `solid` is no part of the physics, and stays where it is put."""

    def __init__(self, model: mujoco.MjModel, batch: Batch, solid: bool):
        self._model, self._batch = model, batch
        qpos, qvel = batch.bind("qpos"), batch.bind("qvel")
        self._pose = qpos[:, -7:] if solid else np.zeros((len(qpos), 7))
        self._velocity = qvel[:, -6:-3] if solid else np.zeros((len(qpos), 3))
        self._spin = qvel[:, -3:] if solid else np.zeros((len(qpos), 3))

    @property
    def positions(self) -> Array:
        return self._pose[:, :3].copy()

    @property
    def orientations(self) -> Array:
        return self._pose[:, (4, 5, 6, 3)]

    @property
    def speeds(self) -> Array:
        return np.linalg.norm(self._velocity, axis=1)

    @property
    def motion(self) -> Array:
        """(robots, 6): m/s in the world's frame, and rad/s in its own."""
        return np.column_stack([self._velocity, self._spin])

    def place(self, robots: np.ndarray, layouts: Sequence[Layout]) -> None:
        """After their robots are placed."""
        self._pose[robots] = [
            [*one.position, math.cos(one.yaw / 2), 0, 0, math.sin(one.yaw / 2)] for one in layouts
        ]

    def push(self, robots: np.ndarray, velocity: Array) -> None:
        """Add (robots, 2) m/s to their level velocity."""
        self._velocity[robots, :2] += velocity

    def vary(
        self, robots: np.ndarray, mass: Array, friction: Array, size: Array | None = None
    ) -> None:
        """Give them (robots,) factors on their mass, and that friction against the robot.

        One that is no mesh may also have factors on its `size`, of at most 1: the bounds by which
        contacts are looked for stay as they are.
        """
        model, batch, body = self._model, self._batch, self._model.body(OBJECT).id
        inertia = mass if size is None else mass * size**2
        if size is not None:
            geom = model.geom(OBJECT)
            batch.expand("geom_size")[robots, geom.id] = np.outer(size, geom.size)
        batch.expand("body_mass")[robots, body] = mass * model.body_mass[body]
        batch.expand("body_inertia")[robots, body] = np.outer(inertia, model.body_inertia[body])
        moving = np.flatnonzero(model.geom_bodyid)
        batch.expand("geom_friction")[robots[:, None], moving, 0] = friction[:, None]
        batch.set_const(robots)
