"""Each training robot's own endless terrain, of which only the tiles about its feet are built."""

from typing import Any

import mujoco
import numpy as np

from sim2real.envs.batch import Batch
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.sim import terrain
from sim2real.sim.terrain import TILE

HALF_DEPTH = 0.25  # m, of a tile's box
OVERLAP = 0.025  # m
_AROUND = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


class Ground:
    """A foot moves less than half a tile in a policy step, so it can meet only the nearest four."""

    def __init__(self, profile: Profile, robots: int, uneven: bool):
        self._feet, self.uneven = profile.feet, uneven
        self.kind = np.zeros((robots, 1), dtype=np.int64)
        self.size = np.zeros((robots, 1))
        self.seed = np.zeros((robots, 1), dtype=np.int64)
        """These three are the arguments of `terrain.tops`, for each robot."""

    def add_to(self, spec: mujoco.MjSpec) -> None:
        """Swap a model's plane for tiles, each of which touches one foot."""
        if not self.uneven:
            return
        plane = spec.geom("ground")
        surface = "priority", "friction", "solref", "solimp", "contype"
        box = {key: getattr(plane, key) for key in surface}
        box |= {"type": mujoco.mjtGeom.mjGEOM_BOX, "size": (TILE / 2, TILE / 2, HALF_DEPTH)}
        box |= {"pos": (0, 0, -1), "euler": (0, 0.1, 0)}  # MuJoCo would skip the world's own pose.
        for index, foot in enumerate(self._feet):
            for geom in spec.site(foot).parent.geoms:
                geom.contype = 1 << index
            for _ in _AROUND:
                spec.worldbody.add_geom(conaffinity=1 << index, **box)
        spec.delete(plane)

    def heights(self, points: Array, robots: Any = slice(None)) -> Array:
        """(robots, n) m, under (robots, n, 2 or 3) points."""
        if not self.uneven:
            return np.zeros(points.shape[:2])
        own = self.kind[robots], self.size[robots], self.seed[robots]
        return terrain.height(*own, points[..., 0], points[..., 1])

    def move_tiles(self, batch: Batch, feet: Array) -> None:
        corner = np.floor(feet[:, :, None, :2] / TILE).astype(np.int64)
        ix, iy = (corner + _AROUND).reshape(len(feet), -1, 2).transpose(2, 0, 1)
        top, gradient = terrain.tops(self.kind, self.size, self.seed, ix, iy)
        along, across = _overlaps(top, gradient)
        cosine = 1 / np.sqrt(1 + gradient * gradient)
        sine, tiles = gradient * cosine, slice(ix.shape[1])  # The world's shapes come first.
        position = batch.expand("geom_pos")[:, tiles]
        position[..., 0] = ix * TILE + along / 2 + HALF_DEPTH * sine
        position[..., 1] = iy * TILE + across / 2
        position[..., 2] = top + gradient * along / 2 - HALF_DEPTH * cosine
        turn, half_cosine = batch.expand("geom_quat")[:, tiles], np.sqrt((1 + cosine) / 2)
        turn[..., 0], turn[..., 2] = half_cosine, -sine / (2 * half_cosine)
        size = batch.expand("geom_size")[:, tiles]
        size[..., 0], size[..., 1] = (TILE + abs(along)) / 2 / cosine, (TILE + abs(across)) / 2
        batch.expand("geom_rbound")[:, tiles] = np.hypot(TILE / cosine, HALF_DEPTH)


def _overlaps(top: Array, gradient: Array) -> tuple[Array, Array]:
    """How far, signed, each tile reaches along x and y beneath a neighbour that is no lower.

    A foot that sinks in past its centre is pushed to a box's nearest face. At a bare seam that is
    a side, and it would slip down between the tiles.
    """
    own, slope = top.reshape(-1, 2, 2), gradient.reshape(-1, 2, 2)
    inwards = np.array([1.0, -1.0])
    reach = inwards[:, None] * (TILE / 2 + OVERLAP)
    theirs = own[:, ::-1] + slope[:, ::-1] * (reach - inwards[:, None] * TILE)
    along = OVERLAP * inwards[:, None] * (own + slope * reach <= theirs + 1e-9)
    across = OVERLAP * inwards * (own <= own[:, :, ::-1])
    return along.reshape(top.shape), across.reshape(top.shape)
