"""Pushing, as the registry finds it. All that it does not name here is as for placing."""

from typing import TYPE_CHECKING

from sim2real.tasks.tabletop.plugin import Tabletop

if TYPE_CHECKING:
    from sim2real.robot.profile import Profile


class Push(Tabletop):
    goal_kinds = ("pick_place",)
    setting = "sim2real.tasks.push.rules:PushSetting"
    training = "sim2real.tasks.push.recipe:PushRecipe"

    def shipped_policy(self, profile: "Profile") -> str:
        return ""


TASK = Push()
