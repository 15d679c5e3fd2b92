"""Many robots in batched MuJoCo, each with its own parameters, behind the shared motor model."""

import math
from dataclasses import dataclass, replace

import mujoco
import numpy as np
from mujoco.batch import Batch
from scipy.spatial.transform import Rotation

from sim2real.errors import Refusal
from sim2real.policy.contract import Contract
from sim2real.robot.profile import Profile
from sim2real.robot.profile_schema import Ranges
from sim2real.robot.state import Array
from sim2real.sim import mjcf, parameters
from sim2real.sim.actuators import Motors
from sim2real.sim.parameters import DRAWN, Parameters

MAX_SUBSTEPS = 100
_UNUSED_STAGES = ("ISLAND", "SENSOR", "MIDPHASE", "ACTUATION")
_FULL_STRENGTH = np.ones(1)


@dataclass(frozen=True, slots=True)
class Truth:
    """The simulator's own state, with a row for each robot. Joints are in the profile's order."""

    joint_positions: Array  # (robots, joints) rad
    joint_velocities: Array  # (robots, joints) rad/s
    orientation: Array  # (robots, 4) base to world
    rotation: Array  # (robots, 3, 3) base to world
    position: Array  # (robots, 3) m, of the base
    linear_velocity: Array  # (robots, 3) m/s, base frame
    angular_velocity: Array  # (robots, 3) rad/s, base frame
    feet: Array  # (robots, feet, 3) m, each foot's lowest point in the world


@dataclass(frozen=True, slots=True)
class Build:
    """The ways in which simulators differ on one and the same robot. Each is (robots,)."""

    contact_time: Array  # s, the time constant of the ground's softness
    armature_in_links: np.ndarray  # as engines without armature have it: added to link inertia


