"""Filming a walk. Its GIF has a moment from each goal, and any fall."""

import numpy as np

from sim2real.evaluate.report.clip import Reel, Take
from sim2real.tasks.velocity.walk import Walk

MOMENT = 1.0  # s from the end of each goal
BEFORE_FALL = 2.0  # s


class WalkTake(Take):
    clip_period = 0.05

    def highlights(self, reel: Reel) -> list[int]:
        course, times = self.scenario.course, reel.times
        left = course.goal_seconds - (times - course.lead_in) % course.goal_seconds
        shown = course.goals_at(times).any(axis=1) & (left <= MOMENT)
        if reel.episode.fell or not shown.any():
            shown |= times > times[-1] - BEFORE_FALL
        return np.flatnonzero(shown).tolist()

    def readout(self, reel: Reel, index: int) -> list[tuple[str, ...]]:
        walk, time = reel.episode, min(reel.times[index], self.scenario.course.seconds - 1e-3)
        if time < 0:
            return []
        true = [np.interp(time, walk.times, axis) for axis in walk.velocities.T]
        return [
            ("forward", "left", "turn"),
            ("m/s", "m/s", "rad/s"),
            ("goal", *(f"{value:.1f}" for value in self.scenario.course.goal(time))),
            ("true", *(f"{round(value, 1) + 0:.1f}" for value in true)),
        ]

    def ending(self, episode: Walk) -> str:
        fall = f"falls after {episode.seconds:.1f} s" if episode.fell else episode.fault
        return ", ".join(filter(None, [f"score {episode.score:.2f}", fall]))
