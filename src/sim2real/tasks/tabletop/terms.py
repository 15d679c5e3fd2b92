"""The terms of reaching, picking and placing, beside those of any task."""

import numpy as np

from sim2real.envs import terms
from sim2real.envs.catalogue import Catalogue
from sim2real.envs.environment import Environment
from sim2real.envs.terms import noisy_pose
from sim2real.evaluate.judge import ON_TABLE
from sim2real.robot.state import Array
from sim2real.sim.tabletop import draw_layout
from sim2real.tasks.tabletop.command import TableCommand
from sim2real.tasks.tabletop.sighting import IN_VIEW

Env = Environment[TableCommand]
TERMS = Catalogue(terms.TERMS)


@TERMS.reward
def approach(env: Env, width: float = 0.1) -> Array:
    """Leaving a cube that has come to its goal through the air costs nothing."""
    now = env.command
    return np.maximum(1 - np.tanh(now.distance / width), now.lifted & (now.error < now.tolerance))


@TERMS.reward
def lift(env: Env, height: float = 0.03) -> Array:
    """Nor does putting it down."""
    now = env.command
    near = now.lifted & (now.error < 2 * now.tolerance)
    return np.maximum(np.clip(now.height / height, 0, 1), near)


@TERMS.reward
def carry(env: Env, width: float = 0.1) -> Array:
    return env.command.lifted * (1 - np.tanh(env.command.error / width))


@TERMS.reward
def precision(env: Env) -> Array:
    return np.exp(-np.square(env.command.error / env.command.tolerance))


@TERMS.reward
def success(env: Env) -> Array:
    return env.command.achieved.astype(float)


@TERMS.reward
def out_of_view(env: Env) -> Array:
    return 1 - env.command.sighting[:, IN_VIEW][:, 0]


@TERMS.reward
def held_back(env: Env) -> Array:
    return env.command.refused


@TERMS.termination
def finished(env: Env) -> np.ndarray:
    return env.command.over


@TERMS.termination
def object_lost(env: Env, margin: float = 0.06) -> np.ndarray:
    """It has strayed by `margin` m from the region."""
    area = env.command.task.workplace.area
    radius = np.linalg.norm(env.command.object.positions[:, :2] - area.centre, axis=1)
    return ~((radius > area.radius[0] - margin) & (radius < area.radius[1] + margin))


@TERMS.event
def randomize_object(env: Env, robots: np.ndarray) -> None:
    keys, count = env.command.keys.randomization, len(robots)
    mass, friction = (env.random.uniform(*r, count) for r in (keys.cube_mass, keys.grip_friction))
    env.command.object.vary(robots, mass, friction)


@TERMS.event
def lay_table(env: Env, robots: np.ndarray) -> None:
    command = env.command
    env.physics.place(robots, noisy_pose(env, len(robots)))
    layouts = [draw_layout(command.keys.kind, env.random, command.task.workplace) for _ in robots]
    command.object.place(robots, layouts)
    command.goal[robots] = [np.zeros(3) if one.goal is None else one.goal for one in layouts]


@TERMS.event
def nudge(env: Env, robots: np.ndarray, speed: float = 0.5) -> None:
    """An object that has not left the table slides away. One that would roll is left alone."""
    thing, middle = env.command.object, env.command.task.shape.extents[2] / 2
    lying = ~env.command.lifted & (thing.positions[:, 2] < middle + ON_TABLE)
    if (
        env.command.task.shape.kind == "sphere"
        or 2 * middle > env.command.task.shape.extents[:2].min()
    ):
        return
    robots = robots[lying[robots]]
    thing.push(robots, env.random.uniform(-speed, speed, (len(robots), 2)))


@TERMS.privileged
def progress(env: Env) -> Array:
    """Where the object is, from the hand and from its goal, and what has been done with it."""
    now, thing = env.command, env.command.object.positions
    gap, way = thing - now.hand.position(env.truth.joint_positions), now.goal - thing
    lengths = np.linalg.norm([gap, way], axis=2).T
    flags = now.lifted, now.achieved_for > 0, np.tanh(10 * now.object.speeds)
    close = np.tanh(np.column_stack([gap, way, lengths]) / 0.02)
    margins = np.tanh(lengths / now.tolerance - 1)
    return np.column_stack([close, margins, thing, *flags, now.frame_age])
