"""The terms of walking on two feet, which have soles and can meet each other."""

import numpy as np

from sim2real.envs.mirror import VECTOR, Mirror, mirrored
from sim2real.robot.state import Array
from sim2real.tasks.velocity.terms import TERMS, Env


def _places(env: Env) -> Array:
    """(robots, feet, 3) m, in the base frame."""
    truth = env.truth
    return (truth.feet - truth.position[:, None]) @ truth.rotation


def _axis(env: Env, index: int) -> Array:
    """(robots, feet, 3) in the world: each foot's axis that is the base's at the default pose."""
    return np.einsum("rfij,fj->rfi", env.physics.foot_turns(), env.command.gait.soles[:, index])


@TERMS.reward
def foot_tilt(env: Env) -> Array:
    return np.square(_axis(env, 2)[..., :2]).sum(axis=(1, 2))


@TERMS.reward
def foot_heading(env: Env) -> Array:
    """The squared sine of the angle by which each foot points away from the base's heading."""
    return np.square(_axis(env, 0) @ env.truth.rotation[:, :, 1:2]).sum(axis=(1, 2))


@TERMS.reward
def feet_apart(env: Env, share: float = 0.65) -> Array:
    """How many m the left feet are nearer to the right ones than that share of their stance."""
    stance = env.command.gait.stance[:, 1]
    sides = np.sign(stance - stance.mean()) * 2 / len(stance)
    return np.maximum(share * stance @ sides - _places(env)[..., 1] @ sides, 0)


@TERMS.termination
def feet_crossed(env: Env, share: float = 0.3) -> np.ndarray:
    """Legs pass through each other in training. A real robot trips over them."""
    return feet_apart(env, share) > 0


@TERMS.reward
def stomping(env: Env, height: float = 0.015) -> Array:
    """The squared speed at which feet come down the last `height`."""
    falling = np.maximum(env.before.feet[..., 2] - env.truth.feet[..., 2], 0) / env.period
    return ((env.truth.foot_heights < height) * falling**2).sum(axis=1)


@TERMS.privileged
@mirrored(
    lambda body: Mirror(
        (3 * body.feet.source[:, None] + np.arange(3)).ravel(),
        np.tile(VECTOR.signs, len(body.feet)),
    )
)
def foot_places(env: Env) -> Array:
    return _places(env).reshape(env.robots, -1)
