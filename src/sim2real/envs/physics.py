"""Many robots in batched MuJoCo, each with its own parameters, behind the shared motor model."""

import fnmatch
import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np

from sim2real.envs.batch import make_batch
from sim2real.envs.bumpers import bumpers
from sim2real.envs.ground import Ground
from sim2real.envs.keys import PhysicsKeys
from sim2real.envs.loose_object import LooseObject
from sim2real.envs.truth import Truth
from sim2real.envs.welding import Welds
from sim2real.errors import Refusal, suggest
from sim2real.policy.contract import Contract
from sim2real.robot import floats
from sim2real.robot.profile import Profile
from sim2real.robot.profile_schema import Ranges
from sim2real.robot.state import Array, JointCommand, level
from sim2real.runtime.wiring import limits_for
from sim2real.sim import mjcf, parameters
from sim2real.sim.actuators import Drives
from sim2real.sim.parameters import DRAWN, Parameters
from sim2real.sim.tabletop import Layout

MAX_SUBSTEPS = 100
_LINK_FACTORS = ("link_mass", "link_inertia")
_STAGE = mujoco.mjtDisableBit
_USUAL = PhysicsKeys()
IMPLICIT = 0.6
"""Damping that acts on a step's last velocity is an armature of kd × the step. Half of that only
makes up for holding a torque through the step, and a little more keeps any joint stable."""


