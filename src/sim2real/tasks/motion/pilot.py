"""A motion played through the nodes, and scored from the encoders."""

from typing import Any

from sim2real.evaluate.pilot import BaseTruth, Pilot, Route
from sim2real.policy.runner import Policy
from sim2real.robot.state import Array
from sim2real.runtime.sequence import HAND_OVER
from sim2real.tasks.motion.performance import AFTER
from sim2real.tasks.motion.tracking import Tracking
from sim2real.tasks.velocity.course import has_fallen


class MotionPilot(Pilot):
    follows_steps = True

    def __init__(self, route: Route):
        motion = Policy.load(route.policy).contract.motion
        assert motion
        self._tracking, self._terrain = Tracking(motion, route.profile.joints), route.terrain
        self._lowest = min(route.profile.keys.fall_height, motion.frames[:, 2].min() / 2)
        self._fell: bool | None = None

    def see_step(self, positions: Array, goal: Array) -> None:
        self._tracking.add(goal, positions)

    def see_base(self, truth: BaseTruth) -> None:
        if self.elapsed(truth.stamp) >= 0:
            height = self._terrain.clearance(*truth.position)
            self._fell = self._fell or has_fallen(height, truth.orientation, self._lowest)

    def is_over(self, elapsed: float) -> bool:
        return elapsed >= HAND_OVER + self._tracking.seconds + AFTER

    def progress(self, elapsed: float) -> tuple[str, str]:
        return "following its motion", f"{elapsed:.0f} of {self._tracking.seconds:.0f} s"

    def result(self, decided: bool) -> dict[str, Any]:
        tracking = self._tracking
        if not (decided and tracking.error >= 0):
            return {"fell": self._fell}
        error = round(tracking.error, 4)
        return {"score": round(tracking.score, 4), "fell": self._fell, "joint_error": error}
