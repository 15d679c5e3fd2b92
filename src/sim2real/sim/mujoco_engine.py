"""MuJoCo, one robot at a time."""

from collections.abc import Sequence

import mujoco
import numpy as np

from sim2real.robot import rotations
from sim2real.robot.state import Array
from sim2real.sim.engine import BaseState, Engine, Force, Scene
from sim2real.sim.mjcf import OBJECT, body_name, build_model, place_followers
from sim2real.sim.tabletop import TabletopState

_XYZW = np.array([4, 5, 6, 3])  # of a free joint, whose quaternion starts with w
_NONE = np.zeros(3)


class MuJoCoEngine(Engine):
    name = "mujoco"

    def __init__(self, scene: Scene):
        self._scene = scene
        hanging = scene.height if scene.fixed_base else None
        self.model = build_model(
            scene.profile,
            scene.parameters,
            scene.timestep,
            fixed_height=hanging,
            terrain=scene.terrain,
            layout=scene.layout,
        )
        turn = np.roll(scene.orientation, 1)
        if scene.fixed_base:
            self.model.body_pos[1], self.model.body_quat[1] = scene.position, turn
        self.data = mujoco.MjData(self.model)
        joints = [self.model.joint(name) for name in scene.profile.hinges]
        self._positions = np.array([joint.qposadr[0] for joint in joints], int)
        self._dofs = np.array([joint.dofadr[0] for joint in joints], int)
        self._qpos, self._qvel = self.data.qpos, self.data.qvel
        self._applied, self._sensed = self.data.qfrc_applied, self.data.sensordata
        self._bodies = [
            self.model.body(body_name(b.name)).id for b in scene.profile.description.bodies
        ]
        self._forces: Sequence[Force] = ()
        self._qpos[self._positions] = scene.pose[: len(joints)]
        place_followers(self.model, self._qpos)
        if not scene.fixed_base:
            self._qpos[:3], self._qpos[3:7] = scene.position, turn
        mujoco.mj_forward(self.model, self.data)
        self._window = None
        if scene.gui:
            from sim2real.sim.mujoco_window import Window  # It loads OpenGL.

            self._window = Window(self.model, self._qpos, close_up=scene.profile.fixed_base)

    def step(self, torque: Array) -> None:
        self._applied[:] = 0
        self._applied[self._dofs] = torque
        for force in self._forces:
            data, body = self.data, self._bodies[force.body]
            point = data.xpos[body] + data.xmat[body].reshape(3, 3) @ force.point
            turning = _NONE if force.torque is None else force.torque
            mujoco.mj_applyFT(self.model, data, force.vector, turning, point, body, self._applied)
        mujoco.mj_step(self.model, self.data)
        if self._window:
            self._window.show(self._qpos)

    def set_timestep(self, seconds: float) -> bool:
        self.model.opt.timestep = seconds
        return True

    def joints(self) -> tuple[Array, Array]:
        return self._qpos[self._positions], self._qvel[self._dofs]

    def base(self) -> BaseState:
        if self._scene.fixed_base:
            position, orientation = self._scene.position, self._scene.orientation.copy()
            return BaseState(position, orientation, np.zeros(3), np.zeros(3))
        orientation = self._qpos[_XYZW]
        angular = rotations.matrix(orientation) @ self._qvel[3:6]
        return BaseState(self._qpos[:3].copy(), orientation, self._qvel[:3].copy(), angular)

    def foot_forces(self) -> Array:
        return self._sensed.copy()

    def cube(self) -> TabletopState:
        pairs = self.model.geom_bodyid[self.data.contact.geom]
        touched = ((pairs == self.model.body(OBJECT).id).any(axis=1) & pairs.all(axis=1)).any()
        pose, speed = self._qpos[-7:], float(np.linalg.norm(self._qvel[-6:-3]))
        return TabletopState(pose[:3].copy(), pose[_XYZW], speed, bool(touched))

    def push(self, velocity: Array) -> None:
        if not self._scene.fixed_base:
            self._qvel[:3] += velocity

    def exert(self, forces: Sequence[Force]) -> None:
        self._forces = forces

    def close(self) -> None:
        if self._window:
            self._window.close()
            self._window = None