class BatchPhysics:
    """Unless `whole_body` collides, an episode must end before more than feet touch the ground.

    On uneven ground, `bumpers` stand for the rest of the body.
    """

    def __init__(
        self,
        profile: Profile,
        contract: Contract,
        ranges: Ranges,
        start: Parameters,
        random: np.random.Generator,
        keys: PhysicsKeys = _USUAL,
        *,
        uneven: bool = False,
        whole_body: bool = False,
        layout: Layout | None = None,
        warp: str | None = None,
    ):
        """`start` gives the batch's size. Later draws must lie within `ranges`."""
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

        self.refused_torque = np.zeros_like(start.strength)
        """(robots, joints) N·m asked for beyond the limits in the last period, at its largest."""
        self.squared_torque = np.zeros_like(start.strength)
        """(robots, joints) N²·m², the mean of what was delivered in it."""

        self.unheard = np.zeros(robots, dtype=np.int64)
        """(robots,) for how many more periods each one's motors keep their last targets."""

        self._bumpers = bumpers(profile) if whole_body and uneven else []
        self._welds = Welds(profile, contract, keys.welded)
        self._implicit = IMPLICIT * keys.implicit_damping * contract.kd
        self._touchable: list[str] = []  # the link of each shape that collides
        model = mjcf.build_model(
            profile,
            parameters.nominal(profile),
            period,
            only_feet_collide=uneven or not whole_body,
            layout=layout,
            edit=self._edit,
        )
        # Contacts are measured once a term asks for them. Nothing touches an object that floats.
        unused = [_STAGE.mjDSBL_SENSOR, _STAGE.mjDSBL_MIDPHASE, _STAGE.mjDSBL_ACTUATION]
        if not (layout and layout.solid):
            unused.append(_STAGE.mjDSBL_CONTACT if layout else _STAGE.mjDSBL_ISLAND)
        model.opt.disableflags |= sum(map(int, unused))
        self._model, self.batch = model, make_batch(model, robots, warp)
        self._forces: Array | None = None
        self._site_turns: Array | None = None
        self.object = LooseObject(model, self.batch, layout.solid) if layout else None
        self._moving = self._welds.moving
        joints = [model.joint(name) for name in np.array(profile.joints)[self._moving]]
        self._dofs = np.array([joint.dofadr[0] for joint in joints])
        self._angles = np.array([joint.qposadr[0] for joint in joints])
        self._sites = np.array([model.site(name).id for name in profile.feet], int)
        self._base = model.body(mjcf.body_name(profile.description.bodies[0].name)).id
        self._trunk = model.body(mjcf.body_name(profile.description.bodies[profile.trunk].name)).id
        self._links = slice(model.nbody - bool(layout))
        self._armature = np.zeros((robots, len(self._dofs))) + model.dof_armature[self._dofs]
        self._floating = bool(model.body_jntnum[self._base])
        self._ground_geoms = np.flatnonzero(model.geom_bodyid == 0)
        self._qpos, self._qvel = self.batch.bind("qpos"), self.batch.bind("qvel")
        self._site_positions = self.batch.bind("site_xpos")
        self._origins = self.batch.bind("xpos") if whole_body and profile.feet else None
        self._shins = model.site_bodyid[self._sites]
        self._applied = self.batch.bind("qfrc_applied")
        self.wrench = self._applied[:, : 6 * self._floating]
        """(robots, 6) on a floating base, until a reset: N in the world frame, N·m in its own."""
        if self._bumpers:
            self.batch.bind("geom_xpos")

        # Newest first, and long enough for the longest delay.
        kept = math.ceil(max(ranges.delay or (0.0,)) / period) + 1
        self._targets = np.zeros((robots, kept, len(profile.joints)), order="F")
        self._fewest_substeps = _fewest_substeps(profile, contract, ranges, self._implicit)
        self.substeps = 0
        self.set_substeps(1)

    def set_substeps(self, substeps: int) -> None:
        """Take this many physics steps in a period, or more where the gains need it."""
        before, self.substeps = self.substeps, max(substeps, self._fewest_substeps)
        self.batch.expand("opt.timestep")[:] = self._contract.period / self.substeps
        self._in_force = np.asfortranarray(self._shares_in_force(slice(None)))
        if self.substeps != before and self._implicit.any():
            self._set_armature(np.arange(len(self.power)))
            self.batch.set_const()

    def _set_armature(self, robots: np.ndarray) -> None:
        added = self._implicit[self._moving] * self._contract.period / self.substeps
        armature = self.batch.expand("dof_armature")
        armature[robots[:, None], self._dofs] = self._armature[robots] + added

    def assign(self, robots: np.ndarray, drawn: Parameters, armature_in_links: np.ndarray) -> None:
        """Make these robots the drawn ones. `place` them next.

        Where `armature_in_links` holds, the armature is added to the links' inertia, as the
        engines without armature have it.
        """
        for name in DRAWN:
            getattr(self.parameters, name)[robots] = getattr(drawn, name)
        self._drives.reset(robots)
        self._in_force[robots] = self._shares_in_force(robots)
        batch, model, trunk, rows = self.batch, self._model, self._trunk, robots[:, None]
        masses = drawn.link_mass[:, None] * model.body_mass[self._links]
        masses[:, trunk] += drawn.payload
        armature = drawn.armature[:, self._moving]
        moved = armature_in_links[:, None] * armature
        factor = drawn.link_mass * drawn.link_inertia
        inertias = factor[:, None, None] * model.body_inertia[self._links]
        inertias[:, model.dof_bodyid[self._dofs]] += moved[..., None]
        batch.expand("body_mass")[robots, self._links] = masses
        batch.expand("body_inertia")[robots, self._links] = inertias
        centre, own = model.body_ipos[trunk], self._profile.description.bodies[self._profile.trunk]
        # Welded limbs are part of the trunk's body, and neither shift nor carry.
        moments = np.outer(drawn.payload, own.inertia.centre - centre)
        moments += (drawn.link_mass * own.inertia.mass + drawn.payload)[:, None] * drawn.com_shift
        batch.expand("body_ipos")[robots, trunk] = centre + moments / masses[:, trunk, None]
        batch.expand("opt.gravity")[robots, 2] = -drawn.gravity
        softness = mjcf.contact_reference(drawn.contact_time, drawn.restitution)
        if self.ground.uneven:
            batch.expand("pair_solref")[robots] = softness[:, None]
            batch.expand("pair_friction")[robots, :, :2] = drawn.ground_friction[:, None, None]
        else:
            batch.expand("geom_solref")[rows, self._ground_geoms] = softness[:, None]
            batch.expand("geom_friction")[rows, self._ground_geoms, 0] = drawn.ground_friction[
                :, None
            ]
        self._armature[robots] = armature - moved
        self._set_armature(robots)
        batch.expand("dof_damping")[rows, self._dofs] = drawn.damping[:, self._moving]
        batch.expand("dof_frictionloss")[rows, self._dofs] = drawn.dry_friction[:, self._moving]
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
        self.ground.forget(robots)
        self.unheard[robots] = 0
        qpos[robots[:, None], self._angles] = pose[..., self._moving]
        mjcf.place_followers(self._model, qpos, robots)
        if orientation is not None:
            qpos[robots, 3:7] = np.roll(orientation, 1, axis=1)
        if position is not None:
            qpos[robots, : position.shape[1]] = position
        if self._floating and (position is None or position.shape[1] == 2):
            batch.forward(robots, stage=mujoco.mjtStage.mjSTAGE_POS)
            feet = self._feet()[robots]
            qpos[robots, 2] -= (feet[..., 2] - self.ground.heights(feet, robots)).min(axis=1)
        batch.forward(robots, stage=mujoco.mjtStage.mjSTAGE_POS)
        # The first target is where the observer takes it to be.
        measured = (pose + self.parameters.encoder_offset[robots])[:, None]
        contract = self._contract
        self._targets[robots] = measured if contract.action.relative else contract.default_pose

    def push(self, robots: np.ndarray, velocity: Array) -> None:
        """Add (robots, 2) m/s to the bases' horizontal velocity."""
        self._qvel[robots, :2] += velocity

    def spin(self, robots: np.ndarray, rates: Array) -> None:
        """Add (robots, 3) rad/s to the bases' angular velocity, in their own frames."""
        self._qvel[robots, 3:6] += rates

    def step(self, targets: Array) -> None:
        """One policy period."""
        drives, contract = self._drives, self._contract
        held = self._targets[unheard := np.flatnonzero(self.unheard), 0]
        self._targets[:, 1:] = self._targets[:, :-1]
        self._targets[:, 0] = targets + drives.target_error() if drives.noisy else targets
        self._targets[unheard, 0] = held
        self.unheard[unheard] -= 1
        delayed = np.einsum("rsk,rkj->rjs", self._in_force, self._targets, order="F")
        if self.ground.uneven:
            knees = None if self._origins is None else self._origins[:, self._shins]
            self.ground.follow(self.batch, self._site_positions[:, self._sites], knees)
        zero, limit = np.zeros(()), np.outer(self._torque_limit, self.power).T
        tuned = drives.tuned(JointCommand(targets, zero, zero, contract.kp, contract.kd, limit))
        refused, squares = np.zeros_like(limit), np.zeros_like(limit)
        for substep in range(self.substeps):
            positions, velocities = self._joints()
            command = JointCommand(
                delayed[..., substep], zero, tuned.effort, tuned.kp, tuned.kd, limit
            )
            torque = drives.torque(command, positions, velocities, contract.period / self.substeps)
            self._applied[:, self._dofs] = drives.with_springs(torque, positions)[:, self._moving]
            self.batch.step()
            np.maximum(refused, np.abs(drives.refused), out=refused)
            squares += torque * torque
        self.refused_torque, self.squared_torque = refused, squares / self.substeps

    def contact_forces(self, links: Sequence[str]) -> Array:
        """(robots, links, 3) N on the links that match these patterns, in the world's frame.

        They are those of the last physics step, and the links are in the description's order.
        """
        if self._forces is None:
            measuring = int(_STAGE.mjDSBL_SENSOR) | int(_STAGE.mjDSBL_CONTACT)
            self.batch.expand("opt.disableflags")[:] = self._model.opt.disableflags & ~measuring
            self._forces = self.batch.bind("sensordata")[:, -3 * len(self._touchable) :]
            self.batch.forward()
        forces = self._forces.reshape(len(self._forces), -1, 3)
        return _shapes_of(tuple(links), tuple(self._touchable)) @ forces

    def _edit(self, spec: mujoco.MjSpec) -> None:
        """Drop the shapes that touch nothing, and give each other one a contact sensor."""
        for sensor in list(spec.sensors):
            spec.delete(sensor)
        for body in self._profile.description.bodies:
            for shape, geom in zip(
                body.shapes, spec.body(mjcf.body_name(body.name)).geoms, strict=True
            ):
                if geom.contype:
                    self._sense(spec, geom, shape.link)
        for bumper in self._bumpers:
            ball = {"pos": bumper.centre, "size": (bumper.radius, 0, 0), "conaffinity": 0}
            self._sense(spec, spec.body(bumper.body).add_geom(**ball), bumper.body)
        for geom in [g for body in spec.bodies[1:] for g in body.geoms if not g.contype]:
            spec.delete(geom)
        self.ground.add_to(spec)
        self._welds.add_to(spec)

    def _sense(self, spec: mujoco.MjSpec, geom: mujoco.MjsGeom, link: str) -> None:
        geom.name = f"shape {len(self._touchable)}"
        spec.add_sensor(
            type=mujoco.mjtSensor.mjSENS_CONTACT,
            reftype=mujoco.mjtObj.mjOBJ_GEOM,
            refname=geom.name,
            intprm=(2, 3, 1),  # in MJCF: data="force" reduce="netforce" num="1"
        )
        self._touchable.append(link)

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
        if self._floating:
            orientation, position, motion = qpos[:, (4, 5, 6, 3)], qpos[:, :3].copy(), qvel[:, :6]
        else:
            orientation, motion = np.tile(level(), (len(qpos), 1)), np.zeros((len(qpos), 6))
            position = motion[:, :3] + self._model.body_pos[self._base]
        rotation = np.array(floats.matrix([*orientation.T])).reshape(3, 3, -1).transpose(2, 0, 1)
        return Truth(
            *self._joints(),
            orientation,
            rotation,
            position,
            np.einsum("rij,ri->rj", rotation, motion[:, :3]),
            motion[:, 3:].copy(),
            feet,
            self.ground.heights(feet),
            self._legs(),
        )

    def foot_turns(self) -> Array:
        """(robots, feet, 3, 3) from each foot's link to the world."""
        if self._site_turns is None:
            self._site_turns = self.batch.bind("site_xmat")
            self.batch.forward(stage=mujoco.mjtStage.mjSTAGE_POS)
        return self._site_turns[:, self._sites].reshape(-1, len(self._sites), 3, 3)

    def _joints(self) -> tuple[Array, Array]:
        return self._welds.whole(self._qpos[:, self._angles], self._qvel[:, self._dofs])

    def _legs(self) -> Array | None:
        if self._origins is None or self.ground.uneven:
            return None
        shins = self._shins
        joints = self._origins[:, np.column_stack([self._model.body_parentid[shins], shins])]
        return np.concatenate([joints, self._site_positions[:, self._sites, None]], axis=2)

    def _feet(self) -> Array:
        feet = np.asfortranarray(self._site_positions.take(self._sites, axis=1))
        feet[..., 2] -= self._profile.keys.feet.radius
        return feet


