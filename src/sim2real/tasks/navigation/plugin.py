"""The navigation task, as the registry finds it."""

from types import MappingProxyType
from typing import TYPE_CHECKING

from sim2real.evaluate.task import Task

if TYPE_CHECKING:
    from sim2real.evaluate.pilot import Pilot, Route
    from sim2real.evaluate.scenario import Scenario
    from sim2real.policy.runner import Policy
    from sim2real.robot.profile import Profile


class Navigation(Task):
    """Reaching a place untouched, by giving a policy that walks its goals."""

    goal_kinds = ("navigation",)
    training = "sim2real.tasks.navigation.learning.recipe:NavigationRecipe"
    finetuning = "sim2real.tasks.navigation.learning.finetuning:NavigationFinetuning"
    evaluation = "sim2real.tasks.navigation.evaluation:NavigationEvaluation"
    examiner = "sim2real.tasks.navigation.examiner:NavigationExaminer"
    eval_flags = MappingProxyType(
        {
            "goal": {
                "metavar": "DX,DY",
                "help": "m from the start along the world's axes (default: 10 m ahead)",
            },
            "walker": {"metavar": "POLICY", "help": "what a policy that navigates is to command"},
        }
    )

    def scenario(self, policy: "Policy", profile: "Profile", engine: str) -> "Scenario":
        from sim2real.tasks.navigation.trips import Trips

        return Trips(policy, profile, engine)

    def pilot(self, route: "Route") -> "Pilot":
        from sim2real.tasks.navigation.pilot import GoalPilot

        return GoalPilot(route)


TASK = Navigation()
