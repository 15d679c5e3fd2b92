"""The in-hand task, as the registry finds it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sim2real.errors import Refusal
from sim2real.evaluate.task import Launch, Task

if TYPE_CHECKING:
    from sim2real.evaluate.pilot import Pilot, Route
    from sim2real.evaluate.scenario import Scenario
    from sim2real.policy.runner import Policy
    from sim2real.robot.profile import Profile


class InHand(Task):
    """Turning a cube about the vertical on an upturned hand."""

    goal_kinds = ("in_hand",)
    training = "sim2real.tasks.in_hand.recipe:InHandRecipe"
    finetuning = "sim2real.tasks.in_hand.finetuning:InHandFinetuning"
    evaluation = "sim2real.tasks.in_hand.turns:TurnEvaluation"

    def scenario(self, policy: "Policy", profile: "Profile", engine: str) -> "Scenario":
        from sim2real.tasks.in_hand.turns import Turns

        return Turns(policy, profile, engine)

    def plan(self, launch: Launch) -> Mapping[str, Any]:
        if not launch.engine:
            return {}
        if launch.episode < 0:
            raise Refusal(f"episode is {launch.episode}. The cubes are numbered from 0.")
        self.scenario(launch.policy, launch.profile, launch.engine)
        return {"tabletop": launch.policy.contract.goal.kind, "episode": launch.episode}

    def pilot(self, route: "Route") -> "Pilot":
        from sim2real.tasks.in_hand.pilot import TurnPilot

        return TurnPilot(route)

    def shipped_policy(self, profile: "Profile") -> str:
        from sim2real.sim.cubes import has_palm

        return f"{profile.name}_rotate" if has_palm(profile) else ""


TASK = InHand()
