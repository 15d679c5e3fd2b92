"""Holding a torque limit on motors that know none, by reshaping the command itself."""

from dataclasses import replace

import numpy as np

from sim2real.robot.state import Array, JointCommand
from sim2real.safety.limits import Limits, bounded_damping

OVERSHOOT = 1.08  # times its limit, which a motor may reach before the next command corrects it
LATENCY = 0.01  # s from a state until the motors have the command after the one that answers it

# The jolt is how much a joint's speed may change unseen in that time, in rad/s. It grows with how
# hard the whole robot works. These were fitted to emulated Go2s under noise and full-scale steps.
CALM_JOLT = 6.0
STRAIN_JOLT = 60.0  # more with every motor at its limit
SPEED_JOLT = 0.3  # more for each (rad/s)² of mean squared joint speed
LANDING_JOLT = 12.0  # at least, for a damped robot, which falls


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
    command: JointCommand,
    positions: Array,
    velocities: Array,
    limits: Limits,
    peak: Array | None = None,
) -> JointCommand:
    """Hold a command's own limit against a fresher state than the monitor saw. For drivers.

    Give `peak`, the most that each motor can apply, if the motors go on with their own PD loop
    between commands. Gains are then softened wherever a motor could overshoot its limit.
    """
    if peak is None or not (exposed := OVERSHOOT * command.limit < peak).any():
        torque = _bounded_torque(command, positions, velocities)
        return reshape(command, positions, velocities, torque, limits)
    ceiling, speed = OVERSHOOT * command.limit, np.abs(velocities)
    strain = _bounded_torque(command, positions, velocities) / np.maximum(command.limit, 1e-9)
    jolt = CALM_JOLT + STRAIN_JOLT * np.mean(strain**4) + SPEED_JOLT * np.mean(speed**2)

    # A plain damper is only weakened: feed-forward that comes late could put energy in.
    damper = exposed & (command.kp == 0) & (command.velocity == 0)
    weaker = bounded_damping(command.kd, speed + max(jolt, LANDING_JOLT), ceiling)
    command = replace(command, kd=np.where(damper, weaker, command.kd))

    torque = _bounded_torque(command, positions, velocities)
    swing = command.kp * LATENCY * (speed + jolt / 2) + command.kd * jolt
    room = (ceiling - np.abs(torque)) / np.maximum(swing, 1e-9)
    share = np.where(exposed, np.minimum(room, 1), 1)
    soft = replace(command, kp=share * command.kp, kd=share * command.kd)
    return reshape(soft, positions, velocities, torque, limits)


def _bounded_torque(command: JointCommand, positions: Array, velocities: Array) -> Array:
    wanted = command.torque(positions, velocities)
    return np.minimum(np.maximum(wanted, -command.limit), command.limit)
