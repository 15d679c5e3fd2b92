"""`eval` for a policy that navigates: in which world, to which goal, and on which legs."""

import cmath
from dataclasses import replace
from typing import Any

from sim2real.errors import Refusal
from sim2real.evaluate.evaluation import Evaluation
from sim2real.policy.runner import Policy
from sim2real.runtime.navigation.journey import FARTHEST
from sim2real.sim.worlds.loading import numbers_in
from sim2real.tasks.navigation.trips import WITHIN, Trips


class NavigationEvaluation(Evaluation):
    usual_runs = 36

    def scenario(self, policy: Policy, engine: str, robots: str) -> Any:
        plan, walker = self.plan, self.plan.flags.get("walker")
        own: dict[str, Any] = {"stream": plan.stream, "twin": plan.twin, "world": plan.world}
        trips = Trips(policy, plan.profile, engine, robots, walker and Policy.load(walker), **own)
        return replace(trips, goal=self._goal()) if "goal" in plan.flags else trips

    def _goal(self) -> complex:
        """From the world's axes to those of the robot's start."""
        if not self.plan.world.shapes:
            raise Refusal("--goal is a place in a world. Give --world too, or leave --goal out.")
        goal = complex(*numbers_in(self.plan.flags["goal"], "goal", "DX,DY"))
        if not WITHIN < abs(goal) <= FARTHEST:
            raise Refusal(
                f"--goal is {abs(goal):.3g} m from the start. Give one over {WITHIN:g} m away, "
                f"within which it counts as reached, and up to {FARTHEST:g} m."
            )
        return goal * cmath.exp(-1j * self.plan.world.start[2])
