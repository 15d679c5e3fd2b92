"""The terms of a multirotor's tasks. Each is given the `Airframes`."""

from typing import Any

import numpy as np

from sim2real.envs import terms
from sim2real.envs.catalogue import Catalogue
from sim2real.envs.mirror import VECTOR, Mirror, mirrored
from sim2real.robot.flight.motion import length
from sim2real.robot.flight.track import from_gate
from sim2real.robot.state import Array
from sim2real.tasks.flight.learning.airframes import Airframes

Env = Airframes[Any]
TERMS = Catalogue()  # The usual ones read joints and contacts.
HOVER, RACE = Catalogue(TERMS), Catalogue(TERMS)
TERMS.reward(terms.action_rate)
TERMS.reward(terms.overreach)
TERMS.termination(terms.time_out)


@TERMS.reward
def crashing(env: Env) -> Array:
    """Once."""
    return np.asarray(env.command.crashed / env.period)


@TERMS.reward
def braked(env: Env) -> Array:
    return env.braked.astype(np.float64)


@TERMS.reward
def spinning(env: Env) -> Array:
    return terms.squares(env.rates)


@TERMS.reward
def yawing(env: Env) -> Array:
    return np.asarray(env.targets[:, 3] ** 2)


@TERMS.termination
def crashed(env: Env) -> np.ndarray:
    return np.asarray(env.command.crashed)


@TERMS.event
def start(env: Env, robots: np.ndarray) -> None:
    env.command.start(robots)


@TERMS.privileged
@mirrored(Mirror.same(4))
def airframe(env: Env) -> Array:
    own = env.parameters
    lift = own.strength[:, :1] / env.rotors.mass * env.profile.description.mass
    return np.column_stack([lift, env.rotors.share, own.delay, own.rotor_lag])


@HOVER.reward
def nearness(env: Env, fine: float = 0.03) -> Array:
    """The first part leads there from afar, and the second holds it within `fine` m."""
    return np.asarray(1 / (1 + 2 * env.command.errors) + np.exp(-env.command.errors / fine))


@HOVER.reward
def haste(env: Env, speed: float = 1.0) -> Array:
    return np.asarray((length(env.velocities)[:, 0] - speed).clip(0) ** 2)


@HOVER.event
def move_goal(env: Env, robots: np.ndarray, farthest: float = 1.5) -> None:
    env.command.move(robots, farthest)


@HOVER.privileged
@mirrored(Mirror.same(2))
def error(env: Env) -> Array:
    return np.column_stack([env.command.errors, np.log(env.command.errors + 0.005)])


@RACE.reward
def progress(env: Env, fastest: float = 3.0) -> Array:
    """m/s towards the front of the next gate. More than `fastest` earns no more."""
    return np.asarray(np.minimum(env.command.progress / env.period, fastest))


@RACE.reward
def passing(env: Env, off: float = 0.1) -> Array:
    """Once for each gate, and half as much for passing `off` its centre."""
    return np.asarray(env.command.through / (1 + (env.command.off / off) ** 2) / env.period)


@RACE.reward
def finishing(env: Env) -> Array:
    """Once."""
    return np.asarray((env.command.finished & ~env.command.crashed) / env.period)


@RACE.reward
def dawdling(env: Env) -> Array:
    return np.ones(env.robots)


@RACE.reward
def crowding(env: Env, room: float = 0.09) -> Array:
    """It does not grow with the curriculum, or the first ways that it finds lead through poles."""
    return np.asarray((1 - env.command.gaps / room).clip(0) ** 2 / env.difficulty)


@RACE.termination
def finished(env: Env) -> np.ndarray:
    return np.asarray(env.command.finished)


@RACE.privileged
@mirrored(Mirror.join([VECTOR, Mirror.same(4)]))
def race(env: Env) -> Array:
    """Where it truly is before the next gate, how far it has come, and its room."""
    own = env.command
    place = np.tanh(2 * from_gate(own.gate, env.positions))
    return np.column_stack([place, own.left, own.passed, own.passed == 3, own.gaps.clip(0, 0.3)])
