"""A camera that follows an episode: the robot with its meshes, its ground and its objects."""

import contextlib
import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.spatial.transform import Rotation

from sim2real.evaluate.snapshot import Snapshot
from sim2real.robot import rotations
from sim2real.robot.description import Shape
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array, Pixels
from sim2real.robot.visuals import Mesh, merged, meshes_of, tool_and_part
from sim2real.sim.stage import FAR, FOV, VIEW, open_stage
from sim2real.sim.surfaces import Ramp
from sim2real.sim.terrain import Surface

FLOOR = (226, 230, 235), (214, 219, 226)
TERRAIN, GOAL = (208, 200, 184), (110, 200, 150)
SKY = 235, 242, 255
STEADYING = 15  # frames over which the camera's path is averaged, so that the body's sway shows
FILLING = 0.78  # of the picture's height or width, at most, that the action takes
_SQUARES = 20  # of the floor, on each side of its middle


def pictures(
    profile: Profile,
    terrain: Surface,
    shots: Sequence[Snapshot],
    size: tuple[int, int],
    shown: Sequence[int],
) -> Iterator[Pixels]:
    """Of the `shown` among evenly spaced shots. The camera never turns, and keeps its distance."""
    layout, parts = shots[0].layout, meshes_of(profile)
    if layout:
        parts.append([layout.mesh])
    if layout and layout.goal is not None:
        parts.append(
            [Mesh.of(Shape("cylinder", (layout.shape.extents[0], 1e-3), np.eye(4), ""), GOAL)]
        )
    if (part := shots[-1].part) and shots[-1].goal is not None:
        parts += ([mesh] for mesh in tool_and_part(part, shots[-1].goal))
    poses = np.array([_poses(profile, shot) for shot in shots])
    x, y = poses[:, 0, :2, 3].T
    path = np.column_stack([x, y, terrain.height(x, y)])
    path = uniform_filter1d(path, STEADYING, axis=0, mode="nearest")
    poses[..., :3, 3] -= path[:, None]
    aim, distance = _framing(parts, poses, size[0] / size[1])
    square = 2.0 ** round(math.log2(distance / 4))
    ramp = terrain if isinstance(terrain, Ramp) else None  # is drawn as the floor
    floor = ramp.top if ramp else np.eye(4)
    boxes = merged([Mesh.of(box, TERRAIN) for box in terrain.shapes()])
    ground = [_sky(distance)] if ramp else boxes
    with contextlib.closing(open_stage([*parts, ground, _floor(square)], size, distance)) as stage:
        for index in shown:
            places = np.concatenate([poses[index], [np.eye(4), floor]])
            places[-2, :3, 3] = aim if ramp else -path[index]
            shift = (floor[:3, 3] - path[index]) @ floor[:3, :3]
            shift[:2] %= 2 * square  # The floor goes along, by whole patterns.
            places[-1, :3, 3] = floor[:3, :3] @ shift
            turns = Rotation.from_matrix(places[:, :3, :3]).as_quat()
            yield stage.picture(places[:, :3, 3] - aim, turns)


def _poses(profile: Profile, shot: Snapshot) -> list[Array]:
    """(4, 4) in the world: each body's, then any object's and goal's, or tool's and part's."""
    base = rotations.pose(*shot.base(profile))
    angles = dict(zip(profile.joints, np.nan_to_num(shot.joint_positions), strict=True))
    poses = [base @ pose for pose in profile.description.poses(angles)]
    if shot.layout and shot.table:
        poses.append(rotations.pose(shot.table.position, shot.table.orientation))
        if shot.layout.goal is not None:
            poses.append(np.eye(4))
            poses[-1][:2, 3] = shot.layout.goal[:2]
    if shot.part and profile.hand:
        poses += profile.hand.pose(shot.joint_positions), base
    return poses


def _framing(parts: list[list[Mesh]], poses: Array, aspect: float) -> tuple[Array, float]:
    """Where to aim, and from how far, to see every part in (shots, parts, 4, 4) poses."""
    points = []
    for index, part in enumerate(parts):
        for mesh in part:
            ends = np.array([mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)])
            corners = np.array(list(itertools.product(*ends.T, [1.0])))
            points.append((corners @ poses[:, index].swapaxes(1, 2))[..., :3].reshape(-1, 3))
    cloud = np.concatenate(points)
    aim = (cloud.min(axis=0) + cloud.max(axis=0)) / 2
    right = np.cross(VIEW, (0, 0, 1)) / math.hypot(*VIEW[:2])
    across, up, depth = np.array([right, np.cross(right, VIEW), VIEW]) @ (cloud - aim).T
    reach = np.maximum(np.abs(across) / aspect, np.abs(up))
    return aim, float((reach / (FILLING * math.tan(math.radians(FOV / 2))) - depth).max())


def _sky(distance: float) -> Mesh:
    """Behind all else, for where the camera looks downhill and past the floor's end."""
    right = np.cross(VIEW, (0, 0, 1))
    across = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) @ [right, np.cross(right, VIEW)]
    corners = 0.8 * FAR * distance * (VIEW + across)
    return Mesh(corners, np.array([(0, 1, 2), (0, 2, 3)]), SKY)


def _floor(square: float) -> list[Mesh]:
    """Chequered, so that the robot's own motion shows."""
    cells = np.array(list(itertools.product(range(-_SQUARES, _SQUARES), repeat=2)))
    meshes = []
    for parity, colour in enumerate(FLOOR):
        corners = cells[cells.sum(axis=1) % 2 == parity, None] + [(0, 0), (1, 0), (1, 1), (0, 1)]
        faces = np.arange(4 * len(corners)).reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
        meshes.append(
            Mesh(np.pad(square * corners.reshape(-1, 2), ((0, 0), (0, 1))), faces, colour)
        )
    return meshes