@functools.cache
def _shapes_of(patterns: tuple[str, ...], owners: tuple[str, ...]) -> Array:
    """(links, shapes): 1 where a link that matches a pattern owns the shape."""
    for pattern in patterns:
        if not fnmatch.filter(owners, pattern):
            raise Refusal(
                f"No link that collides in training matches '{pattern}'. "
                f"{suggest(pattern, set(owners))} Others collide with physics.whole_body."
            )
    links = [n for n in dict.fromkeys(owners) if any(fnmatch.fnmatch(n, p) for p in patterns)]
    return np.equal.outer(links, owners).astype(np.float64)


def _fewest_substeps(profile: Profile, contract: Contract, ranges: Ranges, implicit: Array) -> int:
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
    added = np.zeros(model.nv)
    added[dofs] = implicit
    for substeps in range(1, MAX_SUBSTEPS + 1):
        h = contract.period / substeps
        mobility = np.linalg.inv(inertia + h * np.diag(added))[np.ix_(dofs, dofs)]
        gains = strength * (kp * contract.kp * h**2 + 2 * kd * contract.kd * h)
        if np.abs(np.linalg.eigvals(mobility * gains)).max() < 3.5:  # The rest is for other poses.
            return substeps
    raise Refusal(
        f"The joints of '{profile.name}' are too light to simulate at these gains. "
        "Lower policy.kd, or give the profile an actuators.armature."
    )
