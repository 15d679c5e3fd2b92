"""The demonstrated task, as the registry finds it."""

import shlex
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sim2real.errors import Refusal
from sim2real.evaluate.task import Launch, Task

if TYPE_CHECKING:
    from sim2real.evaluate.scenario import Scenario
    from sim2real.policy.runner import Policy
    from sim2real.robot.profile import Profile


def unscorable(policy: "Policy") -> Refusal:
    return Refusal(
        f"{policy.source} does a task that was only demonstrated, so no simulator can score it. "
        f"Try it on its demonstrations: sim2real check {shlex.quote(policy.source)} --against "
        "DATASET"
    )


class Demonstrated(Task):
    """It runs until it is stopped, and only the demonstrations tell whether it is sound."""

    goal_kinds = ("demonstrated",)
    examiner = "sim2real.tasks.demonstrated.examiner:DemonstratedExaminer"

    def scenario(self, policy: "Policy", profile: "Profile", engine: str) -> "Scenario":
        raise unscorable(policy)

    def plan(self, launch: Launch) -> Mapping[str, Any]:
        """A rehearsal shows it the usual table, with a ball that nothing collides with."""
        from sim2real.evaluate.tabletop import Setting

        if not launch.engine:
            return {}
        if launch.episode < 0:
            raise Refusal(f"episode is {launch.episode}. Choose a number from 0 up.")
        Setting(launch.policy, launch.profile, launch.engine, look=launch.look)
        launch.policy.contract.workplace.standing_in(launch.profile, launch.policy.contract.cameras)
        return {"tabletop": "reach", "look": launch.look, "episode": launch.episode}


TASK = Demonstrated()
