"""The plots of a recording, as SVG."""

import itertools
import math
from collections.abc import Collection, Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from sim2real.evaluate.bag_report.events import Events
from sim2real.evaluate.bag_report.motion import SMOOTHING, Motion
from sim2real.evaluate.bag_report.observations import Observations
from sim2real.evaluate.bag_report.series import MOST_POINTS
from sim2real.evaluate.gap.footage import Footage
from sim2real.evaluate.report.style import COLOURS, STYLE, WIDTH, svg
from sim2real.robot.profile import Profile
from sim2real.robot.state import Pixels

BLUE, RED, GREEN, PINK, AMBER, SKY = COLOURS
GREY, PALE, DARK = "#9aa3ad", "#dde1e6", "#444b53"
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
STRIP = 8  # frames
REACH = 8.0  # standard deviations on either side of an observation's plot


@matplotlib.rc_context(STYLE)
def timeline(events: Events, seconds: float) -> bytes:
    """A lane for the mode, the phase, each kind of clamp, hazards and gaps."""
    bands = {
        label: [span for span in events.spans[name] if span.label in _SHADES]
        for label, name in (("monitor", "modes"), ("policy", "phases"))
    }
    bands = {label: spans for label, spans in bands.items() if spans}
    marks = {f"{kind} clamps": ([t for t, _ in at], AMBER) for kind, at in events.clamps.items()}
    marks["hazards"] = [time for time, _ in events.hazards], RED
    marks["gaps"] = [gap.start for gap in events.gaps], DARK
    lanes = [*bands, *marks]
    figure = Figure((WIDTH, 1.1 + 0.3 * len(lanes)), layout="constrained")
    axes = figure.subplots()
    for lane, spans in enumerate(bands.values()):
        extents = [(span.start, span.end - span.start) for span in spans]
        axes.broken_barh(extents, (lane - 0.35, 0.7), facecolors=[_SHADES[s.label] for s in spans])
    for lane, (times, colour) in enumerate(marks.values(), len(bands)):
        axes.vlines(_thinned(times, seconds), lane - 0.3, lane + 0.3, colour, linewidth=1.5)
    faults = _thinned([time for time, _ in events.faults], seconds)
    axes.vlines(faults, -0.5, len(lanes) - 0.5, RED, "--", linewidth=1.2, clip_on=False)
    axes.set_yticks(range(len(lanes)), lanes)
    axes.set(xlabel="time, s", xlim=(0, seconds), ylim=(len(lanes) - 0.5, -0.5), axisbelow=True)
    shown = {span.label for spans in bands.values() for span in spans}
    keys = [Patch(color=c, label=n.replace("_", " ")) for n, c in _SHADES.items() if n in shown]
    if keys:
        figure.legend(handles=keys, loc="outside upper center", ncols=8, columnspacing=1.2)
    return svg(figure)


@matplotlib.rc_context(STYLE)
def velocities(motion: Motion, seconds: float) -> bytes:
    figure = Figure((WIDTH, 4.2), layout="constrained")
    rows = figure.subplots(3, sharex=True)
    times, values = motion.velocities.points(seconds, SMOOTHING)
    for axis, label in enumerate(("vx, m/s", "vy, m/s", "yaw rate, rad/s")):
        rows[axis].plot(times, values[:, axis], "--", color=DARK, linewidth=1)
        rows[axis].plot(times, values[:, 3 + axis], color=BLUE, linewidth=1.3)
        low, high = rows[axis].get_ylim()
        rows[axis].set(ylabel=label, ylim=(min(low, -0.2), max(high, 0.2)))
    rows[-1].set(xlabel="time, s", xlim=(0, seconds))
    return svg(figure)


@matplotlib.rc_context(STYLE)
def close_up(motion: Motion, profile: Profile, odd: Collection[str]) -> bytes:
    """Each joint's target and position, with a row for each leg."""
    assert motion.close_up is not None
    times, targets, positions = motion.close_up
    joints = profile.joints
    columns = min(math.ceil(len(joints) / (len(profile.feet) or 2)), 4)
    rows = math.ceil(len(joints) / columns)
    figure = Figure((WIDTH, 0.5 + 1.25 * rows), layout="constrained")
    panels = figure.subplots(rows, columns, sharex=True, squeeze=False)
    for joint, axes in enumerate(panels.flat):
        if joint >= len(joints):
            axes.set_visible(False)
            continue
        axes.plot(times, targets[:, joint], color=GREY, linewidth=1, drawstyle="steps-post")
        colour = RED if joints[joint] in odd else BLUE
        axes.plot(times, positions[:, joint], color=colour, linewidth=1.2)
        axes.set_title(
            joints[joint] + ", m" * int(profile.slides[joint]), loc="left", fontsize="medium"
        )
    figure.supxlabel("time, s", fontsize="medium")
    figure.supylabel("rad", fontsize="medium")
    return svg(figure)


