"""The terms of walking, beside those of any task."""

import numpy as np

from sim2real.envs import terms
from sim2real.envs.catalogue import Catalogue
from sim2real.envs.environment import Environment
from sim2real.envs.mirror import PLANAR, Mirror, mirrored
from sim2real.envs.terms import noisy_pose, squares
from sim2real.robot.state import Array
from sim2real.tasks.velocity.command import VelocityCommand, course_norm

CONTACT_HEIGHT = 0.005  # m; a foot below this is on the ground
LOOK_AHEAD = 0.15  # m
NEVER = 100.0  # m/s

Env = Environment[VelocityCommand]
TERMS = Catalogue(terms.TERMS)


def _foot_speeds(env: Env) -> Array:
    """(robots, feet) m/s over the ground."""
    velocity = (env.truth.feet - env.before.feet) / env.period
    return np.hypot(velocity[..., 0], velocity[..., 1])


def _staggering(env: Env, speed: float) -> np.ndarray:
    """(robots,) whether one that should stand has been knocked to over that many m/s."""
    command = env.command
    fastest = np.maximum(squares(command.error[:, :2]), squares(command.mean_error[:, :2]))
    return command.idle & (fastest > speed**2)


@TERMS.reward
def track_velocity(env: Env, width: float = 0.4) -> Array:
    return np.exp(-squares(env.command.error[:, :2]) / width**2)


@TERMS.reward
def track_yaw_rate(env: Env, width: float = 0.5) -> Array:
    return np.exp(-((env.command.error[:, 2] / width) ** 2))


@TERMS.reward
def track_mean(env: Env, width: float = 0.2) -> Array:
    """Its peak is sharp, so the last few cm/s of steady error still pay. Sway averages out."""
    return np.exp(-course_norm(env.command.mean_error) / width)


@TERMS.reward
def track_linearly(env: Env, width: float = 1.0) -> Array:
    """Pays as well far from the goal, where a policy that does not fit starts, as near it."""
    return np.maximum(1 - course_norm(env.command.mean_error) / width, 0)


@TERMS.reward
def foot_lift(env: Env, staggering: float = NEVER) -> Array:
    """Linear in each foot's error, so that lifting one pair does not excuse dragging the other."""
    command, time = env.command, env.observer.steps.astype(np.float64) * env.period
    wanted = command.gait.foot_heights(time, command.idle, command.goals.task)
    errors = np.abs(np.maximum(env.truth.foot_heights, 0) - wanted)
    return 1 - 2 * errors.mean(axis=1) * ~_staggering(env, staggering) / command.gait.lift


@TERMS.reward
def foot_slip(env: Env) -> Array:
    return np.sum((env.truth.foot_heights < CONTACT_HEIGHT) * _foot_speeds(env), axis=1)


@TERMS.reward
def foot_drag(env: Env, height: float = 0.04) -> Array:
    """The speed of feet that are lower than `height`, so that a gait does not become a shuffle."""
    return np.sum(np.clip(1 - env.truth.foot_heights / height, 0, 1) * _foot_speeds(env), axis=1)


@TERMS.reward
def stance_width(env: Env) -> Array:
    """Legs pass through each other in training, so something else has to keep them apart."""
    truth = env.truth
    left = np.einsum("rfi,ri->rf", truth.feet - truth.position[:, None], truth.rotation[:, :, 1])
    return squares(left - env.command.gait.stance[:, 1])


@TERMS.reward
def crouching(env: Env, height: float = 0.92) -> Array:
    return (env.truth.height / env.command.gait.height - height) ** 2


@TERMS.reward
def sagging(env: Env, height: float = 0.8) -> Array:
    """Where only feet collide, nothing else tells a loaded robot that its knees drag."""
    return np.maximum(height - env.truth.height / env.command.gait.height, 0)


@TERMS.reward
def fidgeting(env: Env, staggering: float = NEVER) -> Array:
    calm = env.command.idle & ~_staggering(env, staggering)
    return calm * np.abs(env.truth.joint_velocities).sum(axis=1)


@TERMS.termination
def too_low(env: Env, height: float = 0.5) -> np.ndarray:
    return env.truth.height < max(height * env.command.gait.height, env.profile.keys.fall_height)


@TERMS.event
def start_standing(env: Env, robots: np.ndarray) -> None:
    pose = noisy_pose(env, len(robots))
    env.physics.place(robots, pose, *env.command.terrain.lay(env.physics.ground, robots))


@TERMS.event
def push(env: Env, robots: np.ndarray) -> None:
    largest = env.difficulty * env.config.ranges.push
    env.physics.push(robots, env.random.uniform(-largest, largest, (len(robots), 2)))


@TERMS.privileged
@mirrored(PLANAR)
def mean_error(env: Env) -> Array:
    return env.command.mean_error


@TERMS.privileged
@mirrored(Mirror.same(1))
def base_height(env: Env) -> Array:
    return env.truth.height[:, None]


@TERMS.privileged
@mirrored(lambda body: body.feet)
def foot_heights(env: Env) -> Array:
    return env.truth.foot_heights


@TERMS.privileged
@mirrored(lambda body: Mirror.join([body.feet] * 2))
def terrain(env: Env) -> Array:
    """How much higher the ground is before each foot, and then behind each."""
    truth = env.truth
    reach = LOOK_AHEAD * truth.rotation[:, None, :2, 0]
    points = np.concatenate([truth.feet[..., :2] + reach, truth.feet[..., :2] - reach], axis=1)
    return 10 * (env.physics.ground.heights(points) - np.tile(truth.ground, 2))
