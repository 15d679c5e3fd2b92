"""The report on an arm's policies: how often they succeed, where they fail, and what they see."""

from collections.abc import Sequence

import numpy as np

from sim2real.evaluate import judge
from sim2real.evaluate.evaluation import SIMULATED, faults, scores
from sim2real.evaluate.report.markup import Clip, gallery, note, plot, table
from sim2real.evaluate.report.sheet import BLUE, PALE, Sheet, colour_of
from sim2real.evaluate.report.strip import strip
from sim2real.evaluate.results import PolicyResult
from sim2real.evaluate.tabletop import TableTally
from sim2real.tasks.tabletop.clip import first_sights

SIGHTS = 8
_SYMBOLS = ("circle", "x-thin", "cross-thin", "triangle-up", "square", "diamond", "star")
_RULES = {
    "reach": "The hand must stay within {cm:g} cm of the object for the last {hold:g} s "
    "of {limit:g}.",
    "pick_place": "Within {limit:g} s the arm must {verb} the object and leave it lying for "
    "{hold:g} s within {cm:g} cm of a goal.",
}


def sections(results: list[PolicyResult], clips: Sequence[Clip]) -> list[str]:
    headline = results[0].headline
    kind = headline.scenario.kind
    rule = _RULES[kind].format(
        cm=judge.TOLERANCE[kind] * 100,
        hold=judge.HOLD,
        limit=judge.SECONDS[kind],
        verb=headline.scenario.judge.verb,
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
    parts += ["<h2>Episodes</h2>", *gallery(clips)] if clips else []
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
                parts.append(strip([sights], caption))
    return parts


def _failures(tally: TableTally) -> Sheet:
    sheet = Sheet([260], 2)
    above, errors = sheet.panels
    # As the arm faces: ahead is up, and its left is on the left.
    outline = tally.scenario.policy.contract.workplace.area.outline(25)
    above.area(100 * outline[:, 1], 100 * outline[:, 0], PALE, 0.5)
    for i, failure in enumerate([None, *tally.failures]):
        starts = [100 * e.layout.position for e in tally.episodes if e.failure == failure]
        x, y, _ = np.reshape(starts, (-1, 3)).T
        label = f"{failure or 'success'} ({len(starts)})"
        above.marks(y, x, colour_of(i), label, _SYMBOLS[i % len(_SYMBOLS)], 7)
    above.x("left, cm", autorange="reversed")
    above.y("ahead, cm", scaleanchor="x")

    tolerance = 100 * judge.TOLERANCE[tally.scenario.kind]
    ends = np.sort([100 * episode.error for episode in tally.episodes])
    widest = np.clip(1.05 * ends[-1], 1.5 * tolerance, 30)
    shares = np.append(np.arange(len(ends) + 1) / len(ends), 1)
    errors.line([0, *ends, max(widest, ends[-1])], 100 * shares, BLUE, shape="hv")
    errors.rule("x", tolerance)
    errors.x("error, cm", range=(0, widest))
    errors.y("episodes, %", range=(0, 102))
    return sheet
