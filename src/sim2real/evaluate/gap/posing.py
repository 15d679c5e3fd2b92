"""Rendered frames that show what recorded ones do: the arm as its encoders had it, and the object
about where a patch of its colour is. A bag does not say where the object was."""

import contextlib
import math
from dataclasses import dataclass

import numpy as np

from sim2real import schema
from sim2real.errors import Refusal
from sim2real.evaluate.gap.footage import Footage
from sim2real.policy.camera import shrink, window
from sim2real.policy.contract import Camera, Contract
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, Pixels
from sim2real.sim import parameters
from sim2real.sim.looks import LookRanges, draw_look, plain_look
from sim2real.sim.renderer import OBJECT, ROBOT, SCENERY, find_renderer
from sim2real.sim.tabletop import KINDS, object_shape
from sim2real.sim.textures import Colour

LIKE = 0.925, 0.965  # cosines with the object's colour, between which a pixel comes to count as it
DARK = 20  # levels that count against every pixel, since a dark one's colour is mostly noise
LEAST_AREA = 1.0  # pixels
LARGEST_SHARE = 0.15  # of a frame; a patch beyond this is scenery
PLACING_ERROR = 0.03  # σ of where the object is put, as a share of its distance


@dataclass(frozen=True)
class Patches:
    """The object in each of n frames, by its colour alone."""

    shares: np.ndarray  # (n, height, width) of each pixel
    places: Array  # (n, 2) x and y of its middle, from -1 to 1 across the frame; NaN for none
    areas: Array  # (n,) pixels

    @staticmethod
    def of(pixels: Pixels, own: Colour) -> "Patches":
        colour, values = np.array(own, np.float32), pixels.astype(np.float32)
        lengths = np.sqrt(np.einsum("...c,...c->...", values, values) + DARK**2)
        likeness = values @ (colour / np.linalg.norm(colour)) / lengths
        shares = ((likeness - LIKE[0]) / (LIKE[1] - LIKE[0])).clip(0, 1)
        height, width = shares.shape[1:]
        grid = np.stack(np.meshgrid(np.arange(width), np.arange(height)), -1) + 0.5
        places, areas = np.full((len(pixels), 2), np.nan), np.zeros(len(pixels))
        for index, share in enumerate(shares):
            if not LEAST_AREA <= share.sum() <= LARGEST_SHARE * share.size:
                share[:] = 0
                continue
            weights, points = share[share > 0], grid[share > 0]
            # The densest part, in case other things have the colour too.
            reach = max(2.0, math.sqrt(len(points)))
            some = points[:: -(-len(points) // 64)]
            near = np.linalg.norm(some[:, None] - points, axis=2) < reach
            share[share > 0] = weights = weights * near[(near @ weights).argmax()]
            areas[index] = weights.sum()
            places[index] = 2 * (weights @ points) / areas[index] / (width, height) - 1
        return Patches(shares, places, areas)

    @property
    def found(self) -> np.ndarray:
        return self.areas > 0


class Stage(contextlib.AbstractContextManager["Stage"]):
    """Training's renderer and looks, for a policy that has a camera and a tabletop goal."""

    def __init__(self, contract: Contract, profile: Profile):
        if contract.goal.kind not in KINDS:
            raise Refusal("Only a tabletop task's frames can be simulated.")
        self.workplace = workplace = contract.workplace
        profile = profile.looking_through(workplace.camera(profile))
        assert contract.camera and profile.camera and profile.keys.camera
        self._camera, self._chain, self._profile = contract.camera, profile.camera, profile
        kind, lens = contract.goal.kind, profile.keys.camera
        shape = object_shape(kind, workplace)
        (x, y, z), rounded = shape.extents, {"box": 1, "cylinder": 0.785, "sphere": 0.5236}
        # On average, a convex body shows a quarter of its surface.
        self._silhouette, self._lying = rounded[shape.kind] * (x * y + y * z + z * x) / 2, z / 2
        self.looks = training_looks(contract)
        self._renderer = find_renderer("mujoco")(profile, kind, workplace=workplace)
        left, top, right, bottom = window(lens.width, lens.height, contract.camera)
        corners = np.array([[left, top], [right, bottom]]) - (lens.width / 2, lens.height / 2)
        self._edges = corners / lens.matrix.diagonal()[:2]  # x and y over depth

    def __exit__(self, *_: object) -> None:
        self._renderer.close()

    def slopes(self, patches: Patches) -> Array:
        """(n, 2) x and y over depth, in the camera's frame."""
        low, high = self._edges
        return low + (patches.places + 1) / 2 * (high - low)

    def objects(self, footage: Footage, patches: Patches) -> Array:
        """(n, 3) m in the base frame, as far away as each patch's size says; NaN for none."""
        rays = np.column_stack([self.slopes(patches), np.ones(len(footage))])
        pixel = np.prod(np.ptp(self._edges, axis=0) / self._camera.size)
        stretch = np.linalg.norm(rays, axis=1)  # of a patch, towards the edge of a wide lens
        depths = np.sqrt(self._silhouette * stretch / (pixel * patches.areas.clip(0.1)))
        poses = self._chain.pose(footage.positions)
        origins, rays = poses[:, :3, 3], np.einsum("nij,nj->ni", poses[:, :3, :3], rays)
        to_table = (origins[:, 2] - self._lying) / np.maximum(-rays[:, 2], 1e-6)
        return origins + np.minimum(depths, to_table)[:, None] * rays

    def frames(self, positions: Array, objects: Array, random: np.random.Generator) -> Pixels:
        """As one field robot would see these poses, in one of training's looks."""
        if self.looks:
            self._renderer.show(draw_look(self.looks, random, self.workplace))
        drawn = parameters.draw(self._profile, self._profile.keys.field, random)
        angles, was = positions - drawn.encoder_offset, self._chain.pose(positions)
        distances = np.linalg.norm(objects - was[:, :3, 3], axis=1, keepdims=True)
        objects = objects + PLACING_ERROR * distances * random.standard_normal(objects.shape)
        turns = (rotations.from_rpy(0, 0, yaw) for yaw in random.uniform(0, 2, len(angles)))
        whole = map(self._renderer.render, angles, map(_or_none, objects), turns)
        return np.array([shrink(frame, self._camera) for frame in whole])

    def shares(self, positions: Array) -> Pixels:
        """(n, height, width, 3): `label_shares` of the bare table, through the profile's lens."""
        self._renderer.show(plain_look(self.workplace))
        return np.array([label_shares(self._renderer.labels(q), self._camera) for q in positions])


def label_shares(labels: Pixels, camera: Camera) -> Pixels:
    """How much of each of a policy's pixels shows scenery, robot and object, from 0 to 255."""
    return shrink((labels[..., None] == (SCENERY, ROBOT, OBJECT)) * np.uint8(255), camera)


def training_looks(contract: Contract) -> LookRanges | None:
    """None for the plain look. A policy that does not say is taken to know the usual ranges."""
    task = contract.provenance.get("task")
    looks = task.get("looks", {}) if isinstance(task, dict) else {}
    if looks is None:
        return None
    return schema.validate(LookRanges, looks, "The looks in the policy's provenance")


def _or_none(position: Array) -> Array | None:
    return position if np.isfinite(position).all() else None
