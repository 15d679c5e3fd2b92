"""The rewards of legged_gym (Rudin et al., 2021), under its names and with its settings as options.

Its weights are for each second as ours are, since it multiplies each by the policy's period.
"""

import math

import numpy as np

from sim2real.envs import terms as general
from sim2real.envs.catalogue import Catalogue
from sim2real.envs.terms import contact_forces, joint_offsets, squares, undesired_contacts
from sim2real.errors import Refusal
from sim2real.robot.state import Array
from sim2real.schema import NotNegativeNumber, PositiveNumber
from sim2real.tasks.velocity import terms
from sim2real.tasks.velocity.terms import Env

MOVING = 0.1  # m/s of planar goal; a yaw rate does not count
CARRYING = 1.0  # N upwards on a foot
TOUCHING = 0.1  # N
STEEP = 5.0  # a foot's sideways force over its upward one

TERMS = Catalogue(terms.TERMS)
TERMS.reward.functions.update(
    lin_vel_z=general.bouncing,
    ang_vel_xy=general.rocking,
    orientation=general.tilt,
    termination=general.falling,
)


def _goal_speed(env: Env) -> Array:
    command = env.command
    return np.hypot(*command.goal.T[:2]) * command.gait.moving[command.goals.task]


@TERMS.reward
def tracking_lin_vel(env: Env, tracking_sigma: float = 0.25) -> Array:
    return terms.track_velocity(env, math.sqrt(tracking_sigma))


@TERMS.reward
def tracking_ang_vel(env: Env, tracking_sigma: float = 0.25) -> Array:
    return terms.track_yaw_rate(env, math.sqrt(tracking_sigma))


@TERMS.reward
def base_height(env: Env, base_height_target: PositiveNumber | None = None) -> Array:
    return (env.truth.height - (base_height_target or env.command.gait.height)) ** 2


@TERMS.reward
def torques(env: Env) -> Array:
    return env.physics.squared_torque.sum(axis=1)


@TERMS.reward
def dof_vel(env: Env) -> Array:
    return squares(env.truth.joint_velocities)


@TERMS.reward
def dof_acc(env: Env) -> Array:
    return squares(env.truth.joint_velocities - env.before.joint_velocities) / env.period**2


@TERMS.reward
def dof_pos_limits(env: Env, soft_dof_pos_limit: float = 1.0) -> Array:
    """The soft range is that share of each joint's, about its middle."""
    motors = env.profile.motors
    middle, reach = (motors.upper + motors.lower) / 2, (motors.upper - motors.lower) / 2
    beyond = np.abs(env.truth.joint_positions - middle) - soft_dof_pos_limit * reach
    return np.maximum(beyond, 0).sum(axis=1)


@TERMS.reward
def dof_vel_limits(env: Env, soft_dof_vel_limit: float = 1.0) -> Array:
    beyond = np.abs(env.truth.joint_velocities) - soft_dof_vel_limit * env.profile.motors.speed
    return np.clip(beyond, 0, 1).sum(axis=1)


@TERMS.reward
def torque_limits(env: Env, soft_torque_limit: float = 1.0) -> Array:
    beyond = np.sqrt(env.physics.squared_torque) - soft_torque_limit * env.profile.motors.torque
    return np.maximum(beyond, 0).sum(axis=1)


@TERMS.reward
def stand_still(env: Env) -> Array:
    return (_goal_speed(env) < MOVING) * np.abs(joint_offsets(env)).sum(axis=1)


@TERMS.reward
def feet_air_time(env: Env, threshold: NotNegativeNumber = 0.5) -> Array:
    """Pays at each landing, for the seconds by which the swing was longer than `threshold`."""
    carrying = env.physics.contact_forces(env.profile.feet)[..., 2] > CARRYING
    swing, carried = (env.memory(f"feet_air_time/{n}", carrying.shape[1]) for n in ("s", "down"))
    down = carrying | (carried > 0)  # A gap of one step is no swing.
    earned = np.where(down & (swing > 0), swing + env.period - threshold, 0).sum(axis=1)
    swing[:], carried[:] = np.where(down, 0, swing + env.period), carrying
    return (_goal_speed(env) > MOVING) * earned


@TERMS.reward
def collision(env: Env, links: tuple[str, ...] = ()) -> Array:
    """By default, of all the links but the feet."""
    if links:
        return undesired_contacts(env, links, TOUCHING)
    everything, feet = ("*",), tuple(env.profile.feet)
    if env.physics.contact_forces(everything).shape[1] == len(feet):
        raise Refusal("Only feet collide, so 'collision' would be 0. Set physics.whole_body.")
    return undesired_contacts(env, everything, TOUCHING) - undesired_contacts(env, feet, TOUCHING)


@TERMS.reward
def stumble(env: Env) -> Array:
    x, y, z = env.physics.contact_forces(env.profile.feet).T
    return np.any(np.hypot(x, y) > STEEP * np.abs(z), axis=0).astype(np.float64)


TERMS.reward.functions["feet_stumble"] = stumble  # as its config calls it


@TERMS.reward
def feet_contact_forces(env: Env, max_contact_force: float = 100.0) -> Array:
    return contact_forces(env, tuple(env.profile.feet), max_contact_force)
