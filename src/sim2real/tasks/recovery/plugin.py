"""The recovery task, as the registry finds it."""

from sim2real.evaluate.task import Task


class Recovery(Task):
    training = "sim2real.tasks.recovery.recipe:RecoveryRecipe"


TASK = Recovery()
