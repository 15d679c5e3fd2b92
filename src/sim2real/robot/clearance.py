"""Whether a robot's links touch one another, judged by its collision shapes."""

import itertools
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from sim2real.robot.description import Description, Shape
from sim2real.robot.state import Array

_SPACING = 0.5  # of a shape's thickness, between the points that stand for it
_MOST_POINTS = 15  # along one side


def gaps(
    description: Description, poses: Sequence[Mapping[str, float]], among: Iterable[int] = ()
) -> Array:
    """(poses, bodies, bodies) m between bodies: negative where they overlap.

    It is infinite between a body and its parent, and for one without shapes or not `among` those
    that are asked for.
    """
    bodies = description.bodies
    places = np.array([description.poses(angles) for angles in poses])
    points = [[_points(shape) for shape in body.shapes] for body in bodies]
    found = np.full((len(poses), len(bodies), len(bodies)), np.inf)
    for a, b in itertools.permutations(among or range(len(bodies)), 2):
        if bodies[a].parent == b or bodies[b].parent == a or not points[b]:
            continue
        theirs = np.concatenate(points[b], axis=1)
        for shape in bodies[a].shapes:
            local = (np.linalg.solve(places[:, a] @ shape.pose, places[:, b]) @ theirs)[:, :3]
            found[:, a, b] = np.minimum(found[:, a, b], _distance(shape, local).min(axis=1))
    return np.minimum(found, found.swapaxes(1, 2))


def _points(shape: Shape) -> Array:
    """(4, n) homogeneous points on the shape's surface, in its body's frame."""
    half = shape.extents / 2
    counts = np.minimum(np.ceil(half / (_SPACING * half.min())) + 1, _MOST_POINTS).astype(int)
    grid = np.array(list(itertools.product(*(np.linspace(-1, 1, n) for n in counts)))).T
    grid = grid[:, np.abs(grid).max(axis=0) == 1]
    rounded = {"box": 0, "cylinder": 2, "sphere": 3}[shape.kind]
    grid[:rounded] /= np.maximum(np.linalg.norm(grid[:rounded], axis=0), 1)
    return shape.pose @ np.vstack([grid * half[:, None], np.ones(grid.shape[1])])


def _distance(shape: Shape, points: Array) -> Array:
    """(poses, n) signed, of (poses, 3, n) points in the shape's own frame."""
    if shape.kind == "sphere":
        return np.linalg.norm(points, axis=1) - shape.size[0]
    beyond = np.abs(points) - shape.extents[:, None] / 2
    if shape.kind == "cylinder":
        radial = np.linalg.norm(points[:, :2], axis=1) - shape.size[0]
        beyond = np.stack([radial, beyond[:, 2]], axis=1)
    return np.linalg.norm(np.maximum(beyond, 0), axis=1) + np.minimum(beyond.max(axis=1), 0)
