"""The report on an arm's policies: how often they succeed, where they fail, and what they see."""

import io
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Wedge
from PIL import Image

from sim2real.evaluate import judge
from sim2real.evaluate.evaluation import SIMULATED, faults, scores
from sim2real.evaluate.report.markup import Clip, figure, gallery, note, plot, table
from sim2real.evaluate.report.style import COLOURS, STYLE, WIDTH, svg
from sim2real.evaluate.results import PolicyResult
from sim2real.evaluate.tabletop import TableTally
from sim2real.robot.state import Pixels
from sim2real.sim.tabletop import REGION_ANGLE, REGION_CENTRE, REGION_RADII
from sim2real.tasks.tabletop.clip import first_sights

SIGHTS = 8
_RULES = {
    "reach": "The hand must stay within {cm:g} cm of a ball for the last {hold:g} s of {limit:g}.",
    "pick_place": "Within {limit:g} s the arm must lift a cube and leave it lying for {hold:g} s "
    "within {cm:g} cm of a goal.",
}


def sections(results: list[PolicyResult], clips: Sequence[Clip]) -> list[str]:
    headline = results[0].headline
    kind = headline.scenario.kind
    rule = _RULES[kind].format(
        cm=judge.TOLERANCE[kind] * 100, hold=judge.HOLD, limit=judge.SECONDS[kind]
    )
    parts = [
        note(f"{rule} {SIMULATED} or camera."),
        "<h2>Success</h2>",
        table(scores(results)),
        note(
            "Brackets hold Wilson's 95% intervals. Error is the median distance from the target at "
            "the end. Clamped is the share of states in which the monitor changed the command."
        ),
        "<h2>Where it fails</h2>",
    ]
    for result in results:
        caption = (
            f"{result.name} ({result.headline.scenario}). Left: where each object started, from "
            "above. Right: the share of episodes that ended within a distance of the target."
        )
        parts.append(plot(_failures(result.headline), caption))
    if len(stops := faults(results)) > 1:
        parts.append(table(stops))
    parts += ["<h2>Episodes</h2>", *gallery(clips)]
    if headline.scenario.policy.contract.camera:
        parts.append("<h2>What the camera sees</h2>")
        for cell in results[0].cells:
            if cell.scenario.robots == headline.scenario.robots and (
                sights := first_sights(cell.scenario, min(SIGHTS, len(cell.episodes)))
            ):
                caption = (
                    f"The first frame of each of the first {len(sights)} episodes "
                    f"({cell.scenario}), as {results[0].name} gets it."
                )
                parts.append(figure(_strip(sights), "png", caption, "strip"))
    return parts


@matplotlib.rc_context(STYLE)
def _failures(tally: TableTally) -> bytes:
    sheet = Figure((WIDTH, 3.2), layout="constrained")
    above, errors = sheet.subplots(1, 2, width_ratios=(3, 2))
    # As the arm faces: ahead is up, and its left is on the left.
    (near, far), angle = np.multiply(REGION_RADII, 100), np.degrees(REGION_ANGLE)
    centre = (100 * REGION_CENTRE[1], 100 * REGION_CENTRE[0])
    above.add_patch(Wedge(centre, far, 90 - angle, 90 + angle, width=far - near, color="#f3f5f8"))
    for i, failure in enumerate([None, *tally.failures]):
        starts = [100 * e.layout.position for e in tally.episodes if e.failure == failure]
        x, y, _ = np.reshape(starts, (-1, 3)).T
        label, marker = f"{failure or 'success'} ({len(starts)})", ".x+1234v"[i]
        above.plot(y, x, marker, color=COLOURS[i % len(COLOURS)], label=label)
    above.set(xlabel="left, cm", ylabel="ahead, cm", aspect="equal")
    above.invert_xaxis()
    above.grid(False)
    sheet.legend(loc="outside upper left", ncols=4)

    tolerance = 100 * judge.TOLERANCE[tally.scenario.kind]
    ends = np.sort([100 * episode.error for episode in tally.episodes])
    errors.step([0, *ends, 1e3], [*np.arange(len(ends) + 1) / len(ends), 1], where="post")
    errors.axvline(tolerance, color="#9aa3ad", linestyle=":", linewidth=1)
    widest = np.clip(1.05 * ends[-1], 1.5 * tolerance, 30)
    errors.set(xlabel="error, cm", ylabel="share of episodes", xlim=(0, widest), ylim=(0, 1.02))
    return svg(sheet)


def _strip(sights: list[Pixels]) -> bytes:
    spaced = [np.pad(sight, ((0, 0), (0, 3), (0, 0)), constant_values=255) for sight in sights]
    content = io.BytesIO()
    Image.fromarray(np.hstack(spaced)).save(content, "PNG")
    return content.getvalue()
