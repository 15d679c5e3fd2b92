"""Policy steps a second: of bare physics, of collecting experience, and of whole training."""

import contextlib
import functools
import io
import resource
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from sim2real.envs.environment import Environment
from sim2real.envs.physics import BatchPhysics
from sim2real.learn.learner import Learner
from sim2real.learn.ranks import Ranks
from sim2real.learn.spreading import spread
from sim2real.sim.engine import Scene, find_engine
from sim2real.sim.parameters import nominal
from sim2real.tasks.velocity.recipe import VelocityRecipe

CEILING_STEPS = 6


@dataclass(frozen=True)
class Speed:
    robots: int
    substeps: int
    ceiling: float  # mujoco.batch alone, on the same robots in the same states
    collecting: float
    training: float
    megabytes: float  # the peaks of all processes, added up


def warm_up(task: VelocityRecipe, processes: int, rollouts: int) -> bytes:
    """A learner's state once its robots stay up, as they do in all but a run's first seconds."""
    work = functools.partial(_warm_up, task, rollouts)
    with spread(work, processes) as ranks:
        return work(ranks=ranks)


def _warm_up(task: VelocityRecipe, rollouts: int, ranks: Ranks) -> bytes:
    learner, buffer = Learner(task, seed=0, ranks=ranks), io.BytesIO()
    for progress in _through_a_run(rollouts):
        learner.iterate(progress)
    torch.save(learner.state(), buffer)
    return buffer.getvalue()


def _through_a_run(rollouts: int) -> list[float]:
    """So that each stage of a method has its share of the rollouts."""
    return [(rollout + 0.5) / rollouts for rollout in range(rollouts)]


def measure(task: VelocityRecipe, processes: int, rollouts: int, state: bytes) -> Speed:
    """Over a run's stages and with the full ranges, going on from a state of `warm_up`."""
    work = functools.partial(_measure, task, rollouts, state)
    with spread(work, processes) as ranks:
        return work(ranks=ranks)


def _measure(task: VelocityRecipe, rollouts: int, state: bytes, ranks: Ranks) -> Speed:
    learner = Learner(task, seed=0, steps=task.keys.curriculum.steps, ranks=ranks)
    learner.restore(torch.load(io.BytesIO(state), weights_only=True))
    learner.iterate(0.0)
    assert isinstance(learner.environment, Environment)
    first, physics, seconds = learner.steps, learner.environment.physics, np.zeros(3)
    # In turns, so that a machine whose speed drifts treats all three alike.
    for progress in _through_a_run(rollouts):
        began = time.perf_counter()
        collecting = learner.iterate(progress)["seconds/collecting"]
        whole = time.perf_counter() - began
        seconds += task.keys.ppo.horizon * _bare_step(physics), collecting, whole
        ranks.any(True)  # The next rollout starts together.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    *means, megabytes = ranks.mean([*seconds, peak * ranks.count])
    ceiling, collecting, training = ((learner.steps - first) / mean for mean in means)
    return Speed(task.keys.ppo.robots, physics.substeps, ceiling, collecting, training, megabytes)


def _bare_step(physics: BatchPhysics) -> float:
    """The seconds of one call that takes every robot through a policy period, torques held."""
    batch: Any = physics.batch  # MuJoCo's own, which has more than a `Batch`
    state, seconds = batch.state.copy(), 0.0
    for _ in range(CEILING_STEPS):
        began = time.perf_counter()
        batch.step(nstep=physics.substeps)
        seconds += time.perf_counter() - began
        batch.state[:] = state
    return seconds / CEILING_STEPS


def pybullet_steps_a_second(task: VelocityRecipe, steps: int = 1000) -> float:
    """One robot that holds its pose by PD control, on one core, with no policy or task."""
    profile, contract, substeps = task.profile, task.contract, task.keys.physics.substeps
    pose, timestep = contract.default_pose, contract.period / substeps
    scene = Scene(profile, nominal(profile), timestep, pose, profile.base_height(pose))
    with contextlib.closing(find_engine("pybullet")(scene)) as engine:
        began = time.perf_counter()
        for _ in range(steps * substeps):
            positions, velocities = engine.joints()
            engine.step(contract.kp * (pose - positions) - contract.kd * velocities)
        return steps / (time.perf_counter() - began)
