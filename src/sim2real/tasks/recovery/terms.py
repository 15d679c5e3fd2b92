"""The terms of getting up, beside those of walking."""

import itertools

import numpy as np
from scipy.spatial.transform import Rotation

from sim2real.envs.catalogue import Catalogue
from sim2real.robot.state import Array
from sim2real.tasks.velocity import legged_gym
from sim2real.tasks.velocity.terms import Env

ON_THE_BACK, TUMBLED = 0.45, 0.15  # shares of the starts; the rest are rolled by any angle
ROCK = 0.25  # rad, the deviation of roll and pitch about those

TERMS = Catalogue(legged_gym.TERMS)


def _legs(env: Env) -> Array:
    assert env.truth.legs is not None
    return env.truth.legs


@TERMS.reward
def bracing(env: Env, until: float = 1.3) -> Array:
    """How far the knees point past the back, or 1 once the tilt is below `until` rad.

    Only such a leg can lever the body over. Without this term a robot lifts its legs instead, and
    stays propped on its side.
    """
    legs = _legs(env)
    thighs = legs[:, :, 1] - legs[:, :, 0]
    back = np.einsum("rfi,ri->rf", thighs, env.truth.rotation[:, :, 2])
    share = (1 + back / np.linalg.norm(thighs, axis=2)).mean(axis=1) / 2
    return np.where(env.truth.tilt < until, 1.0, share)


@TERMS.reward
def crossing(env: Env, gap: float = 0.08) -> Array:
    """By how many gaps the legs come too near each other: engines let them pass through."""
    # Points along the last two links of each leg.
    shares = [(2, 1, 0), (1, 2, 0), (0, 3, 0), (0, 2, 1), (0, 1, 2), (0, 0, 3)]
    points = (np.array(shares) / 3 @ _legs(env)).astype(np.float32)
    one, other = np.transpose(list(itertools.combinations(range(points.shape[1]), 2)))
    apart = points[:, one, :, None] - points[:, other, None]
    nearest = np.sqrt(np.einsum("rpabi,rpabi->rpab", apart, apart).min(axis=(2, 3)))
    return np.maximum(1 - nearest / gap, 0).sum(axis=1, dtype=np.float64)


@TERMS.event
def start_fallen(env: Env, robots: np.ndarray) -> None:
    """Just touching the ground. Nearly upright starts teach the end of the way first."""
    profile, random, count = env.profile, env.random, len(robots)
    way = random.random(count)
    roll, pitch = random.normal(0, ROCK, (2, count))
    roll = np.where(way < ON_THE_BACK, np.pi + roll, random.uniform(-np.pi, np.pi, count))
    pitch = np.where(way > 1 - TUMBLED, np.arcsin(random.uniform(-1, 1, count)), pitch)
    turns = Rotation.from_euler("xy", np.column_stack([roll, pitch])).as_quat()

    centre, allowed = env.config.contract.default_pose, profile.allowed
    anywhere = random.uniform(allowed.lower, allowed.upper, (count, len(centre)))
    poses = centre + np.minimum(2 * random.random((count, 1)), 1) * (anywhere - centre)
    places = np.zeros((count, 3))
    places[:, 2] = [
        profile.description.lowest(dict(zip(profile.joints, pose, strict=True)), turn)
        for pose, turn in zip(poses, turns, strict=True)
    ]
    env.physics.place(robots, poses, turns, places)
