"""The report's plots, as SVG."""

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sim2real.evaluate.report.style import COLOURS, STYLE, WIDTH, svg
from sim2real.evaluate.tally import PASSING_SCORE
from sim2real.robot.state import Array
from sim2real.tasks.velocity.course import Course
from sim2real.tasks.velocity.results import WalkingResult


@matplotlib.rc_context(STYLE)
def scores(results: list[WalkingResult]) -> bytes:
    """Each run's score as a dot, a fall as a cross, and each mean with its interval."""
    figure = Figure((WIDTH, 3.2), layout="constrained")
    axes, width = figure.subplots(), 0.7 / len(results)
    for i, result in enumerate(results):
        for place, cell in enumerate(result.cells):
            x = place + (i - (len(results) - 1) / 2) * width
            spread = np.linspace(-0.25, 0.25, len(cell.episodes) + 2)[1:-1] * width
            _runs(axes, x + spread, cell.scores, [walk.fell for walk in cell.episodes], i)
            axes.hlines(cell.score, x - 0.35 * width, x + 0.35 * width, _colour(i), linewidth=2)
            if cell.interval:
                ends = (x - 0.35 * width, x + 0.35 * width)
                axes.fill_between(ends, *cell.interval, color=_colour(i), alpha=0.15, linewidth=0)
    labels = [f"{cell.scenario.engine}\n{cell.scenario.robots}" for cell in results[0].cells]
    axes.set_xticks(range(len(labels)), labels)
    axes.set_xlim(-0.6, len(labels) - 0.4)
    _score_axis(axes)
    axes.set_ylabel("score")
    return _svg(figure, results)


@matplotlib.rc_context(STYLE)
def tracking(results: list[WalkingResult], course: Course) -> bytes:
    """The goal, and each policy's true velocity in its median run."""
    figure = Figure((WIDTH, 4.6), layout="constrained")
    rows = figure.subplots(3, sharex=True)
    times = np.linspace(0, course.seconds, 1200, endpoint=False)
    for axis, label in enumerate(("vx, m/s", "vy, m/s", "yaw rate, rad/s")):
        axes = rows[axis]
        axes.plot(times, course.goals_at(times)[:, axis], "--", color="#444b53", linewidth=1)
        for i, result in enumerate(results):
            runs = sorted(result.headline.episodes, key=lambda walk: walk.score)
            run = runs[(len(runs) - 1) // 2]
            axes.plot(run.times, run.velocities[:, axis], color=_colour(i), linewidth=1.3)
            if run.fell:
                axes.plot(run.times[-1], run.velocities[-1, axis], "x", color=_colour(i))
        axes.set_ylabel(label)
    rows[-1].set(xlabel="time, s", xlim=(0, course.seconds))
    return _svg(figure, results)


@matplotlib.rc_context(STYLE)
def sweeps(results: list[WalkingResult]) -> bytes:
    """The score along each sweep, with the harder end on the right."""
    figure = Figure((WIDTH, 2.8), layout="constrained")
    panels = figure.subplots(1, len(results[0].curves), sharey=True, squeeze=False)[0]
    for place, axes in enumerate(panels):
        sweep = results[0].curves[place].sweep
        for i, result in enumerate(results):
            walks = result.curves[place].walks
            values = [walk.score for walk in walks]
            axes.plot(sweep.values, values, color=_colour(i), linewidth=1.5)
            _runs(axes, np.array(sweep.values), values, [walk.fell for walk in walks], i)
        axes.xaxis.set_inverted(sweep.values[0] > sweep.values[-1])
        axes.set_xlabel(f"{sweep.name}, {sweep.unit}" if sweep.unit else sweep.name)
        _score_axis(axes)
    panels[0].set_ylabel("score")
    return _svg(figure, results)


def _colour(policy: int) -> str:
    return COLOURS[policy % len(COLOURS)]


def _runs(axes: Axes, x: Array, scores: list[float], fell: list[bool], policy: int) -> None:
    for marker, chosen in (("o", ~np.array(fell)), ("x", np.array(fell))):
        size = 3.5 if marker == "o" else 6
        y = np.array(scores)[chosen]
        axes.plot(x[chosen], y, marker, color=_colour(policy), markersize=size, alpha=0.8)


def _score_axis(axes: Axes) -> None:
    axes.axhline(PASSING_SCORE, color="#9aa3ad", linestyle=":", linewidth=1)
    axes.set_ylim(-0.04, 1.02)


def _svg(figure: Figure, results: list[WalkingResult]) -> bytes:
    if len(results) > 1:
        lines = [Line2D([], [], color=_colour(i)) for i in range(len(results))]
        names = [result.name for result in results]
        figure.legend(lines, names, loc="outside upper center", ncols=min(len(names), 4))
    return svg(figure)
