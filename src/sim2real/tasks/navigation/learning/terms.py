"""The terms of a navigation task. Each is given the `StandIn`."""

import numpy as np

from sim2real.envs import terms
from sim2real.envs.catalogue import Catalogue
from sim2real.envs.mirror import PLANAR, Mirror, mirrored
from sim2real.policy.visits import EVERY
from sim2real.robot.state import Array
from sim2real.tasks.navigation.learning.atlas import at
from sim2real.tasks.navigation.learning.stand_in import StandIn

TERMS = Catalogue()  # The usual ones read joints and contacts, which a stand-in lacks.
TERMS.reward(terms.action_rate)
TERMS.reward(terms.overreach)
TERMS.termination(terms.time_out)
FASTEST = 3.0  # m/s; a larger progress is a jump in the grid
_AROUND = np.exp(2j * np.pi * np.arange(4) / 4)[:, None]


@TERMS.reward
def progress(env: StandIn) -> Array:
    """m/s along the shortest way, which the policy is never shown."""
    return np.asarray((env.command.progress / env.period).clip(-FASTEST, FASTEST))


@TERMS.reward
def arriving(env: StandIn, speed: float = 1.0) -> Array:
    """Once, and the more the slower it is, since it must stop there."""
    slow = np.exp(-terms.squares(env.velocities[:, :2]) / speed**2)
    return np.asarray(env.command.arrived * slow / env.period)


@TERMS.reward
def touching(env: StandIn) -> Array:
    """Once."""
    return np.asarray(env.command.touched / env.period)


@TERMS.reward
def crowding(env: StandIn, room: float = 0.12) -> Array:
    return np.asarray((1 - env.command.gaps / room).clip(0, 1) ** 2)


@TERMS.reward
def braked(env: StandIn) -> Array:
    return env.holding.astype(np.float64)


@TERMS.reward
def lingering(env: StandIn, seconds: float = 1.0, most: float = 5.0) -> Array:
    """s that it has lately spent here, beyond those. So it gives up a gap that is too narrow."""
    assert env.observer.visits
    return np.asarray((EVERY * env.observer.visits.here - seconds).clip(0, most))


@TERMS.reward
def sticking(env: StandIn) -> Array:
    """Once."""
    return np.asarray(env.command.stuck / env.period)


@TERMS.termination
def stuck(env: StandIn) -> np.ndarray:
    return np.asarray(env.command.stuck)


@TERMS.termination
def arrived(env: StandIn) -> np.ndarray:
    return np.asarray(env.command.arrived)


@TERMS.termination
def touched(env: StandIn) -> np.ndarray:
    return np.asarray(env.command.touched)


@TERMS.event
def start_anywhere(env: StandIn, robots: np.ndarray) -> None:
    env.place(robots)


@TERMS.privileged
@mirrored(Mirror.signed(1, -1, 1, -1, 1, -1))
def way_ahead(env: StandIn) -> Array:
    """Where the shortest way leads: unit vectors in the base frame, for three strides along it."""
    places, columns = env.places, []
    for stride in (0.3, 0.5, 0.5):
        down = -(at(env.atlas.way, env.worlds, places + 0.1 * _AROUND) * _AROUND).sum(axis=0)
        down /= np.abs(down) + 1e-6
        places, own = places + stride * down, down * np.exp(-1j * env.yaws)
        columns += [own.real, own.imag]
    return np.column_stack(columns)


@TERMS.privileged
@mirrored(Mirror.same(4))
def way_left(env: StandIn) -> Array:
    """Its length and its detour, both also up to 3 m."""
    own = np.column_stack([env.command.way, env.command.way - np.hypot(*env.command.goal[:, :2].T)])
    return np.hstack([own, np.minimum(own, 3)])


@TERMS.privileged
@mirrored(Mirror.same(1))
def gap(env: StandIn) -> Array:
    return np.minimum(env.command.gaps, 0.3)[:, None]


@TERMS.privileged
@mirrored(Mirror.join([PLANAR, Mirror.same(3)]))
def gait(env: StandIn) -> Array:
    return np.hstack([env.velocities, env.traits[0]])
