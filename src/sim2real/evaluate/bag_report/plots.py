"""The plots of a recording."""

import itertools
import math
import textwrap
from collections.abc import Sequence

import numpy as np

from sim2real.evaluate.bag_report.events import Events
from sim2real.evaluate.bag_report.motion import SMOOTHING
from sim2real.evaluate.bag_report.observations import Observations
from sim2real.evaluate.bag_report.survey import Survey
from sim2real.evaluate.bag_report.traces import MOST_POINTS
from sim2real.evaluate.report.gait import VELOCITIES
from sim2real.evaluate.report.sheet import (
    AMBER,
    BLUE,
    DARK,
    GREEN,
    GREY,
    PALE,
    PINK,
    RED,
    SKY,
    TIME,
    Panel,
    Sheet,
)
from sim2real.robot import units

_SHADES = {
    "disarmed": PALE,
    "armed": GREEN,
    "fault": RED,
    "recovering": PINK,
    "lowering": AMBER,
    "passive": GREY,
    "standing_up": SKY,
    "standing": AMBER,
    "running": BLUE,
    "stopping": DARK,
    "sitting_down": "#f0e442",
}
MOST_RULES = 10  # faults that are marked across a plot
REACH = 8.0  # standard deviations on either side of an observation's plot


def timeline(events: Events, seconds: float) -> Sheet:
    """A lane for the mode, the phase, each kind of clamp, faults, hazards and gaps."""
    bands = {
        label: [span for span in events.spans[name] if span.label in _SHADES]
        for label, name in (("monitor", "modes"), ("policy", "phases"))
    }
    bands = {label: spans for label, spans in bands.items() if spans}
    marks = {f"{kind} clamps": ([t for t, _ in at], AMBER) for kind, at in events.clamps.items()}
    marks["faults"] = [time for time, _ in events.faults], RED
    marks["hazards"] = [time for time, _ in events.hazards], RED
    marks["gaps"] = [gap.start for gap in events.gaps], DARK
    sheet = Sheet([26 * (len(bands) + len(marks))])
    (panel,) = sheet.panels
    for (lane, spans), label in itertools.product(enumerate(bands.values()), _SHADES):
        if ends := [(span.start, span.end) for span in spans if span.label == label]:
            panel.strokes(ends, lane, _SHADES[label], label.replace("_", " "), 18)
    for lane, (times, colour) in enumerate(marks.values(), len(bands)):
        panel.marks(_thinned(times, seconds), lane, colour, symbol="line-ns", size=12)
    panel.lanes([*bands, *marks])
    panel.x(TIME, range=(-0.005 * seconds, 1.005 * seconds))
    return sheet


def base(survey: Survey) -> Sheet | None:
    """Its velocities, its attitude and its feet, as far as the log has them."""
    motion, gait, max_gap = survey.motion, survey.gait, survey.source.max_gap
    profile = survey.source.profile
    moves = bool(motion.velocities) and not profile.fixed_base
    heights = [110] * 3 * moves + [110] * bool(gait.attitude) + [22 * len(profile.feet)] * gait.felt
    if not heights:
        return None
    sheet = Sheet(heights, linked=True)
    panels = iter(sheet.panels)
    if moves:
        times, means = motion.velocities.points(survey.seconds, SMOOTHING)
        for axis, (title, panel) in enumerate(zip(VELOCITIES, panels, strict=False)):
            panel.line(*motion.raw_velocities.line(3 + axis, max_gap), SKY, "estimate", 0.8)
            panel.line(times, means[:, 3 + axis], BLUE, "its mean", 1.8)
            panel.line(*motion.raw_velocities.line(axis, max_gap), DARK, "goal", 1.2, dash="dash")
            panel.y(title, autorangeoptions={"include": (-0.2, 0.2)})
    if gait.attitude:
        panel = next(panels)
        for signal, (name, colour) in enumerate((("roll", GREEN), ("pitch", PINK))):
            times, angles = gait.attitude.line(signal, max_gap)
            panel.line(times, np.degrees(angles), colour, name)
        panel.y("roll and pitch, °")
    if gait.felt:
        panel = next(panels)
        for lane, spans in enumerate(gait.stances):
            panel.bars(spans, lane, 0.65, DARK)
        panel.lanes(profile.feet, "contact")
    _mark_faults(sheet.panels, survey.events)
    sheet.panels[-1].x(TIME)
    sheet.open_on(*survey.action)
    return sheet


