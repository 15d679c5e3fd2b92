"""The robot with its meshes, on its ground or at its table."""

import itertools
from typing import Any

import numpy as np
import viser
from viser.transforms import SO3

from sim2real.evaluate.snapshot import Snapshot
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.robot.visuals import Mesh, merged, meshes_of, tool_and_part
from sim2real.sim.terrain import FLAT, Surface

GROUND, GOAL = (205, 210, 200), (110, 200, 150)
GATE, FENCE, HALO = (70, 110, 170), (200, 60, 60), (255, 140, 0)
FOLLOWING = 0.3  # of the way to the robot, that the picture moves with each snapshot


class Scene:
    """The ground moves under the robot, so that it stays in the middle however far it walks.

    One that flies is too quick for that, so its whole room is shown, and stands still.
    """

    def __init__(self, server: viser.ViserServer, profile: Profile):
        self._scene, self._profile = server.scene, profile
        self._world = self._scene.add_frame("/world", show_axes=False)
        self._base = self._scene.add_frame("/world/robot", show_axes=False)
        self._bodies = []
        for index, meshes in enumerate(meshes_of(profile)):
            name = f"/world/robot/{index}"
            self._bodies.append(self._scene.add_frame(name, show_axes=False))
            self._draw(name, meshes)
        poses = profile.description.poses(
            dict(zip(profile.joints, profile.keys.poses.stand, strict=True))
        )
        size = max(0.3, float(np.linalg.norm(np.ptp([pose[:3, 3] for pose in poses], axis=0))))
        middle = np.array([0.4 * size * profile.fixed_base, 0, 0.4 * size])
        away = np.array([1.1, -1.3, 0.6])
        self._plumb: Any = None
        if flight := profile.keys.flight:
            fence = np.array(flight.fence, float)
            middle, size = fence.mean(axis=1), float(np.linalg.norm(np.ptp(fence, axis=1)))
            away = np.array([0.25, -0.75, 0.45])
            self._draw_room(fence, size)
        cell = 0.1 if size < 0.4 else 0.25
        self._scene.add_grid("/world/grid", 400, 400, cell_size=cell, fade_distance=20 * size)
        server.initial_camera.look_at = middle
        server.initial_camera.position = middle + size * away
        self._terrain: Surface = FLAT
        self._laid: object = None
        self._object: Any = None
        self._goal: Any = None

    def lay(self, terrain: Surface) -> None:
        if terrain != self._terrain:
            self._terrain = terrain
            colour = GATE if self._profile.rotors else GROUND
            self._draw("/world/ground", merged([Mesh.of(box, colour) for box in terrain.shapes()]))

    def show(self, snapshot: Snapshot) -> None:
        profile = self._profile
        position, orientation = snapshot.base(profile)
        self._base.position, self._base.wxyz = position, np.roll(orientation, 1)
        if self._plumb:
            self._plumb.points = np.array([[position, position * (1, 1, 0)]], np.float32)
        else:
            centre = -position + (0, 0, position[2] - self._terrain.height(*position[:2]))
            behind = centre - self._world.position
            self._world.position = centre - behind * (1 - FOLLOWING) * (np.abs(behind).max() < 1)
        angles = dict(zip(profile.joints, np.nan_to_num(snapshot.joint_positions), strict=True))
        for body, pose in zip(self._bodies, profile.description.poses(angles), strict=True):
            body.position, body.wxyz = pose[:3, 3], _wxyz(pose)
        if (layout := snapshot.layout) and (table := snapshot.table):
            if (layout.kind, layout.workplace) != self._laid:
                self._laid = layout.kind, layout.workplace
                self._object = self._scene.add_frame("/world/object", show_axes=False)
                self._draw("/world/object", [layout.mesh])
                self._goal = self._scene.add_cylinder(
                    "/world/goal", layout.shape.extents[0], 1e-3, GOAL
                )
            self._object.position, self._object.wxyz = table.position, np.roll(table.orientation, 1)
            self._goal.visible = layout.goal is not None
            if layout.goal is not None:
                self._goal.position = (*layout.goal[:2], 0)
        if (part := snapshot.part) and snapshot.goal is not None and profile.hand:
            if (laid := (part, *snapshot.goal)) != self._laid:
                self._laid = laid
                self._object = self._scene.add_frame("/world/tool", show_axes=False)
                tool, block = tool_and_part(part, snapshot.goal)
                self._draw("/world/tool", [tool])
                self._draw("/world/part", [block])
            pose = profile.hand.pose(np.nan_to_num(snapshot.joint_positions))
            self._object.position, self._object.wxyz = pose[:3, 3], _wxyz(pose)

    def pick(self, origin: Array, direction: Array) -> Array | None:
        """(3,) m in the base frame, where a ray of the picture meets the floor, if it does."""
        if origin[2] <= 0 or direction[2] > -0.02:
            return None
        place = origin - direction * origin[2] / direction[2] - self._world.position
        self._scene.add_cylinder("/world/picked", 0.12, 0.01, GOAL, position=place)
        return np.asarray(SO3(self._base.wxyz).inverse() @ (place - self._base.position))

    def _draw_room(self, fence: Array, size: float) -> None:
        """The (3, 2) fence, and a halo and a plumb line by which to find so small a robot."""
        corners = np.array(list(itertools.product(*fence)))
        edges = [(a, b) for a, b in itertools.combinations(corners, 2) if (a != b).sum() == 1]
        self._scene.add_line_segments("/world/fence", np.array(edges), FENCE)
        self._scene.add_icosphere("/world/robot/halo", size / 50, HALO, opacity=0.4)
        self._plumb = self._scene.add_line_segments("/world/plumb", np.zeros((1, 2, 3)), HALO)

    def _draw(self, name: str, meshes: list[Mesh]) -> None:
        for index, mesh in enumerate(meshes):
            self._scene.add_mesh_simple(
                f"{name}/{index}", mesh.vertices, mesh.faces, color=mesh.colour, flat_shading=True
            )


def _wxyz(pose: Array) -> Array:
    return np.asarray(SO3.from_matrix(pose[:3, :3]).wxyz)