@matplotlib.rc_context(STYLE)
def torques(motion: Motion, joints: Sequence[str], seconds: float) -> bytes:
    figure = Figure((WIDTH, 4.4), layout="constrained")
    bars, trace = figure.subplots(2, height_ratios=(3, 2))
    places = np.arange(len(joints))
    bars.bar(places, motion.torques.peak, 0.6, color=SKY, label="peak")
    bars.bar(places, motion.torques.rms, 0.6, color=BLUE, label="RMS")
    bars.hlines(motion.limits, places - 0.42, places + 0.42, RED, label="limit")
    _name_places(bars, [joint.removesuffix("_joint") for joint in joints], len(joints) > 12)
    bars.set(ylabel="N·m", axisbelow=True)
    figure.legend(loc="outside upper center", ncols=3)
    times, shares = motion.load.points(seconds)
    trace.plot(times, 100 * shares[:, 0], color=BLUE, linewidth=1)
    trace.axhline(100, color=RED, linewidth=1.2)
    trace.set(xlabel="time, s", ylabel="% of limit", xlim=(0, seconds), ylim=(0, None))
    return svg(figure)


@matplotlib.rc_context(STYLE)
def observations(seen: Observations) -> bytes:
    """Each value in the standard deviations of its training."""
    assert seen.training is not None
    mean, deviation, *extremes = seen.training
    places, spread = np.arange(len(mean)), seen.seen

    def scaled(*values: np.ndarray) -> np.ndarray:
        return np.clip((np.array(values) - mean) / np.maximum(deviation, 1e-3), -REACH, REACH)

    figure = Figure((WIDTH, 4.4), layout="constrained")
    axes = figure.subplots()
    low, high = scaled(*extremes)
    axes.bar(places, high - low, 0.85, low, color=PALE)
    colours = np.where(np.nan_to_num(seen.outside.mean) > 0, RED, BLUE).tolist()
    width = np.sqrt(np.maximum(spread.rms**2 - spread.mean**2, 0))
    for ends, thickness in (
        (scaled(spread.low, spread.high), 1),
        (scaled(spread.mean - width, spread.mean + width), 4),
    ):
        bottom, top = np.nan_to_num(ends)
        axes.vlines(places, bottom, top, colours, linewidth=thickness)
    axes.plot(places, scaled(spread.mean)[0], "o", color=DARK, markersize=2.5)
    _name_places(axes, [label for _, label in seen.labels], True)
    start = 0
    for index, (term, group) in enumerate(itertools.groupby(term for term, _ in seen.labels)):
        size = len(list(group))
        axes.axvline(start - 0.5, color=GREY, linewidth=0.6)
        axes.text(
            start + size / 2 - 0.5,
            REACH * (1.05 + 0.1 * (index % 2)),
            term,
            ha="center",
            fontsize=8,
        )
        start += size
    axes.set(ylabel="training's standard deviations", axisbelow=True)
    axes.set(xlim=(-0.5, len(places) - 0.5), ylim=(-REACH, REACH))
    return svg(figure)


@matplotlib.rc_context(STYLE)
def strip(footage: Footage, rendered: Pixels | None) -> bytes:
    """Some recorded frames, above their simulated counterparts if there are any."""
    chosen = np.unique(np.linspace(0, len(footage) - 1, STRIP).astype(int))
    rows = {"recorded": footage.pixels} | ({} if rendered is None else {"simulated": rendered})
    height, width = footage.pixels.shape[1:3]
    size = WIDTH, 0.35 + len(rows) * WIDTH / STRIP * height / width
    figure = Figure(size, layout="constrained")
    panels = figure.subplots(len(rows), STRIP, squeeze=False)
    for row, (label, pixels) in zip(panels, rows.items(), strict=True):
        for axes, index in itertools.zip_longest(row, chosen):
            axes.set(xticks=[], yticks=[], frame_on=False)
            if index is not None:
                axes.imshow(pixels[index], interpolation="none")
        row[0].set_ylabel(label)
    for axes, time in zip(panels[0], footage.times[chosen], strict=False):
        axes.set_title(f"{time:.1f} s", fontsize="medium")
    return svg(figure)


def _name_places(axes: Axes, names: Sequence[str], upright: bool) -> None:
    axes.set_xticks(range(len(names)), names, rotation=90 if upright else 0, fontsize=8.5)


def _thinned(times: Sequence[float], seconds: float) -> np.ndarray:
    """No closer together than can be seen, and none beyond the end."""
    step = seconds / MOST_POINTS
    return np.unique(np.round(np.minimum(np.array(times, float), seconds) / step)) * step
