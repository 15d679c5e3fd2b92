"""Terms for heading.yaml. Each array has a row for each robot."""

import numpy as np

from sim2real.envs.mirror import Mirror, mirrored
from sim2real.envs.terms import (
    command_term,
    event_term,
    privileged_term,
    reward_term,
    termination_term,
)


@privileged_term
@mirrored(Mirror.signed(-1))  # In a mirror, left is right.
def heading_error(env):
    """(robots, 1) rad to turn, the short way."""
    forward = env.truth.rotation[:, :, 0]
    error = env.memory("heading") - np.arctan2(forward[:, 1], forward[:, 0])
    return (error[:, None] + np.pi) % (2 * np.pi) - np.pi


@command_term
def heading(env, goals, drawn, gain=0.5):
    """Steer towards a heading, as legged_gym does. A robot that is to stand does not turn."""
    env.memory("heading")[drawn] = env.random.uniform(-np.pi, np.pi, len(drawn))
    moving = env.memory("moving")
    moving[drawn] = goals[drawn].any(axis=1)
    goals[:, 2] = moving * gain * heading_error(env)[:, 0]
    return goals


@reward_term
def power(env):
    """W at the joints."""
    return np.sum(np.sqrt(env.physics.squared_torque) * np.abs(env.truth.joint_velocities), axis=1)


@termination_term
def spinning(env, rate: float):
    return np.abs(env.truth.angular_velocity[:, 2]) > rate


@event_term
def wear(env, robots, share=0.02):
    """The motors lose some of their torque, until the episode ends."""
    env.physics.power[robots] *= 1 - share
