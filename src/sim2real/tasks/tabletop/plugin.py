"""The tabletop task, as the registry finds it."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from sim2real.errors import Refusal
from sim2real.evaluate.task import NAMES, Launch, Task, resolve

if TYPE_CHECKING:
    from sim2real.evaluate.pilot import Pilot, Route
    from sim2real.evaluate.scenario import Scenario
    from sim2real.policy.runner import Policy
    from sim2real.robot.profile import Profile

_LOOK = "what an arm's camera sees: unseen (the default), random or plain; several; or all"


class Tabletop(Task):
    """Reaching for an object, or placing one, as the contract's goal.kind says."""

    goal_kinds: tuple[str, ...] = ("reach", "pick_place")
    setting = "sim2real.evaluate.tabletop:Setting"
    """Its scenario, whose `judge` has the rules, as module:Class."""
    training = "sim2real.tasks.tabletop.recipe:TabletopRecipe"
    finetuning = "sim2real.tasks.tabletop.adaptation.methods:tuning_for"
    demonstrations = "sim2real.tasks.tabletop.demonstrations:TableTeacher"
    evaluation = "sim2real.tasks.tabletop.evaluation:TabletopEvaluation"
    examiner = "sim2real.tasks.tabletop.examiner:TabletopExaminer"
    eval_flags = MappingProxyType({"look": {**NAMES, "metavar": "L", "help": _LOOK}})

    def scenario(self, policy: "Policy", profile: "Profile", engine: str) -> "Scenario":
        scenario: Scenario = resolve(self.setting)(policy, profile, engine, look="plain")
        return scenario

    def plan(self, launch: Launch) -> Mapping[str, Any]:
        from sim2real.evaluate.tabletop import Setting

        if not launch.engine:
            return {}
        if launch.episode < 0:
            raise Refusal(f"episode is {launch.episode}. Choose a number from 0 up.")
        setting = Setting(launch.policy, launch.profile, launch.engine, look=launch.look)
        for camera in (contract := launch.policy.contract).all_cameras:
            launch.profile.looking_through(contract.workplace.camera(launch.profile, camera))
        return {"tabletop": setting.kind, "look": launch.look, "episode": launch.episode}

    def pilot(self, route: "Route") -> "Pilot":
        from sim2real.tasks.tabletop.pilot import TablePilot

        return TablePilot(route, resolve(self.setting).judge)

    def shipped_policy(self, profile: "Profile") -> str:
        return f"{profile.name}_pick_place" if profile.hand else ""


TASK = Tabletop()
