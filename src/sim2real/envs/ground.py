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
LEAN = 0.06  # m; at most so far from a foot towards its knee, the tiles are chosen about a point
_AROUND = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


class Ground:
    """A foot moves less than half a tile in a policy step, so it can meet only the nearest four."""

    def __init__(self, profile: Profile, robots: int, uneven: bool):
        self._feet, self.uneven = profile.feet, uneven
        self.kind = np.zeros((robots, 1), dtype=np.int64)
        self.size = np.zeros((robots, 1))
        self.seed = np.zeros((robots, 1), dtype=np.int64)
        """These three are the arguments of `terrain.tops`, for each robot."""
        self._laid = np.zeros((robots, len(profile.feet), 2), dtype=np.int64)
        self._trunk = 0  # how many of its shapes collide

    def add_to(self, spec: mujoco.MjSpec) -> None:
        """Swap a model's plane for tiles, each of which touches one foot's link.

        Each shape on the trunk gets a level plane of its own, at the height of the ground under it.
        """
        if not self.uneven:
            return
        plane = spec.geom("ground")
        surface = {key: getattr(plane, key) for key in ("solref", "solimp")}
        apart = {"pos": (0, 0, -1), "contype": 0, "conaffinity": 0}
        box = {"type": mujoco.mjtGeom.mjGEOM_BOX, "size": (TILE / 2, TILE / 2, HALF_DEPTH)}
        box["euler"] = 0, 0.1, 0
        self._trunk = len(trunk := spec.bodies[1].geoms)
        meetings = [(spec.site(foot).parent.geoms, box) for foot in self._feet for _ in _AROUND]
        meetings += [([geom], {"type": plane.type, "size": plane.size}) for geom in trunk]
        for index, (geoms, shape) in enumerate(meetings):
            part = spec.worldbody.add_geom(name=f"ground {index}", **apart, **shape)
            for geom in geoms:
                geom.contype = 0
                spec.add_pair(geomname1=part.name, geomname2=geom.name, **surface)
        spec.delete(plane)

    def forget(self, robots: np.ndarray) -> None:
        """Their terrain may have changed, so their tiles are to be built anew."""
        self._laid[robots] = np.iinfo(np.int64).min

    def heights(self, points: Array, robots: Any = slice(None)) -> Array:
        """(robots, n) m, under (robots, n, 2 or 3) points."""
        if not self.uneven:
            return np.zeros(points.shape[:2])
        own = self.kind[robots], self.size[robots], self.seed[robots]
        return terrain.height(*own, points[..., 0], points[..., 1])

    def follow(self, batch: Batch, feet: Array, knees: Array | None) -> None:
        """Build the ground about (robots, feet, 3) feet, and about the knees if they collide."""
        centres = feet[..., :2]
        if knees is not None:
            centres = centres + np.clip((knees[..., :2] - centres) / 3, -LEAN, LEAN)
        corners = np.floor(centres / TILE).astype(np.int64)
        moved = corners != self._laid
        robots, feet_moved = np.nonzero(moved[..., 0] | moved[..., 1])
        self._laid = corners
        if len(robots):
            self._lay(batch, robots, feet_moved)
        if self._trunk:  # The world's shapes come first, and then the trunk's.
            planes = len(_AROUND) * len(self._feet) + np.arange(self._trunk)
            above = batch.bind("geom_xpos")[:, planes + self._trunk]
            batch.expand("geom_pos")[:, planes, 2] = self.heights(above)

    def _lay(self, batch: Batch, robots: np.ndarray, feet: np.ndarray) -> None:
        ix, iy = (self._laid[robots, feet, None] + _AROUND).transpose(2, 0, 1)
        top, gradient = terrain.tops(
            self.kind[robots], self.size[robots], self.seed[robots], ix, iy
        )
        along, across = _overlaps(top, gradient)
        cosine = 1 / np.sqrt(1 + gradient * gradient)
        sine, half_cosine, zero = gradient * cosine, np.sqrt((1 + cosine) / 2), 0 * top
        x, y = ix * TILE + along / 2 + HALF_DEPTH * sine, iy * TILE + across / 2
        length, width = (TILE + abs(along)) / cosine, TILE + abs(across)
        tiles = robots[:, None], len(_AROUND) * feet[:, None] + np.arange(len(_AROUND))
        for field, parts in (
            ("geom_pos", [x, y, top + gradient * along / 2 - HALF_DEPTH * cosine]),
            ("geom_quat", [half_cosine, zero, -sine / (2 * half_cosine), zero]),
            ("geom_size", [length / 2, width / 2, zero + HALF_DEPTH]),
        ):
            batch.expand(field)[tiles] = np.stack(parts, axis=-1)
        batch.expand("geom_rbound")[tiles] = np.hypot(TILE / cosine, HALF_DEPTH)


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
