"""The tabletop task, as the registry finds it."""

from sim2real.evaluate.task import Task


class Tabletop(Task):
    training = "sim2real.tasks.tabletop.recipe:TabletopRecipe"


TASK = Tabletop()
