"""The terms that suit any task, and the decorators with which a file or a package adds its own."""

import math
from typing import Any

import numpy as np

from sim2real.envs.catalogue import Catalogue
from sim2real.envs.environment import Environment
from sim2real.envs.mirror import AXIAL, VECTOR, Mirror, mirrored
from sim2real.robot.state import Array

Env = Environment[Any]

TERMS = Catalogue()
reward_term, termination_term = TERMS.reward, TERMS.termination
event_term, command_term, privileged_term = TERMS.event, TERMS.command, TERMS.privileged


def squares(values: Array) -> Array:
    return np.einsum("ij,ij->i", values, values)


def joint_offsets(env: Env) -> Array:
    """(robots, joints) rad from the default pose."""
    return env.truth.joint_positions - env.config.contract.default_pose


def noisy_pose(env: Env, count: int) -> Array:
    """(count, joints). Some are almost the default pose, as when a policy takes over."""
    pose, allowed = env.config.contract.default_pose, env.profile.allowed
    noise = env.config.keys.episode.pose_noise * env.random.random((count, 1))
    offsets = noise * env.profile.lever * env.random.uniform(-1, 1, (count, len(pose)))
    return np.clip(pose + offsets, allowed.lower, allowed.upper)


def _touching(env: Env, links: tuple[str, ...], force: float) -> np.ndarray:
    return np.linalg.norm(env.physics.contact_forces(links), axis=2) > force


@reward_term
def tilt(env: Env) -> Array:
    return squares(env.truth.rotation[:, 2, :2])


@reward_term
def righting(env: Env) -> Array:
    """Of the angle, as a cosine is flat on the back; squared, so that half way is worth little."""
    return (1 - env.truth.tilt / np.pi) ** 2


@reward_term
def settled(env: Env, tilt: float = 0.5, offset: float = 0.4) -> Array:
    """Upright and in the default pose at once. Both widths are in rad."""
    offsets = np.sqrt(np.mean(joint_offsets(env) ** 2, axis=1))
    return np.exp(-((env.truth.tilt / tilt) ** 2) - offsets / offset)


@reward_term
def rocking(env: Env) -> Array:
    return squares(env.truth.angular_velocity[:, :2])


@reward_term
def bouncing(env: Env) -> Array:
    return env.truth.linear_velocity[:, 2] ** 2


@reward_term
def posture(env: Env) -> Array:
    return squares(joint_offsets(env))


@reward_term
def action_size(env: Env) -> Array:
    return squares(env.observer.last_action)


@reward_term
def action_rate(env: Env) -> Array:
    return squares(env.action_change)


def overreach(env: Any) -> Array:
    """Of the action beyond its range, where nothing else would bring it back."""
    beyond = env.observer.unclipped(env.observer.last_action) - env.targets
    return np.asarray(np.abs(beyond / env.config.contract.action.scale).sum(axis=1))


@reward_term
def effort(env: Env) -> Array:
    return env.physics.squared_torque @ env.profile.motors.torque**-2


@reward_term
def saturation(env: Env) -> Array:
    """What the safety monitor would have to clamp, for torque or for speed."""
    return env.physics.refused_torque @ (1 / env.profile.motors.torque)


@reward_term
def joint_stops(env: Env, margin: float = 0.15) -> Array:
    """How far joints are inside the margin of their stops, and targets beyond the stops."""
    allowed = env.profile.allowed
    middle, reach = (allowed.upper + allowed.lower) / 2, (allowed.upper - allowed.lower) / 2
    joints = np.abs(env.truth.joint_positions - middle) - reach + margin
    targets = np.abs(env.targets - middle) - reach
    return (np.maximum(joints, 0) + np.maximum(targets, 0)).sum(axis=1)


@reward_term
def undesired_contacts(env: Env, links: tuple[str, ...], force: float = 1.0) -> Array:
    return _touching(env, links, force).sum(axis=1, dtype=np.float64)


@reward_term
def contact_forces(env: Env, links: tuple[str, ...], above: float) -> Array:
    """N by which the links' forces exceed `above`, summed."""
    return np.maximum(np.linalg.norm(env.physics.contact_forces(links), axis=2) - above, 0).sum(1)


@reward_term
def falling(env: Env) -> Array:
    return env.failed.astype(np.float64)


@termination_term
def time_out(env: Env, every: float = 1) -> np.ndarray:
    """It is looked at `every` so many steps, since a reset costs as much for one robot as ten."""
    return (env.seconds_left <= 0) & (env.steps % every < 1)


@termination_term
def bad_orientation(env: Env) -> np.ndarray:
    return env.truth.rotation[:, 2, 2] < math.cos(
        math.radians(env.profile.keys.hazards.tilt_degrees)
    )


@termination_term
def illegal_contact(env: Env, links: tuple[str, ...], force: float = 1.0) -> np.ndarray:
    return _touching(env, links, force).sum(axis=1) > 0


@event_term
def randomize_robot(env: Env, robots: np.ndarray) -> None:
    drawn = env.randomizer.draw(robots, env.difficulty, env.random, env.severity)
    share = env.config.keys.randomization.armature_in_links
    env.physics.assign(robots, drawn, env.random.random(len(robots)) < share)


@event_term
def cap_torque(env: Env, robots: np.ndarray) -> None:
    cap, count = env.config.keys.randomization.torque_cap, len(robots)
    capped = env.random.random(count) < cap.share
    env.physics.power[robots] = np.where(capped, env.random.uniform(*cap.range, count), 1.0)


@privileged_term
@mirrored(VECTOR)
def base_velocity(env: Env) -> Array:
    return env.truth.linear_velocity


@privileged_term
@mirrored(AXIAL)
def base_rotation(env: Env) -> Array:
    return env.truth.angular_velocity


@privileged_term
@mirrored(Mirror.join([VECTOR, Mirror.same(3)]))
def load(env: Env) -> Array:
    own, power = env.physics.parameters, env.physics.power
    return np.column_stack([own.com_shift, own.payload, own.strength.mean(axis=1), power])


@privileged_term
@mirrored(Mirror.same(4))
def losses(env: Env) -> Array:
    own = env.physics.parameters
    each = np.stack([own.dry_friction, own.damping, 10 * own.armature, own.kp_factor], axis=1)
    return each @ np.full(each.shape[2], 1 / each.shape[2])


@privileged_term
@mirrored(Mirror.same(1))
def ground(env: Env) -> Array:
    return env.physics.parameters.ground_friction[:, None]


@privileged_term
@mirrored(Mirror.same(1))
def delay(env: Env) -> Array:
    return 50 * env.physics.parameters.delay[:, None]
