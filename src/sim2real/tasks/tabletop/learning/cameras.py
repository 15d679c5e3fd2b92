"""A frame for each arm of a batch, in looks that keep changing."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from sim2real.policy.camera import shrink
from sim2real.robot.state import Array, Pixels
from sim2real.sim.looks import Look, draw_look, plain_look
from sim2real.sim.renderer import find_renderer
from sim2real.tasks.tabletop import sighting as sightings
from sim2real.tasks.tabletop.command import Scene
from sim2real.tasks.tabletop.recipe import TabletopRecipe

FRAMES_A_LOOK = 4  # A student has no memory of frames, so a look need not last an episode.
Pose = tuple[Array, Array | None, Array]
"""The arguments of `Renderer.render`."""


@dataclass(frozen=True, slots=True)
class Frames:
    pixels: Pixels  # (robots, height, width, 3), at the contract's size
    places: Array  # (robots, 2, 2) x and y of the object and of the hand, from -1 to 1 across them


class Cameras:
    def __init__(self, task: TabletopRecipe, random: np.random.Generator):
        self._task, self._random = task, random
        self._renderer = find_renderer("mujoco")(
            task.profile, task.keys.kind, workplace=task.workplace
        )

    def frames(self, scene: Scene, absent: np.ndarray) -> Frames:
        """Where the (robots,) `absent` holds, the object is left out of the picture."""
        task, angles = self._task, scene.joint_positions
        points = np.stack([scene.object_positions, task.hand.position(angles)], axis=1)
        points = sightings.in_frame(task.lens.pose(angles)[:, None], points)
        pixels = np.empty((len(angles), *task.camera.shape[1:], 3), np.uint8)
        places, order = np.empty((len(angles), 2, 2)), self._random.permutation(len(angles))
        for robots in np.array_split(order, math.ceil(len(order) / FRAMES_A_LOOK)):
            things = (None if absent[robot] else scene.object_positions[robot] for robot in robots)
            poses = zip(angles[robots], things, scene.object_orientations[robots], strict=True)
            look, pixels[robots] = self._take(list(poses))
            places[robots] = self._places(points[robots], look)
        return Frames(pixels, places)

    def close(self) -> None:
        self._renderer.close()

    def _take(self, poses: list[Pose]) -> tuple[Look, Pixels]:
        """A new look, and a frame of each pose in it."""
        look = plain_look(self._task.workplace)
        if looks := self._task.keys.looks:
            self._renderer.show(look := draw_look(looks, self._random, self._task.workplace))
        whole = np.array([self._renderer.render(*pose) for pose in poses])
        return look, shrink(whole, self._task.camera)

    def _places(self, points: Array, look: Look) -> Array:
        """Where points in the frame of the profile's camera appear through the look's lens."""
        lens, camera = look.lens, self._task.profile.keys.camera
        assert camera
        usual, own = np.tan(np.radians(camera.fov_degrees + np.array([0, lens.widening])) / 2)
        seen = (points - lens.shift) @ Rotation.from_rotvec(lens.turn).as_matrix()
        return sightings.slopes(seen) * usual / (own * self._task.view)
