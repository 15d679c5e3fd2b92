"""The motion task, as the registry finds it."""

from typing import TYPE_CHECKING

from sim2real.errors import Refusal
from sim2real.evaluate.task import Task

if TYPE_CHECKING:
    from sim2real.evaluate.pilot import Pilot, Route
    from sim2real.evaluate.scenario import Scenario
    from sim2real.policy.runner import Policy
    from sim2real.robot.profile import Profile


class Motion(Task):
    """Following the motion in the policy's own contract, once."""

    goal_kinds = ("motion",)
    evaluation = "sim2real.tasks.motion.performance:MotionEvaluation"
    examiner = "sim2real.tasks.motion.examiner:MotionExaminer"

    def scenario(self, policy: "Policy", profile: "Profile", engine: str) -> "Scenario":
        from sim2real.tasks.motion.performance import Performing

        return Performing(policy, profile, engine)

    def pilot(self, route: "Route") -> "Pilot":
        from sim2real.tasks.motion.pilot import MotionPilot

        if route.course != "standard":
            raise Refusal("A motion is its own course. Give --course standard to play it once.")
        return MotionPilot(route)


TASK = Motion()