class Fleet:
    """Only the feet touch the ground, so an episode must end before anything else would."""

    def __init__(self, profile: Profile, contract: Contract, ranges: Ranges, start: Parameters):
        """`start` is a batch that gives the fleet's size. Later draws must lie within `ranges`."""
        robots, period = len(start.delay), contract.period
        self.parameters = start
        self.power = np.ones(robots)
        """(robots,) the share of the profile's torque limits that each robot may use."""
        self._profile, self._contract, self._motors = profile, contract, Motors(profile)

        model = mjcf.build_model(
            profile, parameters.nominal(profile), period, only_feet_collide=True
        )
        model.opt.solver, model.opt.iterations = mujoco.mjtSolver.mjSOL_PGS, 7
        for stage in _UNUSED_STAGES:
            model.opt.disableflags |= int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{stage}"))
        self._model, self._batch = model, Batch(model, robots)
        self._dofs = np.array([model.joint(name).dofadr[0] for name in profile.joints])
        self._angles = np.array([model.joint(name).qposadr[0] for name in profile.joints])
        self._sites = np.array([model.site(name).id for name in profile.feet])
        self._base = model.body(profile.description.bodies[0].name).id
        self._ground = model.geom("ground").id
        self._qpos, self._qvel = self._batch.bind("qpos"), self._batch.bind("qvel")
        self._site_positions = self._batch.bind("site_xpos")
        self._applied = self._batch.bind("qfrc_applied")

        # Newest first, and long enough for the longest delay.
        kept = math.ceil(max(ranges.delay or (0.0,)) / period) + 1
        self._targets = np.zeros((robots, kept, len(self._dofs)))
        self._fewest_substeps = _fewest_substeps(profile, contract, ranges)
        self.set_substeps(1)

    def set_substeps(self, substeps: int) -> None:
        """Take this many physics steps in a period, or more where the gains need it."""
        self.substeps = max(substeps, self._fewest_substeps)
        self._batch.expand("opt.timestep")[:] = self._contract.period / self.substeps

    def reset(self, robots: np.ndarray, drawn: Parameters, build: Build, pose: Array) -> None:
        """Make these robots the drawn ones, at rest in a pose with a foot on the ground."""
        for name in DRAWN:
            getattr(self.parameters, name)[robots] = getattr(drawn, name)
        batch, model, base = self._batch, self._model, self._base
        batch.expand("body_mass")[robots, base] = model.body_mass[base] + drawn.payload
        batch.expand("body_ipos")[robots, base] = model.body_ipos[base] + drawn.com_shift
        batch.expand("geom_friction")[robots, self._ground, 0] = drawn.ground_friction
        batch.expand("geom_solref")[robots, self._ground, 0] = build.contact_time
        rows = robots[:, None]
        links, moved = (
            model.dof_bodyid[self._dofs],
            build.armature_in_links[:, None] * drawn.armature,
        )
        batch.expand("body_inertia")[rows, links] = model.body_inertia[links] + moved[..., None]
        batch.expand("dof_armature")[rows, self._dofs] = drawn.armature - moved
        batch.expand("dof_damping")[rows, self._dofs] = drawn.damping
        batch.expand("dof_frictionloss")[rows, self._dofs] = drawn.dry_friction
        batch.set_const(robots)
        batch.reset(robots, stage=mujoco.mjtStage.mjSTAGE_NONE)
        self._qpos[rows, self._angles] = pose
        self._qpos[robots, 2] = [self._profile.base_height(one) for one in pose]
        batch.forward(robots, stage=mujoco.mjtStage.mjSTAGE_POS)
        self._targets[robots] = self._contract.default_pose

    def push(self, robots: np.ndarray, velocity: Array) -> None:
        """Add (robots, 2) m/s to the bases' horizontal velocity."""
        self._qvel[robots, :2] += velocity

    def step(self, targets: Array) -> tuple[Array, Array]:
        """One policy period. Gives the most torque that a limit refused, and the mean square."""
        own, kp, kd = self.parameters, self._contract.kp, self._contract.kd
        self._targets[:, 1:] = self._targets[:, :-1]
        self._targets[:, 0] = targets
        # The motors close their loop on the encoders, offsets included.
        delayed = self._delayed() - own.encoder_offset[:, None]
        limit = self.power[:, None] * self._profile.allowed.torque
        refused, squares = np.zeros_like(targets), np.zeros_like(targets)
        for substep in range(self.substeps):
            velocities = self._qvel.take(self._dofs, axis=1)
            error = delayed[:, substep] - self._qpos.take(self._angles, axis=1)
            wanted = kp * error - kd * velocities
            allowed = np.minimum(np.maximum(wanted, -limit), limit)
            rated = self._motors.torque(allowed, velocities, _FULL_STRENGTH)
            torque = own.strength * rated
            self._applied[:, self._dofs] = torque
            self._batch.step()
            np.maximum(refused, np.abs(wanted - rated), out=refused)
            squares += torque * torque
        return refused, squares / self.substeps

    def _delayed(self) -> Array:
        """(robots, substeps, joints): the target in force, averaged over each physics step.

        A target that arrives during a step counts for its share of it, so that a delay need not
        be a whole number of steps.
        """
        period, kept = self._contract.period, self._targets.shape[1]
        timestep = period / self.substeps
        arrivals = self.parameters.delay[:, None, None] - period * np.arange(kept)
        ends = timestep * np.arange(1, self.substeps + 1)[:, None]
        arrived = np.clip((ends - arrivals) / timestep, 0, 1)
        return np.diff(arrived, axis=2, prepend=0) @ self._targets

    def truth(self) -> Truth:
        orientation = self._qpos.take((4, 5, 6, 3), axis=1)
        rotation = Rotation.from_quat(orientation).as_matrix()
        return Truth(
            self._qpos.take(self._angles, axis=1),
            self._qvel.take(self._dofs, axis=1),
            orientation,
            rotation,
            self._qpos[:, :3].copy(),
            np.einsum("rij,ri->rj", rotation, self._qvel[:, :3]),
            self._qvel[:, 3:6].copy(),
            self._site_positions.take(self._sites, axis=1) - (0, 0, self._profile.keys.feet.radius),
        )


def _fewest_substeps(profile: Profile, contract: Contract, ranges: Ranges) -> int:
    """A PD torque held for h seconds oscillates without bound once (kp h² + 2 kd h) / I is 4."""
    lightest = parameters.nominal(profile)
    if ranges.armature is not None:
        lightest = replace(lightest, armature=ranges.armature[:, 0])
    strength = 1.0 if ranges.strength is None else ranges.strength[:, 1]
    model = mjcf.build_model(profile, lightest, contract.period)
    data, inertia = mujoco.MjData(model), np.zeros((model.nv, model.nv))
    data.qpos[[model.joint(name).qposadr[0] for name in profile.joints]] = contract.default_pose
    mujoco.mj_forward(model, data)
    mujoco.mj_fullM(model, data, inertia)
    dofs = [model.joint(name).dofadr[0] for name in profile.joints]
    mobility = np.linalg.inv(inertia)[np.ix_(dofs, dofs)]
    for substeps in range(1, MAX_SUBSTEPS + 1):
        h = contract.period / substeps
        gains = strength * (contract.kp * h**2 + 2 * contract.kd * h)
        if np.abs(np.linalg.eigvals(mobility * gains)).max() < 3.5:  # The rest is for other poses.
            return substeps
    raise Refusal(
        f"The joints of '{profile.name}' are too light to simulate at these gains. "
        "Lower policy.kd, or give the profile an actuators.armature."
    )
