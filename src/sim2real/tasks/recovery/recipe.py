"""Learning to get up: from lying any way, to lying upright in the default pose."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from sim2real.envs.environment import Environment
from sim2real.envs.keys import Listed
from sim2real.errors import Refusal
from sim2real.safety.limits import Limits
from sim2real.tasks.recovery.terms import TERMS
from sim2real.tasks.velocity.command import VelocityCommand
from sim2real.tasks.velocity.recipe import TIME_OUT, VelocityRecipe


class GettingUp(VelocityCommand):
    def __init__(self, *arguments: Any):
        super().__init__(*arguments)
        self._upright: list[float] = []

    def succeeded(self, robots: np.ndarray) -> np.ndarray:
        limit = math.radians(self.env.profile.keys.hazards.tilt_degrees)
        return self.env.truth.tilt[robots] < limit / 2

    def measure(self) -> None:
        """Its "tracking" is 1 for a robot upright, and 0 on its back."""
        super().measure()
        self._upright.append(float(1 + self.env.truth.rotation[:, 2, 2].mean()) / 2)

    def metrics(self) -> dict[str, float]:
        upright, self._upright = self._upright, []
        return super().metrics() | {"tracking": float(np.mean(upright))}


class RecoveryRecipe(VelocityRecipe):
    """No episode ends early, and none is pushed: a shove could do the work for it."""

    terms, least_reward = TERMS, -math.inf

    def __init__(self, *arguments: Any):
        super().__init__(*arguments)
        if self.keys.terrain.uneven:
            raise Refusal("A recovery is trained on flat ground. Remove the 'terrain' section.")
        # The motors can do what the monitor lets a recovery do. A motor's drive fades towards its
        # top speed, much as the monitor's does towards a speed limit.
        profile = self.profile
        limits = Limits.of(profile).for_recovery(profile)
        rated = {"torque": limits.torque, "speed": limits.speed}
        motors, allowed = replace(profile.motors, **rated), replace(profile.allowed, **rated)
        self.profile = replace(profile, motors=motors, allowed=allowed)

    def command(self, env: Environment[Any]) -> VelocityCommand:
        return GettingUp(env, self.keys, self.gait)

    def usual_terminations(self) -> Listed:
        return TIME_OUT

    def usual_events(self) -> Listed:
        return {"randomize_robot": {}, "cap_torque": {}, "start_fallen": {}}

    def scene(self, random: np.random.Generator) -> dict[str, Any]:
        return {"whole_body": True}
