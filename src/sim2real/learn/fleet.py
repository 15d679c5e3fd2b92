"""Many robots in batched MuJoCo, each with its own parameters, behind the shared motor model."""

import math
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch

from sim2real.errors import Refusal
from sim2real.learn.cores import cores
from sim2real.learn.ground import Ground
from sim2real.learn.truth import Truth
from sim2real.policy.contract import Contract
from sim2real.robot import floats
from sim2real.robot.profile import Profile
from sim2real.robot.profile_schema import Ranges
from sim2real.robot.state import Array, JointCommand
from sim2real.runtime.wiring import limits_for
from sim2real.sim import mjcf, parameters
from sim2real.sim.actuators import Drives
from sim2real.sim.parameters import DRAWN, Parameters

MAX_SUBSTEPS = 100
_LINK_FACTORS = ("link_mass", "link_inertia")
_UNUSED_STAGES = ("ISLAND", "SENSOR", "MIDPHASE", "ACTUATION")


class Fleet:
    """Unless `whole_body` collides, an episode must end before more than feet touch the ground."""

    def __init__(
        self,
        profile: Profile,
        contract: Contract,
        ranges: Ranges,
        start: Parameters,
        random: np.random.Generator,
        *,
        uneven: bool = False,
        whole_body: bool = False,
    ):
        """`start` is a batch that gives the fleet's size. Later draws must lie within `ranges`."""
        robots, period = len(start.delay), contract.period
        # numpy is quick only along an array's innermost axis, so that is the robots' throughout.
        drawn: dict[str, Any] = {name: np.asfortranarray(getattr(start, name)) for name in DRAWN}
        start = replace(start, **drawn)
        self.parameters = start
        self.power = np.ones(robots)
        """(robots,) the share of the profile's torque limits that each robot may use."""
        self._profile, self._contract = profile, contract
        self._torque_limit = limits_for(profile, contract).torque
        self._drives = Drives(profile, start, random)
        self.ground = Ground(profile, robots, uneven)

        model = mjcf.build_model(
            profile,
            parameters.nominal(profile),
            period,
            only_feet_collide=not whole_body,
            edit=self.ground.add_to,
        )
        for stage in _UNUSED_STAGES:
            model.opt.disableflags |= int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{stage}"))
        self._model, self.batch = model, Batch(model, robots, cores())
        self._dofs = np.array([model.joint(name).dofadr[0] for name in profile.joints])
        self._angles = np.array([model.joint(name).qposadr[0] for name in profile.joints])
        self._sites = np.array([model.site(name).id for name in profile.feet])
        self._base = model.body(profile.description.bodies[0].name).id
        self._ground_geoms = np.flatnonzero(model.geom_bodyid == 0)
        self._qpos, self._qvel = self.batch.bind("qpos"), self.batch.bind("qvel")
        self._site_positions = self.batch.bind("site_xpos")
        self._whole_body = whole_body
        if whole_body:
            self._origins = self.batch.bind("xpos")
        self._applied = self.batch.bind("qfrc_applied")

        # Newest first, and long enough for the longest delay.
        kept = math.ceil(max(ranges.delay or (0.0,)) / period) + 1
        self._targets = np.zeros((robots, kept, len(self._dofs)), order="F")
        self._fewest_substeps = _fewest_substeps(profile, contract, ranges)
        self.set_substeps(1)

    def set_substeps(self, substeps: int) -> None:
        """Take this many physics steps in a period, or more where the gains need it."""
        self.substeps = max(substeps, self._fewest_substeps)
        self.batch.expand("opt.timestep")[:] = self._contract.period / self.substeps
        self._in_force = np.asfortranarray(self._shares_in_force(slice(None)))

    def reset(self, robots: np.ndarray, drawn: Parameters, armature_in_links: np.ndarray) -> None:
        """Make these robots the drawn ones. `place` them next.

        Where `armature_in_links` holds, the armature is added to the links' inertia, as the
        engines without armature have it.
        """
        for name in DRAWN:
            getattr(self.parameters, name)[robots] = getattr(drawn, name)
        self._drives.reset(robots)
        self._in_force[robots] = self._shares_in_force(robots)
        batch, model, base, rows = self.batch, self._model, self._base, robots[:, None]
        masses = drawn.link_mass[:, None] * model.body_mass
        masses[:, base] += drawn.payload
        moved = armature_in_links[:, None] * drawn.armature
        inertias = (drawn.link_mass * drawn.link_inertia)[:, None, None] * model.body_inertia
        inertias[:, model.dof_bodyid[self._dofs]] += moved[..., None]
        batch.expand("body_mass")[robots] = masses
        batch.expand("body_inertia")[robots] = inertias
        batch.expand("body_ipos")[robots, base] = model.body_ipos[base] + drawn.com_shift
        batch.expand("opt.gravity")[robots, 2] = -drawn.gravity
        softness = mjcf.contact_reference(drawn.contact_time, drawn.restitution)
        batch.expand("geom_solref")[rows, self._ground_geoms] = softness[:, None]
        batch.expand("geom_friction")[rows, self._ground_geoms, 0] = drawn.ground_friction[:, None]
        batch.expand("dof_armature")[rows, self._dofs] = drawn.armature - moved
        batch.expand("dof_damping")[rows, self._dofs] = drawn.damping
        batch.expand("dof_frictionloss")[rows, self._dofs] = drawn.dry_friction
        batch.set_const(robots)

    def place(
        self,
        robots: np.ndarray,
        pose: Array,
        orientation: Array | None = None,
        position: Array | None = None,
    ) -> None:
        """Put robots at rest. Without a z in the (robots, 2 or 3) `position`, a foot is down."""
        batch, qpos = self.batch, self._qpos
        batch.reset(robots, stage=mujoco.mjtStage.mjSTAGE_NONE)
        qpos[robots[:, None], self._angles] = pose
        if orientation is not None:
            qpos[robots, 3:7] = np.roll(orientation, 1, axis=1)
        if position is not None:
            qpos[robots, : position.shape[1]] = position
        if position is None or position.shape[1] == 2:
            batch.forward(robots, stage=mujoco.mjtStage.mjSTAGE_POS)
            feet = self._feet()[robots]
            qpos[robots, 2] -= (feet[..., 2] - self.ground.heights(feet, robots)).min(axis=1)
        batch.forward(robots, stage=mujoco.mjtStage.mjSTAGE_POS)
        self._targets[robots] = self._contract.default_pose

    def push(self, robots: np.ndarray, velocity: Array) -> None:
        """Add (robots, 2) m/s to the bases' horizontal velocity."""
        self._qvel[robots, :2] += velocity

    def step(self, targets: Array) -> tuple[Array, Array]:
        """One policy period. Gives the most torque that a limit refused, and the mean square."""
        drives, contract = self._drives, self._contract
        self._targets[:, 1:] = self._targets[:, :-1]
        self._targets[:, 0] = targets + drives.target_error() if drives.noisy else targets
        delayed = np.einsum("rsk,rkj->rjs", self._in_force, self._targets, order="F")
        if self.ground.uneven:
            self.ground.move_tiles(self.batch, self._feet())
        zero, limit = np.zeros(()), np.outer(self._torque_limit, self.power).T
        tuned = drives.tuned(JointCommand(targets, zero, zero, contract.kp, contract.kd, limit))
        refused, squares = np.zeros_like(limit), np.zeros_like(limit)
        for substep in range(self.substeps):
            positions, velocities = self._qpos[:, self._angles], self._qvel[:, self._dofs]
            command = JointCommand(delayed[..., substep], zero, zero, tuned.kp, tuned.kd, limit)
            torque = drives.torque(command, positions, velocities, contract.period / self.substeps)
            self._applied[:, self._dofs] = drives.with_springs(torque, positions)
            self.batch.step()
            np.maximum(refused, np.abs(drives.refused), out=refused)
            squares += torque * torque
        return refused, squares / self.substeps

    def _shares_in_force(self, robots: np.ndarray | slice) -> Array:
        """(robots, substeps, kept): how much each kept target counts in each physics step.

        A target that arrives during a step counts for its share of it, so that a delay need not
        be a whole number of steps.
        """
        period, kept = self._contract.period, self._targets.shape[1]
        timestep = period / self.substeps
        arrivals = self.parameters.delay[robots, None, None] - period * np.arange(kept)
        ends = timestep * np.arange(1, self.substeps + 1)[:, None]
        return np.diff(np.clip((ends - arrivals) / timestep, 0, 1), axis=2, prepend=0)

    def truth(self) -> Truth:
        qpos, qvel, feet = self._qpos, self._qvel, self._feet()
        orientation = qpos[:, (4, 5, 6, 3)]
        rotation = np.array(floats.matrix([*orientation.T])).reshape(3, 3, -1).transpose(2, 0, 1)
        return Truth(
            qpos[:, self._angles],
            qvel[:, self._dofs],
            orientation,
            rotation,
            qpos[:, :3].copy(),
            np.einsum("rij,ri->rj", rotation, qvel[:, :3]),
            qvel[:, 3:6].copy(),
            feet,
            self.ground.heights(feet),
            self._legs() if self._whole_body else None,
        )

    def _legs(self) -> Array:
        shanks = self._model.site_bodyid[self._sites]
        joints = self._origins[:, np.column_stack([self._model.body_parentid[shanks], shanks])]
        return np.concatenate([joints, self._site_positions[:, self._sites, None]], axis=2)

    def _feet(self) -> Array:
        feet = np.asfortranarray(self._site_positions.take(self._sites, axis=1))
        feet[..., 2] -= self._profile.keys.feet.radius
        return feet


