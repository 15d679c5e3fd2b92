"""The terms of turning a cube in the hand."""

import numpy as np

from sim2real.envs import terms
from sim2real.envs.catalogue import Catalogue
from sim2real.envs.environment import Environment
from sim2real.robot import floats
from sim2real.robot.state import Array
from sim2real.tasks.in_hand.command import Rotating

Env = Environment[Rotating]
TERMS = Catalogue(terms.TERMS)


def _offset(env: Env) -> Array:
    """(robots, 3) m from where the cube would lie flat in the palm's middle."""
    now = env.command
    return now.object.positions - now.palm - np.outer(now.build[:, 0], (0, 0, 0.5))


def _axes(env: Env) -> Array:
    """(3, 3, robots): x, y and z in the world, of each of the cube's axes."""
    return np.array(floats.matrix([*env.command.object.orientations.T])).reshape(3, 3, -1)


@TERMS.reward
def turning(env: Env, speed: float = 1.0) -> Array:
    """rad/s anticlockwise, up to `speed`. Turning back costs in full, or rocking would pay."""
    now = env.command
    return np.where(now.dropped, 0, np.clip(now.rate, -4 * speed, speed))


@TERMS.reward
def straying(env: Env, most: float = 0.06) -> Array:
    """The square of the level distance from the palm's middle, up to `most` m."""
    return np.minimum(terms.squares(_offset(env)[:, :2]), most**2)


@TERMS.termination
def object_lost(env: Env, aside: float = 0.045) -> np.ndarray:
    """Dropped, or so many m from the palm's middle, from where no finger brings it back."""
    return np.asarray(env.command.dropped | (terms.squares(_offset(env)[:, :2]) > aside**2))


@TERMS.event
def lay_cube(env: Env, robots: np.ndarray) -> None:
    now = env.command
    layouts = [now.cubes.draw(now.palm, env.random) for _ in robots]
    build = [(one.shape.size[0], one.workplace.object.mass, one.friction) for one in layouts]
    now.build[robots] = build
    edge, mass, friction = now.build[robots].T
    now.object.vary(robots, mass / now.cubes.mass[1], friction, edge / now.cubes.edge[1])
    astray = terms.noisy_pose(env, len(robots)) - env.config.contract.default_pose
    env.physics.place(robots, env.profile.keys.poses.stand + astray)
    now.object.place(robots, layouts)


@TERMS.privileged
def object_place(env: Env) -> Array:
    return 50 * _offset(env)


@TERMS.privileged
def object_turn(env: Env) -> Array:
    """Its heading and its tilt, in fourth powers, which are the same on whichever face it lies."""
    x, y, z = _axes(env)
    level = x + 1j * y
    heading, tilt = (level**4).sum(axis=0) / 2, 3 * (level * z**3).sum(axis=0)
    return np.column_stack([heading.real, heading.imag, tilt.real, tilt.imag])


@TERMS.privileged
def object_motion(env: Env) -> Array:
    motion = env.command.object.motion
    return np.column_stack([10 * motion[:, :3], np.einsum("ijr,rj->ri", _axes(env), motion[:, 3:])])


@TERMS.privileged
def object_build(env: Env) -> Array:
    return env.command.build * (100, 10, 1)


@TERMS.privileged
def finger_speeds(env: Env) -> Array:
    return env.truth.joint_velocities
