"""A stand-in for the depth camera and the map of obstacles: which points each robot knows of."""

import math

import numpy as np

from sim2real.policy.depth_rays import DepthRays
from sim2real.robot.state import Array
from sim2real.safety.depth_view import RANGE
from sim2real.tasks.navigation.learning.atlas import POINTS
from sim2real.tasks.navigation.learning.keys import CameraKeys

DEEP = 0.15  # m behind the nearest point of its sector, up to which a point is not hidden
FADING = 2.0  # m of walking, after which the drift is another
_FRAME = DepthRays(range=RANGE)


class Sight:
    def __init__(
        self,
        keys: CameraKeys,
        rays: DepthRays,
        nose: float,
        robots: int,
        random: np.random.Generator,
    ):
        """The lens is `nose` m ahead of the base."""
        self._keys, self._rays, self._nose, self._random = keys, rays, nose, random
        self._points = np.zeros((robots, POINTS), np.complex64)
        self.known = np.zeros((robots, POINTS), bool)
        self.thin = np.zeros((robots, rays.count), np.float32)
        """The last rays as the brake knows them: no broader than their points are."""
        self._drift, self._places = np.zeros((2, robots), complex)
        self._shares = np.zeros((8, robots), np.float32)

    def reset(self, robots: np.ndarray, points: np.ndarray) -> None:
        """These have a new camera, and know none of their (len(robots), POINTS) places."""
        self._shares[:, robots] = self._random.random((len(self._shares), len(robots)))
        noise = self._random.standard_normal((len(robots), 2 * POINTS), np.float32)
        noise *= self._keys.noise * self._shares[0, robots, None]
        self._points[robots], self.known[robots] = points + noise.view(np.complex64), False

    def look(self, places: np.ndarray, yaws: Array) -> Array:
        """(robots, rays) m, from bases at these true poses. A frame counts a step later."""
        keys, random, robots = self._keys, self._random, len(places)
        _, view, holes, lost, swell, twist, drift, ghosts = self._shares
        kept, self._places = np.exp(-np.abs(places - self._places) / FADING), places.copy()
        kick = keys.drift * drift * np.sqrt(1 - kept**2)
        self._drift = kept * self._drift + kick * (random.normal(size=(robots, 2)) @ (1, 1j))
        yaws = yaws + math.radians(keys.twist_degrees) * (2 * twist - 1)
        own = self._points - (places + self._drift).astype(np.complex64)[:, None]
        own *= np.exp(-1j * yaws).astype(np.complex64)[:, None]
        near = np.abs(own) < max(self._rays.range, RANGE + self._nose)
        which = np.flatnonzero(near & self.known)
        thin = self._rays.thin(own.ravel()[which], which // POINTS, robots)

        least = self._rays.field_of_view
        slope = np.tan(np.radians(least + view * ((keys.widest or least) - least)) / 2)
        near &= np.abs(own.imag) < slope[:, None] * (own.real - self._nose)
        near[random.random(robots) < keys.lost * lost] = False
        which = np.flatnonzero(near)
        ahead, owners = own.ravel()[which] - self._nose, which // POINTS
        slots, ranges = _FRAME.sectors(ahead) + _FRAME.count * owners, np.abs(ahead)
        seen = ranges < _FRAME.widened(_FRAME.nearest(slots, ranges, robots)).ravel()[slots] + DEEP
        seen &= random.random(len(which), np.float32) >= keys.holes * holes[owners]
        self.known.ravel()[which[seen & (ahead.real > keys.blind)]] = True

        thin -= keys.swell * swell[:, None] * (thin < self._rays.range)
        self.thin, rays = thin.clip(0.05), self._rays.widened(thin)
        luck = random.random(rays.shape, np.float32) / (keys.ghosts * ghosts[:, None] + 1e-9)
        return np.asarray(np.where(luck < 1, np.minimum(rays, 1 + luck * RANGE), rays).clip(0.05))
