"""The robot's computer imports this too, so it needs nothing of training."""

import numpy as np

from sim2real.policy.terms import Inputs, observation_term
from sim2real.robot.state import Array


@observation_term
def goal_speed(inputs: Inputs) -> Array:
    return np.linalg.norm(inputs.goal[:, :2], axis=1, keepdims=True)
