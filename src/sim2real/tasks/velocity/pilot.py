"""A course of velocities, given through the nodes and scored from the base's true motion."""

from typing import Any

from sim2real.evaluate.pilot import BaseTruth, Pilot, Route
from sim2real.robot.state import Array
from sim2real.tasks.velocity.course import Course, Scorer


class CoursePilot(Pilot):
    def __init__(self, course: Course, route: Route):
        self._course, self._terrain = course, route.terrain
        self._scorer, self._seen = Scorer(course, route.profile.keys.fall_height), False

    def goal(self, elapsed: float) -> Array | None:
        return self._course.goal(elapsed) if elapsed >= 0 else None

    def see_base(self, truth: BaseTruth) -> None:
        if 0 <= (elapsed := self.elapsed(truth.stamp)) <= self._course.seconds:
            height, yaw = self._terrain.clearance(*truth.position), truth.angular_velocity[2]
            self._scorer.add(elapsed, height, truth.orientation, truth.linear_velocity, yaw)
            self._seen = True

    def is_over(self, elapsed: float) -> bool:
        return elapsed >= self._course.seconds

    def progress(self, elapsed: float) -> tuple[str, str]:
        goal = "goal {:+.1f} {:+.1f} m/s {:+.1f} rad/s".format(*self._course.goal(elapsed))
        return goal, f"{elapsed:.0f} of {self._course.seconds:.0f} s"

    def result(self, decided: bool) -> dict[str, Any]:
        if not self._seen:
            return {}
        fell = self._scorer.fell
        return {"score": round(self._scorer.score(), 4) if decided or fell else None, "fell": fell}
