"""A run as an animated GIF at its true speed: a moment from each goal, and any fall."""

import numpy as np

from sim2real.evaluate.report.clip import FAINT, INK, Film, animate
from sim2real.evaluate.report.markup import Clip
from sim2real.tasks.velocity.course import Course
from sim2real.tasks.velocity.walk import FRAME_PERIOD, Walk, Walks

MOMENT = 1.0  # s from the end of each goal
BEFORE_FALL = 2.0  # s


def worst_run(name: str, cells: list[Walks]) -> Clip:
    """Of the policy's run with the lowest score."""
    cell = min(cells, key=lambda cell: min(cell.scores))
    seed, scenario = int(np.argmin(cell.scores)), cell.scenario
    walk, film = cell.episodes[seed], Film(scenario.profile, scenario.ground(seed))
    goals = scenario.course.goals_at(walk.times)
    for i in _moments(scenario.course, walk):
        # Aimed at the mean of nearby positions, so that the body's sway shows.
        reach = min(5, i, len(walk.times) - 1 - i)
        centre = walk.poses[i - reach : i + reach + 1, :2].mean(axis=0)
        film.shoot(f"{name[-32:]}\n{scenario.engine}", walk.poses[i], centre)
        rows = (
            ("", "forward", "left", "turn"),
            ("goal", *(f"{value:.1f}" for value in goals[i])),
            ("true", *(f"{round(value, 1) + 0:.1f}" for value in walk.velocities[i])),
        )
        for r, row in enumerate(rows):
            for c, text in enumerate(row):
                film.write(text, (134, 84, 48, 12)[c], 10 + 15 * r, INK if r and c else FAINT)
    robot = f"{scenario.robots} robot {seed}" if scenario.is_sample else "the nominal robot"
    caption = f"{name} on {robot} in {scenario.engine}: score {walk.score:.2f}"
    caption += f", falls after {walk.seconds:.1f} s." if walk.fell else "."
    return caption, animate(film.frames, FRAME_PERIOD, pause=walk.fell)


def _moments(course: Course, walk: Walk) -> list[int]:
    times = walk.times
    left = course.goal_seconds - (times - course.lead_in) % course.goal_seconds
    shown = course.goals_at(times).any(axis=1) & (left <= MOMENT)
    if walk.fell:
        shown |= times > times[-1] - BEFORE_FALL
    return np.flatnonzero(shown).tolist()
