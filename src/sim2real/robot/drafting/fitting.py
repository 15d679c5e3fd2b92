"""The primitive that stands in for a mesh."""

from itertools import pairwise

import numpy as np

from sim2real.robot.description import Inertia, Shape
from sim2real.robot.state import Array

THINNEST = 0.002  # m
SLABS = 4
_LEAST_DENSITY = 100.0  # kg/m³. Below it, an inertia is a placeholder.
_WORTH_TURNING = 0.85  # A slanted shape has to be this much smaller than an upright one.


def fit_primitive(points: Array, link: str) -> Shape:
    """The smallest sphere, cylinder or box found around (points, 3), in the points' frame."""
    principal = np.linalg.eigh(np.cov(points.T))[1]
    principal[:, 2] = np.cross(principal[:, 0], principal[:, 1])
    upright, slanted = (
        min(_candidates(points, axes, link), key=lambda shape: shape.volume)
        for axes in (np.eye(3), principal)
    )
    return slanted if slanted.volume < _WORTH_TURNING * upright.volume else upright


def fit_box(points: Array, link: str) -> Shape:
    """The upright box around them, which reaches exactly as far along each axis as they do."""
    return _candidates(points, np.eye(3), link)[0]


def fit_slabs(points: Array, link: str) -> list[Shape]:
    """SLABS upright boxes in a row along their longest side, which follow a finger's bends."""
    along = points[:, np.ptp(points, axis=0).argmax()]
    edges = np.linspace(along.min(), along.max(), SLABS + 1)
    slack = (edges[1] - edges[0]) / 8
    parts = (points[(along >= a - slack) & (along <= b + slack)] for a, b in pairwise(edges))
    shapes, whole = [fit_box(part, link) for part in parts if len(part)], fit_box(points, link)
    return shapes if sum(shape.volume for shape in shapes) < whole.volume else [whole]


def box_like(inertia: Inertia, link: str) -> Shape | None:
    """The solid box that has this inertia, if there is one."""
    moments, axes = np.linalg.eigh(inertia.tensor)
    spread = moments.sum() / 2 - moments
    if inertia.mass <= 0 or spread.min() <= 0:
        return None
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = axes * np.linalg.det(axes), inertia.centre
    size = np.maximum(np.sqrt(12 * spread / inertia.mass), THINNEST).round(5)
    is_solid = inertia.mass / size.prod() > _LEAST_DENSITY
    return Shape("box", tuple(size.tolist()), pose, link) if is_solid else None


def _candidates(points: Array, axes: Array, link: str) -> list[Shape]:
    local = points @ axes
    low, high = local.min(axis=0), local.max(axis=0)
    centre, extents = (low + high) / 2, np.maximum(high - low, THINNEST)
    squares = (local - centre) ** 2
    distances = squares.sum(axis=1)

    def shape(kind: str, size: list[float], z: int = 2) -> Shape:
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = np.roll(axes, 2 - z, axis=1), (axes @ centre).round(5)
        return Shape(kind, tuple(round(max(float(v), THINNEST / 2), 5) for v in size), pose, link)

    shapes = [shape("box", extents.tolist()), shape("sphere", [distances.max() ** 0.5])]
    for z in range(3):
        shapes.append(shape("cylinder", [(distances - squares[:, z]).max() ** 0.5, extents[z]], z))
    return shapes
