"""The seam between the stack and one task. docs/extending.md builds a task on it.

A robot's computer loads a policy's `Task`, so its module imports what is slow inside the methods.
"""

from sim2real.registry import Registry


class Task:
    training = ""
    """How it is learned: a `learn.recipe.Recipe` class, as module:Class."""


TASKS = Registry("sim2real.tasks", Task, "task", "tasks/*/plugin.py:TASK")
