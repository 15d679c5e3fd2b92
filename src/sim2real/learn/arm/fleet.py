"""Many arms in batched MuJoCo, each at its own table, behind the shared motor model."""

import math

import mujoco
import numpy as np
from mujoco.batch import Batch

from sim2real.learn.arm.task import ArmTask
from sim2real.learn.cores import cores
from sim2real.robot.state import Array, JointCommand
from sim2real.runtime.wiring import limits_for
from sim2real.sim import mjcf, parameters, tabletop
from sim2real.sim.actuators import Drives
from sim2real.sim.parameters import DRAWN

_UNUSED_STAGES = ("SENSOR", "MIDPHASE", "ACTUATION")


class ArmFleet:
    """A ball is no part of the physics, and so neither are contacts where there is one."""

    def __init__(self, task: ArmTask, robots: int, random: np.random.Generator):
        profile, period = task.profile, task.contract.period
        self._task, self._random = task, random
        self.parameters = parameters.draw(profile, task.ranges, random, robots)
        self._drives = Drives(profile, self.parameters, random)
        self._limit = limits_for(profile, task.contract).torque
        self._substeps = task.keys.physics.substeps
        self._timestep = period / self._substeps

        layout = tabletop.draw_layout(task.keys.kind, random)
        model = mjcf.build_model(
            profile, parameters.nominal(profile), self._timestep, layout=layout
        )
        for stage in _UNUSED_STAGES + (() if task.places else ("CONTACT",)):
            model.opt.disableflags |= int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{stage}"))
        self._model, self._batch = model, Batch(model, robots, cores())
        self._dofs = np.array([model.joint(name).dofadr[0] for name in profile.joints])
        self._qpos, self._qvel = self._batch.bind("qpos"), self._batch.bind("qvel")
        self._applied = self._batch.bind("qfrc_applied")
        self._object = self._qpos[:, -7:] if task.places else np.zeros((robots, 7))

        # Newest first, and long enough for the longest delay.
        kept = math.ceil(max(task.ranges.delay or (0.0,)) / period) + 1
        self._targets = np.zeros((robots, kept, len(self._dofs)))

    @property
    def joint_positions(self) -> Array:
        return self._qpos[:, self._dofs]

    @property
    def object_positions(self) -> Array:
        return self._object[:, :3].copy()

    @property
    def object_orientations(self) -> Array:
        return self._object[:, (4, 5, 6, 3)]

    @property
    def object_speeds(self) -> Array:
        return np.linalg.norm(self._qvel[:, -6:-3], axis=1) * self._task.places

    def reset(self, robots: np.ndarray, poses: Array, layouts: list[tabletop.Layout]) -> None:
        """Draw these robots anew, and put them at rest."""
        self._redraw(robots)
        self._batch.reset(robots, stage=mujoco.mjtStage.mjSTAGE_NONE)
        self._qpos[robots[:, None], self._dofs] = poses
        self._object[robots] = [
            [*one.position, math.cos(one.yaw / 2), 0, 0, math.sin(one.yaw / 2)] for one in layouts
        ]
        self._targets[robots] = (poses + self.parameters.encoder_offset[robots])[:, None]

    def nudge(self, robots: np.ndarray, velocities: Array) -> None:
        """Add (robots, 2) m/s to their cubes' level velocity."""
        self._qvel[robots, -6:-4] += velocities

    def step(self, targets: Array) -> None:
        """One policy period."""
        drives, contract = self._drives, self._task.contract
        self._targets[:, 1:] = self._targets[:, :-1]
        self._targets[:, 0] = targets + drives.target_error() if drives.noisy else targets
        middles = self._timestep * (np.arange(self._substeps) + 0.5)
        ages = np.ceil((self.parameters.delay - middles[:, None]) / contract.period).astype(int)
        zero = np.zeros(())
        tuned = drives.tuned(JointCommand(targets, zero, zero, contract.kp, contract.kd, zero))
        for delayed in self._targets[np.arange(len(targets)), ages]:
            positions, velocities = self._qpos[:, self._dofs], self._qvel[:, self._dofs]
            command = JointCommand(delayed, zero, zero, tuned.kp, tuned.kd, self._limit)
            torque = drives.torque(command, positions, velocities, self._timestep)
            self._applied[:, self._dofs] = drives.with_springs(torque, positions)
            self._batch.step()

    def _redraw(self, robots: np.ndarray) -> None:
        task, random, batch, model = self._task, self._random, self._batch, self._model
        drawn = parameters.draw(task.profile, task.ranges, random, len(robots))
        for name in DRAWN:
            getattr(self.parameters, name)[robots] = getattr(drawn, name)
        self._drives.reset(robots)
        keys, table = task.keys.randomization, model.geom("ground").id
        masses = np.outer(drawn.link_mass, np.ones(model.nbody))
        masses[:, model.body(mjcf.OBJECT).id] = random.uniform(*keys.cube_mass, len(robots))
        friction = np.outer(random.uniform(*keys.grip_friction, len(robots)), np.ones(model.ngeom))
        friction[:, table] = drawn.ground_friction
        batch.expand("body_mass")[robots] = masses * model.body_mass
        inertias = masses * drawn.link_inertia[:, None]
        batch.expand("body_inertia")[robots] = inertias[..., None] * model.body_inertia
        batch.expand("geom_friction")[robots, :, 0] = friction
        softness = mjcf.contact_reference(drawn.contact_time, drawn.restitution)
        batch.expand("geom_solref")[robots, table] = softness
        batch.expand("opt.gravity")[robots, 2] = -drawn.gravity
        losses = {"armature": drawn.armature, "damping": drawn.damping}
        for name, values in (losses | {"frictionloss": drawn.dry_friction}).items():
            batch.expand(f"dof_{name}")[robots[:, None], self._dofs] = values
        batch.set_const(robots)
