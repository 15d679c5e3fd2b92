"""Replaying windows of a log's commands open-loop, on several robots at once, in batched MuJoCo."""

from collections.abc import Mapping

import mujoco
import numpy as np
from mujoco.batch import Batch

from sim2real.adapt.identification.trace import TIMESTEP, Rows, Trace, torque
from sim2real.robot.state import GRAVITY, Array
from sim2real.sim import mjcf
from sim2real.sim.actuators import Motors, steady_armature
from sim2real.sim.parameters import nominal


class Rollouts:
    """Each window starts from the measured state. From then on only the commands are the log's."""

    def __init__(self, trace: Trace, windows: Rows, fixed_base: bool):
        profile = trace.profile
        self._trace, self._windows, self._fixed = trace, windows, fixed_base
        self._motors, self._nominal = Motors(profile), nominal(profile)
        self._model = model = mjcf.build_model(
            profile, self._nominal, TIMESTEP, fixed_height=0.0 if fixed_base else None
        )
        unused = ["SENSOR", "ACTUATION", "ISLAND", "AUTORESET", *["CONTACT"] * fixed_base]
        for stage in unused:
            model.opt.disableflags |= int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{stage}"))
        self._dofs = np.array([model.joint(name).dofadr[0] for name in profile.joints])
        self._angles = np.array([model.joint(name).qposadr[0] for name in profile.joints])
        self._base = model.body(mjcf.body_name(profile.description.bodies[0].name)).id
        self._trunk = model.body(mjcf.body_name(profile.description.bodies[profile.trunk].name)).id
        self._lightest = steady_armature(profile, np.median(trace.commands[:, 2], axis=0), TIMESTEP)
        self._positions = trace.smooth(trace.positions)[windows[:, 0]]
        self._velocities = trace.smooth(trace.positions, 1)[windows[:, 0]]
        self._measured = trace.positions[windows[:, 1:]]

    def rmse(self, robot: Mapping[str, Array]) -> float:
        """rad over all joints, for one robot."""
        errors = self.errors({name: np.asarray(value)[None] for name, value in robot.items()})
        return float(np.sqrt(np.mean(errors**2)))

    def errors(self, robots: Mapping[str, Array]) -> Array:
        """(robots, samples, joints) rad, simulated less measured.

        `robots` holds quantities of `Parameters` with a leading axis. The rest are nominal.
        """
        trace, (windows, samples, joints) = self._trace, self._measured.shape
        count = len(robots["delay"])

        def each(name: str) -> Array:
            usual = getattr(self._nominal, name)
            values = np.broadcast_to(robots.get(name, usual), (count, *usual.shape))
            return np.repeat(values, windows, axis=0)

        batch, model, trunk = Batch(self._model, count * windows), self._model, self._trunk
        for field, name in (("damping", "damping"), ("frictionloss", "dry_friction")):
            batch.expand(f"dof_{field}")[:, self._dofs] = each(name)
        batch.expand("dof_armature")[:, self._dofs] = np.maximum(each("armature"), self._lightest)
        batch.expand("body_mass")[:, trunk] = model.body_mass[trunk] + each("payload")
        batch.expand("body_ipos")[:, trunk] = model.body_ipos[trunk] + each("com_shift")
        batch.set_const()
        qpos, qvel, applied = map(batch.bind, ("qpos", "qvel", "qfrc_applied"))
        strength, offset = each("strength"), each("encoder_offset")
        qpos[:, self._angles] = np.tile(self._positions, (count, 1)) - offset
        qvel[:, self._dofs] = np.tile(self._velocities, (count, 1))
        mjcf.place_followers(model, qpos)
        self._place_base(batch, count)

        delays, which = np.unique(robots["delay"], return_inverse=True)
        starts = trace.times[self._windows[:, 0]] - delays[:, None]
        substeps = round(trace.period / TIMESTEP)
        found = np.empty((count * windows, samples, joints))
        positions = qpos.take(self._angles, axis=1) + offset
        for step in range(samples * substeps):
            commands = trace.commands_over(starts + step * TIMESTEP, TIMESTEP)[which]
            commands, velocities = commands.reshape(-1, 4, joints), qvel.take(self._dofs, axis=1)
            applied[:, self._dofs] = strength * torque(
                self._motors, commands, positions, velocities
            )
            batch.step()
            found[:, step // substeps] = positions = qpos.take(self._angles, axis=1) + offset
        errors = found.reshape(count, windows, samples, joints) - self._measured
        return np.nan_to_num(errors, nan=np.pi).clip(-np.pi, np.pi).reshape(count, -1, joints)

    def _place_base(self, batch: Batch, count: int) -> None:
        trace, first = self._trace, self._windows[:, 0]
        if self._fixed:
            up = trace.up[self._windows].mean(axis=1)
            up /= np.linalg.norm(up, axis=1, keepdims=True)
            batch.expand("opt.gravity")[:] = np.tile(-GRAVITY * up, (count, 1))
            return
        assert trace.orientations is not None and trace.gyro is not None
        assert trace.base_velocities is not None
        qpos, qvel = batch.bind("qpos"), batch.bind("qvel")
        qpos[:, :3] = 0
        qpos[:, 3:7] = np.tile(np.roll(trace.orientations[first], 1, axis=1), (count, 1))
        feet, turns = batch.bind("site_xpos"), batch.bind("xmat")
        batch.forward(stage=mujoco.mjtStage.mjSTAGE_POS)
        qpos[:, 2] = trace.profile.keys.feet.radius - feet[:, :, 2].min(axis=1)
        velocities = np.tile(trace.base_velocities[first], (count, 1))
        qvel[:, :3] = np.einsum("rij,rj->ri", turns[:, self._base].reshape(-1, 3, 3), velocities)
        qvel[:, 3:6] = np.tile(trace.smooth(trace.gyro)[first], (count, 1))
