"""Holding a torque limit on motors that know none, by reshaping the command itself.

What runs at every state works on plain floats, which take half of numpy's time for a dozen joints.
"""

from collections.abc import Sequence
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
UNSEEN_ERROR = 0.4  # rad by which any joint may be off its target, for all that is known


def within(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value


def clipped(values: Array, low: Array, high: Array) -> Array:
    return np.minimum(np.maximum(values, low), high)  # np.clip costs twice as much at this size


def reshape(
    command: JointCommand,
    positions: Array,
    velocities: Array,
    torque: Array | Sequence[float],
    limits: Limits,
) -> JointCommand:
    """A command like this one that asks for exactly `torque` in the given state.

    The target moves first, and stays inside the joint's range. Feed-forward carries the rest, so a
    gait that aims past a stop to push harder still gets its torque.
    """
    c = command
    shaped: list[float] = []
    columns = c.position, c.velocity, c.effort, c.kp, c.kd, c.limit, positions, velocities
    rows = zip(*map(np.ndarray.tolist, (*columns, limits.lower, limits.upper)), torque, strict=True)
    for target, velocity, effort, kp, kd, limit, q, dq, lower, upper, asked in rows:
        speed_error = velocity - dq
        size = abs(speed_error)
        if (most := limit / (size if size > 1e-9 else 1e-9)) < kd:  # as `bounded_damping`
            kd = most
        spring = asked - kd * speed_error
        if kp > 1e-6:
            target += (spring - effort - kp * (target - q)) / kp
        target = within(target, lower, upper)
        shaped += target, spring - kp * (target - q), kd
    new = np.array(shaped)
    return JointCommand(new[0::3], c.velocity, new[1::3], c.kp, new[2::3], c.limit)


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
    if peak is None or not np.count_nonzero(exposed := OVERSHOOT * command.limit < peak):
        torque = bounded_torque(command, positions, velocities)
        return reshape(command, positions, velocities, torque.tolist(), limits)
    ceiling, speed = OVERSHOOT * command.limit, np.abs(velocities)
    strain = bounded_torque(command, positions, velocities) / np.maximum(command.limit, 1e-9)
    jolt = CALM_JOLT + (STRAIN_JOLT * strain**4 + SPEED_JOLT * speed**2).sum() / len(speed)

    # A plain damper is only weakened: feed-forward that comes late could put energy in.
    damper = exposed & (command.kp == 0) & (command.velocity == 0)
    weaker = bounded_damping(command.kd, speed + max(jolt, LANDING_JOLT), ceiling)
    command = replace(command, kd=np.where(damper, weaker, command.kd))

    torque = bounded_torque(command, positions, velocities)
    swing = command.kp * LATENCY * (speed + jolt / 2) + command.kd * jolt
    room = (ceiling - np.abs(torque)) / np.maximum(swing, 1e-9)
    share = np.where(exposed, np.minimum(room, 1), 1)
    soft = replace(command, kp=share * command.kp, kd=share * command.kd)
    return reshape(soft, positions, velocities, torque.tolist(), limits)


def limit_unseen(command: JointCommand, poses: Sequence[Array], peak: Array) -> JointCommand:
    """Hold a command's limit while no states come, for a robot that stays near these poses.

    Shaping it against the last state would pin its target there. So the gains are lowered instead.
    """
    ceiling = np.where(OVERSHOOT * command.limit < peak, command.limit, np.inf)
    error = np.maximum(np.abs(np.subtract(poses, command.position)).max(axis=0), UNSEEN_ERROR)
    kp, kd = np.minimum(command.kp, ceiling / error), np.minimum(command.kd, ceiling / LANDING_JOLT)
    return replace(command, kp=kp, kd=kd)


def bounded_torque(command: JointCommand, positions: Array, velocities: Array) -> Array:
    return clipped(command.torque(positions, velocities), -command.limit, command.limit)
