"""What a multirotor observes. Directions are in the level frame that has its heading."""

from collections.abc import Sequence

import numpy as np

from sim2real.errors import Refusal
from sim2real.policy.terms import Inputs, observation_term
from sim2real.robot import floats
from sim2real.robot.flight.motion import capped, length
from sim2real.robot.flight.track import Ahead, from_gate, to_nearest
from sim2real.robot.state import GRAVITY, Array


def _position(inputs: Inputs) -> Array:
    if inputs.position is None or inputs.linear_velocity is None:
        raise Refusal("This policy flies. Give RobotState a position and a linear_velocity.")
    return inputs.position


def _track(inputs: Inputs) -> Ahead:
    if inputs.track is None:
        raise Refusal("The terms of gates and poles are for 'goal: {kind: race}', with a track.")
    return inputs.track


def _facing(inputs: Inputs) -> np.ndarray:
    """(robots, 1): the factor that turns x + iy from the room into the level frame."""
    _, _, z, w = inputs.orientation.T
    half = w - 1j * z
    return np.asarray(half * half / (z * z + w * w + 1e-12))[:, None]


def _level(inputs: Inputs, vectors: Array) -> Array:
    """Of (robots, n, 3) in the room."""
    own = (vectors[..., 0] + 1j * vectors[..., 1]) * _facing(inputs)
    return np.stack([own.real, own.imag, vectors[..., 2]], axis=-1)


def _velocity(inputs: Inputs) -> Array:
    _position(inputs)
    assert inputs.linear_velocity is not None
    turn = floats.matrix([*inputs.orientation.T])
    return np.column_stack(floats.turned(turn, *inputs.linear_velocity.T))


@observation_term
def level_velocity(inputs: Inputs) -> Array:
    return _level(inputs, _velocity(inputs)[:, None])[:, 0]


@observation_term
def goal_offset(inputs: Inputs, farthest: float = 0.5) -> Array:
    """From the robot to its goal, up to `farthest` m."""
    return _level(inputs, capped(inputs.goal - _position(inputs), farthest)[:, None])[:, 0]


@observation_term
def gates(inputs: Inputs, farthest: float = 2.5) -> Array:
    """For each of four: the way to it, the direction through it, and 1. Or zeros, for none."""
    own, place = _track(inputs).gates, _position(inputs)
    ways = _level(inputs, capped(own[..., :3] - place[:, None], farthest))
    through = (np.exp(1j * own[..., 3]) * _facing(inputs))[..., None]
    rows = np.concatenate([ways, through.real, through.imag, 1 + 0 * through.real], axis=-1)
    return np.asarray(rows * own[..., 4:]).reshape(len(place), -1)


@observation_term
def gate_approach(inputs: Inputs, farthest: float = 0.5) -> Array:
    """Its place up to `farthest` m, and its velocity, along the next gate's own axes."""
    gate = _track(inputs).gates[:, 0, :4]
    place = np.tanh(from_gate(gate, _position(inputs)) / farthest)
    return np.hstack([place, from_gate(gate * (0, 0, 0, 1), _velocity(inputs))[:, :2]])


@observation_term
def poles(inputs: Inputs, reach: float = 0.6) -> Array:
    """The direction of each of the nearest three, which fades with its distance over `reach`."""
    ways = (_track(inputs).poles - _position(inputs)[:, None, :2]) @ (1, 1j) * _facing(inputs)
    ways *= np.exp(-np.abs(ways) / reach) / (np.abs(ways) + 1e-6)
    return np.stack([ways.real, ways.imag], axis=-1).reshape(len(ways), -1)


@observation_term
def nearest_obstacle(
    inputs: Inputs,
    seconds: Sequence[float] = (0, 0.15, 0.3),
    reach: float = 0.2,
    curved: bool = False,
) -> Array:
    """Likewise that of the nearest frame, stand or pole, from where it will be after each time.

    It is taken to fly straight on, or if `curved` in the turn that it leans into.
    """
    own, times = _track(inputs), np.array(seconds)[:, None]
    ways = _velocity(inputs)[:, None] * times
    if curved:
        up = np.column_stack(floats.matrix([*inputs.orientation.T])[2::3])
        pull = GRAVITY * up * (1, 1, 0) / np.maximum(up[:, 2:], 0.5)
        ways += pull[:, None] * times**2 / 2
    ways = to_nearest(own.gates[:, None], own.poles[:, None], _position(inputs)[:, None] + ways)
    far = length(ways)
    return _level(inputs, ways * np.exp(-far / reach) / (far + 0.02)).reshape(len(ways), -1)


@observation_term
def fence(inputs: Inputs, reach: float = 0.7) -> Array:
    """The same for its four sides together, and how near the floor and the top are."""
    near = np.exp(-np.abs(_track(inputs).fence - _position(inputs)[:, None]) / reach)
    return np.hstack([_level(inputs, near[:, 1:] - near[:, :1])[:, 0, :2], near[..., 2]])
