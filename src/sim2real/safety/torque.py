"""Holding a torque limit on motors that know none, by reshaping the command itself."""

import numpy as np

from sim2real.robot.state import Array, JointCommand
from sim2real.safety.limits import Limits, bounded_damping


def reshape(
    command: JointCommand, positions: Array, velocities: Array, torque: Array, limits: Limits
) -> JointCommand:
    """A command like this one that asks for exactly `torque` in the given state.

    The target moves first, and stays inside the joint's range. Feed-forward carries the rest, so a
    gait that aims past a stop to push harder still gets its torque.
    """
    speed_error = command.velocity - velocities
    kd = bounded_damping(command.kd, speed_error, command.limit)
    spring = torque - kd * speed_error
    missing = spring - command.effort - command.kp * (command.position - positions)
    shift = np.divide(missing, command.kp, out=np.zeros_like(missing), where=command.kp > 1e-6)
    position = np.minimum(np.maximum(command.position + shift, limits.lower), limits.upper)
    effort = spring - command.kp * (position - positions)
    return JointCommand(position, command.velocity, effort, command.kp, kd, command.limit)


def limit_torque(
    command: JointCommand, positions: Array, velocities: Array, limits: Limits
) -> JointCommand:
    """Hold a command's own limit against a fresher state than the monitor saw. For drivers."""
    wanted = command.torque(positions, velocities)
    torque = np.minimum(np.maximum(wanted, -command.limit), command.limit)
    return reshape(command, positions, velocities, torque, limits)
