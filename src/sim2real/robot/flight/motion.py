"""A multirotor's state and command. Every array may have a leading (robots,) axis."""

from typing import NamedTuple

import numpy as np

from sim2real.robot.state import Array, JointCommand

UP = np.array([0.0, 0.0, 1.0])
_LEVEL = np.array([0.0, 1.0, 1.0, 0.0])


class Motion(NamedTuple):
    position: Array  # (3,) m, in the room
    velocity: Array  # (3,) m/s, in the room
    turn: Array  # (3, 3) base to room
    rates: Array  # (3,) rad/s, in the base frame

    def to_base(self, vector: Array) -> Array:
        return np.asarray((vector[..., None, :] @ self.turn)[..., 0, :])


def command_of(setpoint: Array, level: bool = False) -> JointCommand:
    """From (4,) thrust in N and body rates in rad/s. With `level`, the firmware rights it."""
    thrust, zeros = setpoint * (1, 0, 0, 0), np.zeros(4)
    return JointCommand(zeros, setpoint - thrust, thrust, level * _LEVEL, zeros, thrust)


def setpoint_of(command: JointCommand) -> Array:
    return np.append(min(command.effort[0], command.limit[0]), command.velocity[1:])


def levels(command: JointCommand) -> bool:
    return bool(command.kp[1])


CUT = command_of(np.zeros(4))
"""The motors are off."""


def yaw_rate(rates: Array, up: Array) -> Array:
    """(..., 1) at which the heading turns. Both are in the base frame."""
    sides = up[..., 1:]
    turning = (rates[..., 1:] * sides).sum(-1, keepdims=True)
    return np.asarray(turning / np.maximum((sides * sides).sum(-1, keepdims=True), 0.1))


def length(vectors: Array) -> Array:
    """(..., 1)."""
    return np.sqrt(np.add.reduce(vectors * vectors, -1, keepdims=True))


def capped(vectors: Array, most: Array | float) -> Array:
    return np.asarray(vectors * np.minimum(1, most / (length(vectors) + 1e-9)))
