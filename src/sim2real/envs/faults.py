"""Events that go wrong around a robot. Each befalls a `share` of those that are due.

Their sizes suit a robot of any build, and grow with the environment's `severity`.
"""

import functools

import numpy as np

from sim2real.envs.mirror import AXIAL, VECTOR, Mirror, mirrored
from sim2real.envs.terms import Env, event_term, privileged_term
from sim2real.robot.profile import Profile
from sim2real.robot.profile_schema import Fraction
from sim2real.robot.state import GRAVITY, Array


def _sizes(env: Env, count: int, share: float | Array, largest: float) -> Array:
    """(count, 1) zero for those that are spared. Of the others, more get large ones than small."""
    chance, size = env.random.random((2, count, 1))
    return (chance < share) * np.sqrt(size) * env.severity * largest


def _shares(env: Env, robots: np.ndarray, share: float, standing: float) -> Array:
    """(robots, 1), at least `standing` for those with a zero goal."""
    return np.maximum(share, standing * ~env.command.goal[robots].any(axis=1, keepdims=True))


def _level_directions(env: Env, count: int) -> Array:
    angle = env.random.uniform(0, 2 * np.pi, count)
    return np.column_stack([np.cos(angle), np.sin(angle), 0 * angle])


@functools.lru_cache(maxsize=8)
def _height(profile: Profile) -> float:
    return profile.base_height(profile.keys.poses.stand)


@event_term
def pull(env: Env, robots: np.ndarray, share: Fraction = 0.3, force: float = 0.3) -> None:
    """A leash, a cable or a wind, until it is due again. `force` is a share of the weight."""
    count, weight = len(robots), env.profile.description.mass * GRAVITY
    direction = _level_directions(env, count)
    direction[:, 2] = env.random.uniform(-0.3, 0.3, count)
    pulling = direction * _sizes(env, count, share, force * weight)
    lever = env.random.uniform(-1, 1, (count, 3)) * (0.4, 0.15, 0.25) * _height(env.profile)
    own = np.einsum("rij,ri->rj", env.truth.rotation[robots], pulling)
    env.physics.wrench[robots] = np.hstack([pulling, np.cross(lever, own)])


@event_term
def hoist(
    env: Env, robots: np.ndarray, share: Fraction = 0.05, force: float = 0.5, standing: Fraction = 0
) -> None:
    """A gantry's rope takes up to the share `force` of the weight, until it is due again."""
    weight = env.profile.description.mass * GRAVITY
    lifting = _sizes(env, len(robots), _shares(env, robots, share, standing), force * weight)
    env.physics.wrench[robots, 2] = lifting[:, 0]


@event_term
def kick(
    env: Env,
    robots: np.ndarray,
    share: Fraction = 0.5,
    speed: float = 1.0,
    standing: Fraction = 0.0,
) -> None:
    """`speed` is in units of √(g × standing height), which is 1.8 m/s for the Go2.

    Few robots have a zero goal, and they tip over most easily. At least `standing` of them get one.
    """
    count, height = len(robots), _height(env.profile)
    shares = _shares(env, robots, share, standing)
    sizes = _sizes(env, count, shares, speed * np.sqrt(GRAVITY * height))
    env.physics.spin(robots, env.random.uniform(-0.3, 0.3, (count, 3)) * sizes / height)
    env.physics.push(robots, sizes * _level_directions(env, count)[:, :2])


@event_term
def lose_commands(
    env: Env, robots: np.ndarray, share: Fraction = 0.2, seconds: float = 0.1
) -> None:
    """The motors keep their last targets for up to so long."""
    lost = _sizes(env, len(robots), share, seconds / env.period)[:, 0]
    env.physics.unheard[robots] = np.ceil(lost)


@event_term
def tilt_imu(env: Env, robots: np.ndarray, share: Fraction = 0.2, angle: float = 0.1) -> None:
    """It is mounted, or its filter has drifted, up to `angle` rad from level."""
    count = len(robots)
    env.imu_tilt[robots] = _level_directions(env, count) * _sizes(env, count, share, angle)


@privileged_term
@mirrored(Mirror.join([VECTOR, AXIAL]))
def pulling(env: Env) -> Array:
    """The force and torque of `pull`, in the base's frame."""
    wrench = env.physics.wrench
    return np.hstack([np.einsum("rij,ri->rj", env.truth.rotation, wrench[:, :3]), wrench[:, 3:]])


@privileged_term
@mirrored(VECTOR)
def gravity(env: Env) -> Array:
    return -env.truth.rotation[:, 2]


@privileged_term
@mirrored(
    lambda body: Mirror.join([Mirror(body.joints.source, abs(body.joints.signs)), body.joints])
)
def joint_faults(env: Env) -> Array:
    """Each joint's strength, and then each one's encoder offset."""
    own = env.physics.parameters
    return np.hstack([own.strength, own.encoder_offset])
