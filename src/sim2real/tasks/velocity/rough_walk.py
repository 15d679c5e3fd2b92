"""A quick, rough walk for ranking hundreds of contracts. No verdict rests on it.

It leaves out the estimator, the monitor and standing up, and only the feet touch the ground.
"""

import math
from collections.abc import Sequence

import mujoco
import numpy as np

from sim2real.policy.contract import Contract
from sim2real.policy.network import Network, open_session
from sim2real.policy.observation import Observer
from sim2real.robot import rotations
from sim2real.robot.profile import Profile
from sim2real.robot.state import RobotState
from sim2real.sim import mjcf
from sim2real.sim.actuators import Motors, steady_armature
from sim2real.sim.parameters import Parameters
from sim2real.tasks.velocity.course import Course, Scorer

LONGEST_TIMESTEP = 0.005


def rough_walks(
    model: bytes, profile: Profile, robot: Parameters, course: Course, contracts: Sequence[Contract]
) -> list[tuple[float, float]]:
    """Under each contract, the score, or 0 after a fall, and the positive mechanical power in W."""
    trial = _Trial(model, profile, robot)
    with np.errstate(all="ignore"):  # A wrong contract can drive a network to infinity.
        return [trial.walk(contract, course) for contract in contracts]


class _Trial:
    def __init__(self, model: bytes, profile: Profile, robot: Parameters):
        self._profile, self._session = profile, open_session(model, "The policy")
        self._model = mjcf.build_model(profile, robot, LONGEST_TIMESTEP, only_feet_collide=True)
        self._data = mujoco.MjData(self._model)
        self._motors, self._strength = Motors(profile), robot.strength
        self._armature = robot.armature
        joints = [self._model.joint(name) for name in profile.joints]
        self._angles = np.array([joint.qposadr[0] for joint in joints])
        self._dofs = np.array([joint.dofadr[0] for joint in joints])

    def walk(self, contract: Contract, course: Course) -> tuple[float, float]:
        profile, model, data = self._profile, self._model, self._data
        order = contract.positions_in(profile.joints)
        back, angles, dofs = order.argsort(), self._angles, self._dofs
        kp, kd, limit = contract.kp[back], contract.kd[back], profile.allowed.torque
        if contract.torque_limit is not None:
            limit = np.minimum(limit, contract.torque_limit[back])
        substeps = math.ceil(contract.period / LONGEST_TIMESTEP - 1e-9)
        model.opt.timestep = contract.period / substeps
        lightest = steady_armature(profile, kd, model.opt.timestep)
        model.dof_armature[dofs] = np.maximum(self._armature, lightest)
        mujoco.mj_resetData(model, data)
        qpos, qvel, applied = data.qpos, data.qvel, data.qfrc_applied
        qpos[angles] = contract.default_pose[back]
        qpos[2] = profile.base_height(qpos[angles])
        observer, scorer = Observer(contract), Scorer(course, profile.keys.fall_height)
        network = Network(self._session, "The policy", observer.further_sizes, contract.state)
        rolls, grid = contract.by_velocity[back], contract.height_scan
        strength, energy = self._strength, 0.0

        for time in np.arange(0, course.seconds, contract.period).tolist():
            orientation = qpos[[4, 5, 6, 3]]
            linear = qvel[:3] @ rotations.matrix(orientation)
            scorer.add(time, qpos[2], orientation, linear, qvel[5])
            state = RobotState(
                qpos[angles[order]][None],
                qvel[dofs[order]][None],
                orientation[None],
                qvel[None, 3:6],
                linear[None],
                height_scan=np.full((1, grid.size), -qpos[2]) if grid else None,
            )
            action = network(observer.observe(state, course.goal(time)[None]))
            target = observer.targets(action)[0, back]
            if scorer.fell or not np.isfinite(target).all():
                return 0.0, math.inf
            for _ in range(substeps):
                speed = qvel[dofs]
                wanted = kp * (target - qpos[angles]) + kd * (rolls * target - speed)
                wanted = np.minimum(np.maximum(wanted, -limit), limit)
                applied[dofs] = torque = self._motors.torque(wanted, speed, strength)
                mujoco.mj_step(model, data)
                energy += np.maximum(torque * qvel[dofs], 0).sum() * model.opt.timestep
        return scorer.score(), float(energy) / course.seconds
