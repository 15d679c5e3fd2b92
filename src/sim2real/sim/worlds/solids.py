"""Boxes, cylinders and spheres, many at once, and where straight lines pass through them."""

from collections.abc import Sequence

import numpy as np

from sim2real.robot.description import Shape
from sim2real.robot.state import Array

_ROUND = {"box": (0, 0, 0), "cylinder": (1, 1, 0), "sphere": (1, 1, 1)}  # along which axes


class Solids:
    """Each is the box around it, cut by a quadric along its round axes."""

    def __init__(self, shapes: Sequence[Shape]):
        poses = np.reshape([shape.pose for shape in shapes], (-1, 4, 4))
        self.centres, self._turns = poses[:, :3, 3], poses[:, :3, :3]
        self._halves = np.reshape([shape.extents / 2 for shape in shapes], (-1, 3))
        self._round = np.reshape([_ROUND[shape.kind] for shape in shapes], (-1, 3))
        self.bounds = (np.abs(self._turns) @ self._halves[..., None])[..., 0]
        """(shapes, 3) m from each centre to the sides of the upright box around it."""

    def near(self, low: Array, high: Array) -> np.ndarray:
        """The indices of those that may reach between these (2,) corners, seen from above."""
        centres, bounds = self.centres[:, :2], self.bounds[:, :2]
        return np.flatnonzero(((centres + bounds >= low) & (centres - bounds <= high)).all(axis=1))

    def spans(self, origins: Array, directions: Array, which: np.ndarray) -> tuple[Array, Array]:
        """(lines, which): the multiples of its direction at which a line enters each, and leaves.

        Origins and directions are (lines, 3) or (1, 3). A line that misses has infinity for both.
        """
        return self._spans(origins[:, None], directions[:, None], which)

    def first_hits(self, origin: Array, directions: Array, reach: float) -> Array:
        """(lines,) multiples of the directions, up to `reach`, at which each meets any."""
        ends = np.vstack([origin, origin + reach * directions])[:, :2]
        which = self.near(ends.min(axis=0), ends.max(axis=0))
        offsets = self.centres[which] - origin
        along = directions @ offsets.T / np.linalg.norm(directions, axis=1, keepdims=True)
        # Only a line that passes through the ball around a shape can meet it.
        lines, own = np.nonzero(along**2 >= (offsets**2 - self._halves[which] ** 2).sum(axis=1))
        enters, leaves = self._spans(origin, directions[lines], which[own])
        hits = np.full(len(directions), np.inf)
        np.minimum.at(hits, lines, np.where(leaves > 0, enters, np.inf))
        return hits

    def _spans(self, origins: Array, directions: Array, which: np.ndarray) -> tuple[Array, Array]:
        turns, halves, round_ = self._turns[which], self._halves[which], self._round[which]
        starts = np.einsum("...si,sij->...sj", origins - self.centres[which], turns)
        steps = np.einsum("...si,sij->...sj", directions, turns)
        steps[np.abs(steps) < 1e-12] = 1e-12
        middles, widths = -starts / steps, halves / np.abs(steps)
        enters, leaves = (middles - widths).max(axis=-1), (middles + widths).min(axis=-1)
        if (curved := round_[:, 0] > 0).any():
            a, b = (round_ * steps * steps).sum(-1) + ~curved, (round_ * starts * steps).sum(-1)
            chord = b * b - a * ((round_ * starts * starts).sum(-1) - halves[:, 0] ** 2)
            root = np.where(curved, np.sqrt(np.maximum(chord, 0)), np.inf)
            enters = np.maximum(enters, (-b - root) / a)
            leaves = np.minimum(leaves, (-b + root) / a)
        missed = enters >= leaves
        return np.where(missed, np.inf, enters), np.where(missed, np.inf, leaves)

    def distances(self, points: Array, within: float) -> Array:
        """(n, shapes) m from (n, 3) points to at least those that are so near; 0 from inside."""
        which = self.near(points[:, :2].min(axis=0) - within, points[:, :2].max(axis=0) + within)
        halves, round_ = self._halves[which], self._round[which]
        own = np.abs(
            np.einsum("lsi,sij->lsj", points[:, None] - self.centres[which], self._turns[which])
        )
        flat = np.linalg.norm((own - halves).clip(0) * (1 - round_), axis=-1)
        curved = np.linalg.norm(own * round_, axis=-1) - halves[:, 0]
        return np.asarray(np.hypot(flat, curved.clip(0)))

    def hold(self, points: Array) -> np.ndarray:
        """(n,) whether each of (n, 3) points is inside any."""
        which = self.near(points[:, :2].min(axis=0), points[:, :2].max(axis=0))
        enters, leaves = self.spans(points, np.eye(3)[2:], which)
        return np.asarray(((enters < 0) & (leaves > 0)).any(axis=1))
