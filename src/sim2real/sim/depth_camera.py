"""A stereo depth camera on a walking robot's nose. It casts rays, so no engine draws it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sim2real.robot import rotations
from sim2real.robot.depth import Depth, Lens
from sim2real.robot.footprint import footprint
from sim2real.robot.profile import Profile
from sim2real.robot.state import NANOSECONDS, Array
from sim2real.sim.simulated_robot import SimulatedRobot
from sim2real.sim.worlds.solids import Solids

# The field of view and the range are about those of a RealSense D435.
FIELD_OF_VIEW = 87  # degrees
_FOCAL = 32 / math.tan(math.radians(FIELD_OF_VIEW) / 2)
LENS = Lens(64, 36, _FOCAL, _FOCAL, 31.5, 17.5)
NEAR, FAR = 0.2, 5.0  # m
PERIOD, LATENCY = 0.1, 0.06  # s
AIM = 1.4  # m ahead of the lens, where its axis meets the floor
NOISE = 0.01  # of a depth, for each m of it
HOLES = 0.03  # of the pixels
SHIFT, TWIST = 0.01, math.radians(1.5)  # the most by which the mount is not as told, on each axis
BANDS = 3  # A frame is cast in so many steps, since an emulator must not stand still for long.


class Shot(NamedTuple):
    stamp: int
    depth: Depth


def mount_of(profile: Profile) -> tuple[Array, Array]:
    """The optical frame's position and orientation on the base, as its owner believes them."""
    (_, _, floor), (front, _, top) = footprint(profile)
    height = min(top, 0.05)
    turn = rotations.from_rpy(-math.pi / 2 - math.atan2(height - floor, AIM), 0, -math.pi / 2)
    return np.array([front, 0, height]), turn


class DepthCamera:
    """It sees the terrain and the world, and not the robot. Its errors are seeded."""

    def __init__(self, robot: SimulatedRobot):
        self._robot, self._random = robot, np.random.default_rng([robot.seed, 0xDE9])
        self._solids, self._rays = Solids(robot.terrain.shapes()), LENS.rays()
        shift, twist = self._random.uniform(-1, 1, (2, 3)) * [[SHIFT], [TWIST]]
        error = rotations.pose(shift, rotations.from_rotation_vector(twist))
        self._mount = rotations.pose(*mount_of(robot.profile)) @ error
        self._shots = self._film()

    def step(self) -> Shot | None:
        """Call it at 50 Hz or more. Returns the frame that arrives now, if one does."""
        return next(self._shots)

    def _film(self) -> Iterator[Shot | None]:
        robot = self._robot
        while True:
            stamp, bands = robot.stamp, []
            pose = rotations.pose(robot.truth.position, robot.truth.orientation) @ self._mount
            rays = (self._rays @ pose[:3, :3].T).reshape(LENS.height, LENS.width, 3)
            for band in np.array_split(rays, BANDS, axis=1):
                bands.append(self._cast(pose[:3, 3], band))
                yield None
            while robot.stamp - stamp < round(LATENCY * NANOSECONDS):
                yield None
            yield Shot(stamp, Depth(self._spoilt(np.hstack(bands)), LENS))
            while robot.stamp - stamp < round(PERIOD * NANOSECONDS):
                yield None

    def _cast(self, origin: Array, band: Array) -> Array:
        rays = band.reshape(-1, 3)
        floor = origin[2] / np.maximum(-rays[:, 2], 1e-9)
        depths = self._solids.first_hits(origin, rays, FAR)
        return np.asarray(np.minimum(depths, floor).reshape(band.shape[:2]))

    def _spoilt(self, depths: Array) -> Array:
        seen = (depths > NEAR) & (depths < FAR) & (self._random.random(depths.shape) > HOLES)
        depths = np.where(seen, depths, np.nan)
        return np.asarray(depths + NOISE * depths**2 * self._random.normal(size=depths.shape))
