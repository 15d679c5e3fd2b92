"""Only training imports this."""

import numpy as np

from sim2real.envs.terms import Env, reward_term
from sim2real.robot.state import GRAVITY, Array


@reward_term
def stamping(env: Env, share: float = 0.6) -> Array:
    """By how much the hardest-pressed foot carries more than a `share` of the robot's weight."""
    upwards = env.physics.contact_forces(env.profile.feet)[..., 2]
    return np.maximum(upwards.max(axis=1) / (GRAVITY * env.profile.description.mass) - share, 0)
