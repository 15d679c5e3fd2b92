"""The hover task, as the registry finds it."""

from typing import TYPE_CHECKING

from sim2real.evaluate.task import Task

if TYPE_CHECKING:
    from sim2real.evaluate.pilot import Pilot, Route
    from sim2real.evaluate.scenario import Scenario
    from sim2real.policy.runner import Policy
    from sim2real.robot.profile import Profile


class Hover(Task):
    """Flying to each pose on `goal_pose`, and holding it."""

    goal_kinds = ("hover",)
    training = "sim2real.tasks.flight.learning.recipe:HoverRecipe"
    finetuning = "sim2real.tasks.flight.learning.finetuning:FlightFinetuning"
    evaluation = "sim2real.tasks.hover.holds:HoverEvaluation"

    def scenario(self, policy: "Policy", profile: "Profile", engine: str) -> "Scenario":
        from sim2real.tasks.hover.holds import Holds

        return Holds(policy, profile, engine)

    def pilot(self, route: "Route") -> "Pilot":
        from sim2real.tasks.hover.holds import HoverPilot

        return HoverPilot(route)

    def shipped_policy(self, profile: "Profile") -> str:
        return f"{profile.name}_hover" if profile.rotors else ""


TASK = Hover()