def joints(survey: Survey) -> Sheet:
    """Each joint's target and position, with a row for each leg. It opens on the close-up."""
    motion, profile = survey.motion, survey.source.profile
    assert motion.close_up is not None
    times, *whole = motion.close_up
    count = len(profile.joints)
    columns = min(math.ceil(count / (len(profile.feet) or 2)), 4)
    sheet = Sheet([115] * math.ceil(count / columns), columns, linked=True)
    for joint, (name, panel) in enumerate(zip(profile.joints, sheet.panels, strict=False)):
        targets, positions = (
            motion.angles.line(signal, survey.source.max_gap, np.array([times, values[:, joint]]))
            for signal, values in zip((joint, count + joint), whole, strict=True)
        )
        panel.line(*targets, GREY, "target", 1)
        odd = name in survey.diagnosis.kinds
        panel.line(*positions, *((RED, "an odd joint's position") if odd else (BLUE, "position")))
        unit = profile.unit(joint, units.RADIANS).symbol
        panel.y(textwrap.fill(f"{name.removesuffix('_joint')}, {unit}", 20))
    for panel in sheet.panels[-columns:]:
        panel.x(TIME)
    sheet.open_on(times[0], times[-1])
    return sheet


def torques(survey: Survey) -> Sheet:
    motion, profile = survey.motion, survey.source.profile
    sheet = Sheet([170, 140])
    bars, trace = sheet.panels
    places, width = np.arange(len(profile.joints))[:, None], min(450 / len(profile.joints), 50)
    bars.strokes(places, motion.torques.peak[:, None] * (0, 1), SKY, "peak", width)
    bars.strokes(places, motion.torques.rms[:, None] * (0, 1), BLUE, "RMS", width)
    bars.strokes(places + np.array([-0.42, 0.42]), motion.limits[:, None], RED, "limit")
    bars.x(names=[joint.removesuffix("_joint") for joint in profile.joints])
    bars.y("torque, N·m" + "; of a slide, N" * bool(profile.slides.any()), rangemode="tozero")
    times, shares = motion.load.line(0, survey.source.max_gap)
    trace.line(times, 100 * shares, BLUE, width=1)
    trace.rule("y", 100, RED, "solid")
    _mark_faults([trace], survey.events)
    trace.x(TIME, range=survey.action)
    trace.y("torque, % of limit", rangemode="tozero")
    return sheet


def observations(seen: Observations) -> Sheet:
    """Each value in the standard deviations of its training."""
    assert seen.training is not None
    mean, deviation, *extremes = seen.training
    places, spread = np.arange(len(mean))[:, None], seen.seen

    def scaled(*values: np.ndarray) -> np.ndarray:
        return np.clip((np.array(values) - mean) / np.maximum(deviation, 1e-3), -REACH, REACH).T

    sheet, thickness = Sheet([420]), min(700 / len(mean), 30)
    (panel,) = sheet.panels
    panel.strokes(places, scaled(*extremes), PALE, width=thickness)
    width = np.sqrt(np.maximum(spread.rms**2 - spread.mean**2, 0))
    ranges, usual = (
        scaled(spread.low, spread.high),
        scaled(spread.mean - width, spread.mean + width),
    )
    outside = np.nan_to_num(seen.outside.mean) > 0
    for chosen, colour in ((~outside, BLUE), (outside, RED)):
        panel.strokes(places[chosen], ranges[chosen], colour, width=1)
        panel.strokes(places[chosen], usual[chosen], colour, width=min(5, thickness))
    panel.marks(places[:, 0], scaled(spread.mean)[:, 0], DARK, size=4)
    names = [" ".join(label).removesuffix("_joint") for label in seen.labels]
    panel.x(names=names, tickangle=-90, tickfont={"size": 10}, range=(-0.5, len(mean) - 0.5))
    panel.y("training's standard deviations", range=(-REACH, REACH))
    return sheet


def _mark_faults(panels: Sequence[Panel], events: Events) -> None:
    for (time, _), panel in itertools.product(events.faults[:MOST_RULES], panels):
        panel.rule("x", time, RED, "dash")


def _thinned(times: Sequence[float], seconds: float) -> np.ndarray:
    """The first of those that lie closer together than can be seen, and none beyond the end."""
    within = np.minimum(np.array(times, float), seconds)
    return within[np.unique(within // (seconds / MOST_POINTS or 1), return_index=True)[1]]
