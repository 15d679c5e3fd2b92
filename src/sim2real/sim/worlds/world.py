"""Fixed obstacles, in the frame in which the robot starts: at the origin, facing along x."""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from sim2real.errors import Refusal
from sim2real.robot import rotations
from sim2real.robot.description import Shape
from sim2real.robot.flight.track import Track
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.sim.terrain import Surface
from sim2real.sim.worlds.solids import Solids

HEADROOM = 0.3  # m under a shape, from which on it is overhead, and not part of the ground
LEVEL = 0.1  # of its standing height, by which the ground under a robot may vary at the start
_UP = np.eye(3)[2:]


@dataclass(frozen=True, eq=False)
class World:
    name: str = ""  # as the user gave it
    shapes: tuple[Shape, ...] = ()
    start: tuple[float, float, float] = (0.0, 0.0, 0.0)  # x, y and yaw, in its own frame
    track: Track | None = None  # A world with one stays in the frame of the room.
    plan: Track | None = None  # where its gates and poles are meant to be

    @functools.cached_property
    def solids(self) -> Solids:
        return Solids(self.shapes)

    def seen_from(self, start: tuple[float, float, float]) -> "World":
        """For a robot that starts there."""
        own, new = (
            rotations.pose((x, y, 0), rotations.from_rpy(0, 0, yaw))
            for x, y, yaw in (self.start, start)
        )
        move = np.linalg.inv(new) @ own
        return World(self.name, tuple(replace(s, pose=move @ s.pose) for s in self.shapes), start)

    def over(self, ground: Surface) -> Surface:
        """That ground, with these on it."""
        return _Furnished(ground, self) if self.shapes else ground

    def require_room(self, profile: Profile) -> None:
        """Refuse a start inside an obstacle, or half on one."""
        if self.track and not profile.rotors:
            raise Refusal(f"{self.name} is a track for a robot that flies. Choose another world.")
        if self.plan and profile.flight:
            places = np.vstack([self.plan.gates[:, :3], self.plan.start * (1, 1, 0)])
            if (places != places.clip(*np.transpose(profile.flight.fence))).any():
                raise Refusal(
                    f"{self.name} reaches outside the profile's flight.fence. Mend either."
                )
        if not self.shapes or self.track:
            return
        pose = profile.keys.poses.stand
        bodies = profile.description.bodies[profile.fixed_base :]
        poses = profile.description.poses(dict(zip(profile.joints, pose, strict=True)))
        points = np.array(
            [
                (own @ shape.pose @ (*(corner * shape.extents), 1))[:3]
                for body, own in zip(bodies, poses[profile.fixed_base :], strict=True)
                for shape in body.shapes
                for corner in np.vstack([np.zeros(3), np.eye(3) / 2.2, -np.eye(3) / 2.2])
            ]
        ).reshape(-1, 3)
        tall, uneven = profile.base_height(pose), False
        if not profile.fixed_base:
            ground = self.heights(points[:, :2], np.zeros(len(points)))
            uneven, tall = bool(np.ptp(ground) > LEVEL * tall), tall + ground.max()
        if uneven or (len(points) and self.solids.hold(points + tall * _UP).any()):
            x, y, _ = self.start
            raise Refusal(
                f"At {x:g}, {y:g} the robot would start in an obstacle of {self.name}. "
                "Choose a clear place with --start=X,Y,YAW."
            )

    def heights(self, places: Array, ground: Array) -> Array:
        """(n,) m at (n, 2) places: the top of all that is stacked on a ground of those heights."""
        which = self.solids.near(places.min(axis=0), places.max(axis=0))
        bottoms, tops = self.solids.spans(np.pad(places, ((0, 0), (0, 1))), _UP, which)
        while True:
            stacked = np.where(bottoms < ground[:, None] + HEADROOM, tops, -np.inf)
            higher = np.maximum(ground, stacked.max(axis=1, initial=-np.inf))
            if (higher == ground).all():
                return ground
            ground = higher


EMPTY = World()


@dataclass(frozen=True)
class _Furnished(Surface):
    ground: Surface
    world: World

    def shapes(self) -> list[Shape]:
        return [*self.ground.shapes(), *self.world.shapes]

    def height(self, x: ArrayLike, y: ArrayLike) -> Array:
        places, own = np.stack(np.broadcast_arrays(x, y), -1), self.ground.height(x, y)
        flat = np.nan_to_num(places.reshape(-1, 2))
        return self.world.heights(flat, np.broadcast_to(own, places.shape[:-1]).ravel()).reshape(
            places.shape[:-1]
        )

    def clearance(self, x: float, y: float, z: float) -> float:
        own, point, solids = self.ground.clearance(x, y, z), np.array([x, y, z]), self.world.solids
        if not math.isfinite(own + x + y) or not len(which := solids.near(point[:2], point[:2])):
            return own
        enters, _ = solids.spans(point[None], -_UP, which)
        return float(enters[enters > 0].min(initial=own))
