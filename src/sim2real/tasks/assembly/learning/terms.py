"""The terms of assembling. Each is given the `Workbenches`."""

import numpy as np

from sim2real.envs import terms
from sim2real.envs.catalogue import Catalogue
from sim2real.robot.contact.spring import sizes
from sim2real.robot.state import Array
from sim2real.tasks.assembly.learning.command import Assembling
from sim2real.tasks.assembly.learning.workbenches import Workbenches

Env = Workbenches[Assembling]
TERMS = Catalogue()  # The usual ones read joints and contacts.
TERMS.reward(terms.action_rate)
TERMS.termination(terms.time_out)


@TERMS.reward
def progress(env: Env) -> Array:
    """cm/s towards the hole's axis, down it, and along a thread."""
    return 100 * env.command.progress / env.period


@TERMS.reward
def finishing(env: Env) -> Array:
    """Once."""
    return np.asarray(env.command.done / env.period)


@TERMS.reward
def dawdling(env: Env) -> Array:
    return np.ones(env.robots)


@TERMS.reward
def slipping_off(env: Env) -> Array:
    """Once."""
    return np.asarray(env.command.lost / env.period)


@TERMS.reward
def pressing(env: Env, force: float = 8.0) -> Array:
    """The square of the N beyond `force`."""
    return np.asarray((sizes(env.wrench)[:, 0] - force).clip(0) ** 2)


@TERMS.reward
def prying(env: Env) -> Array:
    """N·m that bend the tool."""
    return np.asarray(np.hypot(*env.wrench[:, 3:5].T))


@TERMS.reward
def leaning(env: Env) -> Array:
    """rad from the hole's axis, once the tool is in it."""
    inside = env.tips[:, 2] < -2 * env.part.chamfer
    return np.asarray(inside * np.hypot(*(env.axes[:, 3:5] - env.fixture.tilt).T))


@TERMS.termination
def ended(env: Env) -> np.ndarray:
    return np.asarray(env.command.done | env.command.lost)


@TERMS.event
def lay_out(env: Env, robots: np.ndarray) -> None:
    env.lay_out(robots)


@TERMS.privileged
def hole(env: Env) -> Array:
    """The way sideways to its axis, as a share of the largest error, and close by."""
    way = -env.tips[:, :2]
    return np.hstack([way / max(env.part.error[0], 1e-3), np.tanh(way / 1e-3)])


@TERMS.privileged
def contact(env: Env) -> Array:
    height, lean = env.tips[:, 2:], env.axes[:, 3:5] - env.fixture.tilt
    left = env.fixture.turns - env.screw.angle / (2 * np.pi) if env.screw else 0 * height[:, 0]
    own = height * 100, np.tanh(height / 1e-3), lean * 30, env.wrench / (5, 5, 5, 0.2, 0.2, 3)
    return np.column_stack([*own, left, env.seconds_left / 10])


@TERMS.privileged
def frictions(env: Env) -> Array:
    own = env.parameters
    return np.column_stack([own.ground_friction, own.dry_friction, own.kp_factor[:, 0]])
