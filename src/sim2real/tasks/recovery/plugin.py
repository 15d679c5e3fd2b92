"""The recovery task, as the registry finds it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sim2real.errors import Refusal
from sim2real.evaluate.task import Launch, Task

if TYPE_CHECKING:
    from sim2real.evaluate.scenario import Scenario
    from sim2real.policy.runner import Policy
    from sim2real.robot.profile import Profile


class Recovery(Task):
    """Getting up after a fall."""

    goal_kinds = ("recovery",)
    training = "sim2real.tasks.recovery.recipe:RecoveryRecipe"
    examiner = "sim2real.tasks.recovery.examiner:RecoveryExaminer"

    def scenario(self, policy: "Policy", profile: "Profile", engine: str) -> "Scenario":
        from sim2real.tasks.recovery.falls import Falls

        return Falls(policy, profile, engine)

    def plan(self, launch: Launch) -> Mapping[str, Any]:
        raise Refusal(
            f"{launch.policy.source} gets a robot up, and runs only beside a policy that walks. "
            "Pass it as recovery:= or --recovery, or try it: sim2real bench recovery"
        )


TASK = Recovery()
