"""The velocity task, as the registry finds it."""

from sim2real.evaluate.task import Task


class Velocity(Task):
    training = "sim2real.tasks.velocity.recipe:VelocityRecipe"


TASK = Velocity()
