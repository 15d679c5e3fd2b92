"""The terms of walking over ground that a height scan shows."""

import numpy as np

from sim2real.envs.mirror import mirrored
from sim2real.errors import Refusal
from sim2real.robot.state import Array
from sim2real.tasks.velocity.terms import TERMS, Env

RISING = 0.35  # of a swing, by which a foot is to be as high as where it will land
TOE_GAP = 0.015  # m between a foot and a riser that count as touching
STEERING = 1.5  # rad/s for each rad off the heading
_GOLDEN, _PLASTIC = 0.6180339887, 0.7548776662  # Their multiples spread evenly over 0 to 1.


def _hip_velocities(env: Env) -> Array:
    """(robots, feet, 2) m/s in the world, of the point above each foot if the goal is met."""
    goal, (x, y, _) = env.command.goal, env.command.gait.stance.T
    ahead, left = goal[:, :1] - goal[:, 2:] * y, goal[:, 1:2] + goal[:, 2:] * x
    cosine, sine = env.truth.rotation[:, :2, 0].T[..., None]
    return np.stack([cosine * ahead - sine * left, sine * ahead + cosine * left], axis=-1)


@TERMS.reward
def foot_clearance(env: Env) -> Array:
    """`foot_lift` for stairs: a swing first rises to the ground that it is going to land on.

    That place follows from the goal, so stopping short of a riser is no way out. A foot that
    changes level may keep anywhere from half the usual lift to the whole above the higher one.
    """
    command, truth, gait = env.command, env.truth, env.command.gait
    time = env.observer.steps.astype(np.float64) * env.period
    lift = gait.foot_heights(time, command.idle, command.goals.task)
    swung = (2 * gait.keys.frequency * time % 1)[:, None, None]
    stride = _hip_velocities(env) * ((lift > 0) / gait.keys.frequency)[..., None]
    start = truth.feet[..., :2] - swung * stride
    ends = env.physics.ground.heights(np.concatenate([start, start + stride], axis=1))
    behind, ahead = (np.maximum(end - truth.ground, 0) for end in np.split(ends, 2, axis=1))
    changing = np.minimum(np.abs(np.subtract(*np.split(ends, 2, axis=1))) / gait.lift, 1)
    lowest = np.minimum(swung[..., 0] / RISING, 1) * ahead + lift * (1 - changing / 2)
    highest = np.maximum(behind, ahead) + lift
    heights = np.maximum(truth.foot_heights, 0)
    errors = np.maximum(np.maximum(lowest - heights, heights - highest), 0)
    return 1 - 2 * errors.mean(axis=1) / gait.lift


@TERMS.reward
def stubbed_toes(env: Env) -> Array:
    """How many feet are up against a riser that is in their way."""
    velocities, radius, feet = _hip_velocities(env), env.profile.keys.feet.radius, env.truth.feet
    speeds = np.hypot(velocities[..., :1], velocities[..., 1:])
    toes = feet[..., :2] + (radius + TOE_GAP) * velocities / np.maximum(speeds, 1e-6)
    above = env.physics.ground.heights(toes) - np.maximum(feet[..., 2], env.truth.ground)
    return (above > radius).sum(axis=1, dtype=np.float64)


@TERMS.event
def cross_hills(env: Env, robots: np.ndarray, share: float = 0.5, skew: float = 0.4) -> None:
    """An operator drives this share of the robots along x, over the hills and not along them.

    Each of them keeps its own speed, and its own heading within `skew` rad.
    """
    robots, goals = robots[robots < share * env.robots], env.command.goals
    limit = goals.limit * env.command.reach.shares[0] * env.physics.power[robots, None]
    ahead = env.truth.rotation[robots, :2, 0]
    off = skew * (2 * (robots * _PLASTIC % 1) - 1) - np.arctan2(ahead[:, 1], ahead[:, 0])
    turn = np.clip(STEERING * off, -limit[:, 2], limit[:, 2])
    speed = limit[:, 0] * (0.3 + 0.7 * (robots * _GOLDEN % 1))
    goals.ask(robots, np.column_stack([speed, np.zeros(len(robots)), turn]))


@TERMS.privileged
@mirrored(lambda body: body.scan)
def height_scan(env: Env) -> Array:
    """Without the mapper's errors."""
    if env.scanner is None:
        raise Refusal("The critic's term 'height_scan' needs a grid. Add policy.height_scan.")
    return env.scanner.true(env.truth)
