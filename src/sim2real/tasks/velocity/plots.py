"""The report's plots."""

from collections.abc import Mapping, Sequence

import numpy as np

from sim2real.evaluate.report.gait import VELOCITIES, stances
from sim2real.evaluate.report.sheet import DARK, TIME, Panel, Sheet, colour_of
from sim2real.evaluate.tally import PASSING_SCORE, Episode
from sim2real.robot.state import Array
from sim2real.tasks.velocity.course import Course
from sim2real.tasks.velocity.results import WalkingResult
from sim2real.tasks.velocity.troubles.ladder import Ladder


def scores(results: list[WalkingResult]) -> Sheet:
    """Each run's score as a dot, a fall as a cross, and each mean with its interval."""
    sheet, width = Sheet([240]), 0.7 / len(results)
    (panel,) = sheet.panels
    for i, result in enumerate(results):
        for place, cell in enumerate(result.cells):
            x = place + (i - (len(results) - 1) / 2) * width
            ends = x + np.array([-0.35, 0.35]) * width
            if cell.interval:
                panel.area(ends[[0, 1, 1, 0]], np.repeat(cell.interval, 2), colour_of(i), 0.15)
            panel.line(ends, cell.score, colour_of(i), result.name, 2)
            spread = np.linspace(-0.25, 0.25, len(cell.episodes) + 2)[1:-1] * width
            _runs(panel, x + spread, cell.episodes, i, result.name)
    labels = [f"{cell.scenario.engine}\n{cell.scenario.robots}" for cell in results[0].cells]
    panel.x(names=labels, range=(-0.6, len(labels) - 0.4))
    _score_axis(panel)
    return sheet


def tracking(results: list[WalkingResult], course: Course) -> Sheet:
    """The goal, and the truth of each policy's median run."""
    feet = results[0].headline.scenario.profile.feet
    lanes = [(10 * len(results) + 8) * len(feet)] if feet else []
    sheet = Sheet([110] * 3 + [90] * 2 + lanes, linked=True)
    times = np.append(0, course.lead_in + course.goal_seconds * np.arange(len(course.goals) + 1))
    goals = course.goals_at(np.minimum(times, course.seconds - course.goal_seconds / 2))
    for panel, goal in zip(sheet.panels, goals.T, strict=False):
        panel.line(times, goal, DARK, "goal", 1, dash="dash", shape="hv")
    for i, result in enumerate(results):
        runs = sorted(result.headline.episodes, key=lambda walk: walk.score)
        run, colour = runs[(len(runs) - 1) // 2], colour_of(i)
        signals = np.hstack([run.velocities, np.degrees(run.attitudes)]).T
        for panel, values in zip(sheet.panels, signals, strict=False):
            panel.line(run.times, values, colour, result.name)
            if run.fell:
                panel.marks(run.times[-1], values[-1], colour, result.name, "x-thin", 9)
        for foot, down in enumerate(run.contacts.T):
            lane = foot + 0.8 * ((i + 0.5) / len(results) - 0.5)
            sheet.panels[-1].bars(stances(run.times, down), lane, 0.7 / len(results), colour)
    for panel, title in zip(sheet.panels, (*VELOCITIES, "roll, °", "pitch, °"), strict=False):
        panel.y(title)
    if feet:
        sheet.panels[-1].lanes(feet, "contact")
    sheet.panels[-1].x(TIME)
    sheet.open_on(0, course.seconds)
    return sheet


def sweeps(results: list[WalkingResult]) -> Sheet:
    """The score along each sweep, with the harder end on the right."""
    sheet = Sheet([200], len(results[0].curves))
    for place, panel in enumerate(sheet.panels):
        sweep = results[0].curves[place].trouble
        for i, result in enumerate(results):
            walks = result.curves[place].walks
            panel.line(sweep.levels, [walk.score for walk in walks], colour_of(i), result.name)
            _runs(panel, np.array(sweep.levels), walks, i, result.name)
        direction = "reversed" if sweep.levels[0] > sweep.levels[-1] else True
        panel.x(f"{sweep.name}, {sweep.unit or 'coefficient'}", autorange=direction)
        _score_axis(panel)
    return sheet


def troubles(policies: Mapping[str, Sequence[Ladder]]) -> Sheet:
    """Each policy's runs at the everyday levels."""
    sheet = Sheet([240])
    (panel,) = sheet.panels
    for i, (name, ladders) in enumerate(policies.items()):
        runs = [(x, walk) for x, own in enumerate(ladders) for walk in own.everyday.episodes]
        places, walks = zip(*runs, strict=True)
        _runs(panel, np.add(places, 0.7 * ((i + 0.5) / len(policies) - 0.5)), walks, i, name)
    names = [ladder.trouble.name for ladder in next(iter(policies.values()))]
    panel.x(names=names, range=(-0.6, len(names) - 0.4))
    _score_axis(panel)
    return sheet


def _runs(panel: Panel, x: Array, walks: Sequence[Episode], policy: int, name: str) -> None:
    scores, fell = np.array([w.score for w in walks]), np.array([w.fell for w in walks])
    panel.marks(x[~fell], scores[~fell], colour_of(policy), name)
    panel.marks(x[fell], scores[fell], colour_of(policy), name, "x-thin", 8)


def _score_axis(panel: Panel) -> None:
    panel.rule("y", PASSING_SCORE)
    panel.y("score, 0 to 1", range=(-0.04, 1.02))
