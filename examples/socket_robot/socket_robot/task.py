"""Walking slowly. It is trained and fine-tuned as any walk is, and scored on its own course."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from sim2real.tasks.velocity.plugin import Velocity

if TYPE_CHECKING:
    from sim2real.tasks.velocity.course import Course


class Creep(Velocity):
    def courses(self) -> Mapping[str, "Course"]:
        from sim2real.tasks.velocity.course import Course

        return {"standard": Course(((0.3, 0, 0), (-0.3, 0, 0)), goal_seconds=2)}


TASK = Creep()