def _fewest_substeps(profile: Profile, contract: Contract, ranges: Ranges) -> int:
    """A PD torque held for h seconds oscillates without bound once (kp h² + 2 kd h) / I is 4."""
    lightest = parameters.nominal(profile)
    if ranges.armature is not None:
        lightest = replace(lightest, armature=ranges.armature[:, 0])
    least: dict[str, Any] = {
        name: np.array(min(getattr(ranges, name) or (1,))) for name in _LINK_FACTORS
    }
    lightest = replace(lightest, **least)
    strength, kp, kd = (
        1.0 if bounds is None else bounds[:, 1]
        for bounds in (ranges.strength, ranges.kp_factor, ranges.kd_factor)
    )
    model = mjcf.build_model(profile, lightest, contract.period)
    data, inertia = mujoco.MjData(model), np.zeros((model.nv, model.nv))
    data.qpos[[model.joint(name).qposadr[0] for name in profile.joints]] = contract.default_pose
    mujoco.mj_forward(model, data)
    mujoco.mj_fullM(model, data, inertia)
    dofs = [model.joint(name).dofadr[0] for name in profile.joints]
    mobility = np.linalg.inv(inertia)[np.ix_(dofs, dofs)]
    for substeps in range(1, MAX_SUBSTEPS + 1):
        h = contract.period / substeps
        gains = strength * (kp * contract.kp * h**2 + 2 * kd * contract.kd * h)
        if np.abs(np.linalg.eigvals(mobility * gains)).max() < 3.5:  # The rest is for other poses.
            return substeps
    raise Refusal(
        f"The joints of '{profile.name}' are too light to simulate at these gains. "
        "Lower policy.kd, or give the profile an actuators.armature."
    )
