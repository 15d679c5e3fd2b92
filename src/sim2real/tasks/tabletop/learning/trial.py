"""How well a controller does on true state, without exploration: to compare a teacher's stages."""

from collections.abc import Callable

import numpy as np

from sim2real.robot.state import Array
from sim2real.sim.parameters import TUNING
from sim2real.tasks.tabletop.recipe import TabletopRecipe

EPISODES = 256


def trial(task: TabletopRecipe, control: Callable[[np.ndarray, Array], Array]) -> dict[str, float]:
    """The share of episodes that succeed at the final tolerance, and their mean seconds.

    `control` is given observations and sightings. Every trial has the same robots and layouts.
    """
    count = min(EPISODES, task.keys.ppo.robots)
    environment = task.environment(np.random.default_rng([TUNING]), count, staggered=False)
    command, waiting, seconds = environment.command, np.ones(count, bool), np.full(count, np.inf)
    while waiting.any():
        step = environment.step(control(environment.actor_input, command.doubtful_sighting()))
        seconds[waiting] = command.seconds[waiting]
        waiting &= ~(command.judged | step.timed_out)
    times = seconds[np.isfinite(seconds)]
    took = {"seconds": round(float(times.mean()), 2)} if len(times) else {}
    return {"success": round(len(times) / count, 3), **took}
