"""The race task, as the registry finds it."""

from types import MappingProxyType
from typing import TYPE_CHECKING

from sim2real.evaluate.task import Task

if TYPE_CHECKING:
    from sim2real.evaluate.pilot import Pilot, Route
    from sim2real.evaluate.scenario import Scenario
    from sim2real.policy.runner import Policy
    from sim2real.robot.profile import Profile


class Race(Task):
    """Flying through gates, whose true places are told late."""

    goal_kinds = ("race",)
    training = "sim2real.tasks.flight.learning.recipe:RaceRecipe"
    finetuning = "sim2real.tasks.flight.learning.finetuning:FlightFinetuning"
    evaluation = "sim2real.tasks.race.races:RaceEvaluation"
    examiner = "sim2real.tasks.race.examiner:RaceExaminer"
    usual_world = "race"
    eval_flags = MappingProxyType(
        {"tracks": {"choices": ("standard", "generated"), "help": "to race on (default: standard)"}}
    )

    def scenario(self, policy: "Policy", profile: "Profile", engine: str) -> "Scenario":
        from sim2real.tasks.race.races import Races

        return Races(policy, profile, engine)

    def pilot(self, route: "Route") -> "Pilot":
        from sim2real.tasks.race.pilot import RacePilot

        return RacePilot(route)


TASK = Race()
