"""The assembly task, as the registry finds it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sim2real.evaluate.task import Launch, Task

if TYPE_CHECKING:
    from sim2real.evaluate.pilot import Pilot, Route
    from sim2real.evaluate.scenario import Scenario
    from sim2real.policy.runner import Policy
    from sim2real.robot.profile import Profile


class Assembly(Task):
    """Putting a tool into a hole whose place is roughly known: a peg, or a screwdriver's bit."""

    goal_kinds = ("assembly",)
    training = "sim2real.tasks.assembly.learning.recipe:AssemblyRecipe"
    finetuning = "sim2real.tasks.assembly.learning.finetuning:AssemblyFinetuning"
    evaluation = "sim2real.tasks.assembly.attempts:AssemblyEvaluation"
    examiner = "sim2real.tasks.assembly.examiner:AssemblyExaminer"

    def scenario(self, policy: "Policy", profile: "Profile", engine: str) -> "Scenario":
        from sim2real.tasks.assembly.attempts import Attempts

        return Attempts(policy, profile, engine)

    def plan(self, launch: Launch) -> Mapping[str, Any]:
        return {"fixture": True, "episode": launch.episode}

    def pilot(self, route: "Route") -> "Pilot":
        from sim2real.tasks.assembly.pilot import AssemblyPilot

        return AssemblyPilot(route)

    def shipped_policy(self, profile: "Profile") -> str:
        return f"{profile.name}_insert" if profile.compliance else ""


TASK = Assembly()
