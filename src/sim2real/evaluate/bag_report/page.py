"""The page on a recording. What needs attention comes first."""

import math
from collections.abc import Iterable
from html import escape

import numpy as np

from sim2real import __version__
from sim2real.bags.bag_source import BagSource
from sim2real.bags.lerobot.source import DatasetSource
from sim2real.evaluate.bag_report import plots
from sim2real.evaluate.bag_report.joints import SECONDS
from sim2real.evaluate.bag_report.motion import AT_LIMIT, SMOOTHING
from sim2real.evaluate.bag_report.surroundings import surroundings
from sim2real.evaluate.bag_report.survey import Survey
from sim2real.evaluate.gap.measure import USUAL
from sim2real.evaluate.policy_replay import UNDER_POLICY
from sim2real.evaluate.report.markup import ZOOMING, document, note, plot, table, verdict
from sim2real.evaluate.report.strip import strip

STRIP = 8  # frames
MOST_EVENTS = 40  # in the table
MOST_OBSERVATIONS = 8  # in the table, where there is a plot


def headline(survey: Survey) -> tuple[str, str]:
    """A grade for the colour, and a sentence."""
    faults = survey.events.faults
    if faults:
        count = "One fault" if len(faults) == 1 else f"{len(faults)} faults, the first"
        return "not ready", f"{count} at {faults[0][0]:.2f} s: {faults[0][1]}."
    watched = any(span.label for span in survey.events.spans["modes"])
    opening = "No fault" if watched else "No safety monitor was recorded"
    if survey.findings():
        return "marginal", f"{opening}, but see below." if watched else f"{opening}. See below."
    return "robust" if watched else "", f"{opening}, and nothing stands out."


def render_page(survey: Survey) -> str:
    source = survey.source
    title = f"{source.path.absolute().name} on {source.profile.name}"
    extent = f"{survey.extent} at {1 / source.period:.0f} Hz" if source.period else ""
    if armed := survey.events.seconds_in("modes", "armed"):
        running = survey.events.seconds_in("phases", *UNDER_POLICY)
        extent += f": {armed:.1f} s armed, and {running:.1f} s under the policy"
    parts = [f"<h1>{escape(title)}</h1>", verdict(*headline(survey), f"{extent}.")]
    if findings := survey.findings():
        parts += ["<ul>", *(f"<li>{escape(text)}</li>" for text in findings), "</ul>"]
    if advice := survey.advice():
        parts.append(f"<p><b>Next:</b> {escape(advice)}</p>")
    sections = (
        ("Walking" if source.profile.feet else "Motion", _base),
        ("Surroundings", _surroundings),
        ("Tracking", _tracking),
        ("Clamps and faults", _events),
        ("Torque", _torque),
        ("Rates and delays", _timing),
        ("Camera", _camera),
        ("Observations against training", _observations),
        ("The gap to simulation", _gap),
        ("What was read", _origin),
    )
    few = [each for each in sections if each[1] in (_events, _timing, _origin)]
    for heading, section in [(survey.own.heading, _own), *few] if survey.own else sections:
        if content := section(survey):
            parts += [f"<h2>{heading}</h2>", *content]
    return document(title, parts)


def _events(survey: Survey) -> list[str]:
    events, parts = survey.events, []
    if events.gaps or any(span.label for spans in events.spans.values() for span in spans):
        caption = "The whole log. Clamps are counted twice a second, and marked then."
        parts.append(plot(plots.timeline(events, survey.seconds), caption))
    rows = sorted([(t, "fault", text) for t, text in events.faults][:MOST_EVENTS])
    rows += [(t, "hazard", text) for t, text in events.hazards][: MOST_EVENTS - len(rows)]
    if rows:
        cells = ([f"{time:.2f}", kind, text] for time, kind, text in sorted(rows))
        parts.append(table([["Time, s", "Event", "Cause"], *cells]))
    if left := len(events.faults) + len(events.hazards) - len(rows):
        parts.append(note(f"{left} more are not listed."))
    if survey.episodes:
        return parts
    if events.clamped_share is None:
        return [*parts, note("The log has no armed safety monitor. sim2real replay runs one.")]
    counts = ", ".join(f"{kind} {sum(n for _, n in at)}" for kind, at in events.clamps.items())
    share = f"The monitor changed the command in {events.clamped_share:.2%} of armed states"
    return [*parts, note(f"{share}. Clamps: {counts or 'none'}.")]


def _base(survey: Survey) -> list[str]:
    if not (sheet := plots.base(survey)):
        return []
    caption = "From {:.1f} to {:.1f} s at first. ".format(*survey.action) + ZOOMING
    if survey.motion.velocities:
        caption += f" Velocity is the robot's own estimate, with its mean over {SMOOTHING:g} s."
    if (error := survey.motion.velocity_error()) is not None:
        caption += " RMS error: {:.2f} m/s, {:.2f} m/s and {:.2f} rad/s.".format(*error)
    if survey.gait.attitude:
        caption += " A positive pitch is nose down."
    if survey.gait.felt:
        caption += " Contacts are estimated from the torques and any foot sensors."
    if survey.events.faults:
        caption += " A dashed orange line is a fault."
    return [plot(sheet, caption)]


def _own(survey: Survey) -> list[str]:
    assert survey.own
    return [plot(*each) for each in survey.own.sheets(survey.seconds)]


def _surroundings(survey: Survey) -> list[str]:
    sheet = surroundings(survey.source.bag) if isinstance(survey.source, BagSource) else None
    caption = "From above, by the robot's own estimate: all that was ever taken for an obstacle."
    return [plot(sheet, caption)] if sheet else []


def _tracking(survey: Survey) -> list[str]:
    motion, profile = survey.motion, survey.source.profile
    if motion.close_up is None:
        bag = isinstance(survey.source, BagSource)
        flag = "--topic joint_commands=TOPIC" if bag else "For a CSV, --column target=NAMES"
        return [note(f"No joint was given a target. {flag} names them.")]
    caption = (
        f"It opens around the largest difference, where every sample is kept. {ZOOMING} Elsewhere, "
        "a long log keeps only the highest and the lowest sample of each stretch."
    )
    if profile.feet:
        caption += (
            " A walking policy presses on the ground through that difference, so compare like "
            "joints with each other."
        )
    odd, obstacle = survey.diagnosis.kinds, survey.diagnosis.obstacle
    if obstacle:
        how = f"The joints were only compared with one another, and not fitted. {obstacle}"
    else:
        how = (
            f"Each joint's strength, friction and zero were fitted to the last {SECONDS:g} s of "
            f"motion, or less. No {'other ' * bool(odd)}joint is clearly unusual for this robot."
        )
    return [plot(plots.joints(survey), caption), note(how)]


def _torque(survey: Survey) -> list[str]:
    motion, profile, parts = survey.motion, survey.source.profile, []
    joints = profile.joints
    if motion.torques:
        kind = "as the motors report it" if motion.measured else "as the commands ask for it"
        caption = f"Torque {kind}. Below, that of whichever joint is nearest its limit."
        if survey.episodes:
            caption += " A dataset's targets come in steps and late, so it is mostly too high."
        parts.append(plot(plots.torques(survey), caption))
    else:
        parts.append(note("The log holds no torque. With --kp and --kd, it is worked out."))
    columns = [
        ("RMS error, rad", motion.errors.rms, ".3f"),
        ("Largest error, rad", motion.errors.peak, ".3f"),
        ("RMS torque, N·m", motion.torques.rms, ".1f"),
        ("Peak, N·m", motion.torques.peak, ".1f"),
        ("Limit, N·m", motion.limits, ".1f"),
        (f"Above {AT_LIMIT:.0%}", motion.saturation.mean, ".2%"),
        ("Hottest, °C", motion.temperatures.high, ".0f"),
    ]
    columns = [column for column in columns if not all(map(math.isnan, column[1]))]
    rows = [
        [joint, *(_number(values[index], style) for _, values, style in columns)]
        for index, joint in enumerate(joints)
    ]
    parts.append(table([["Joint", *(heading for heading, _, _ in columns)], *rows]))
    return parts + [note("A slide's figures are in m and N.")] * bool(profile.slides.any())


def _timing(survey: Survey) -> list[str]:
    source = survey.source
    topics = source.roles if isinstance(source, BagSource) else {}
    rows = [["Topic", "Messages", "Rate, Hz", "Interval, ms", "After the state, ms"]]
    for role, rate in survey.rates.items():
        spreads = map(_milliseconds, (rate.intervals, () if rate.delays is None else rate.delays))
        rows.append([topics.get(role, role), str(rate.messages), f"{rate.hertz:.1f}", *spreads])
    text = "Times are the median, the 99th percentile and the longest."
    if survey.episodes:
        text = "A dataset keeps no clock: its rows are taken to have come at its fps."
    if topics:
        text += (
            " They are taken as messages reached the recorder, so they hold its own jitter and "
            "a simulator's pauses. Rates are on the robot's clock."
        )
    if lag := survey.motion.lag(source.period):
        text += (
            f" The joints trail their targets by about {1000 * lag:.0f} ms, of which the command "
            "delay is only a part."
        )
    return [table(rows), note(text)] if survey.rates else [note(text)]


def _camera(survey: Survey) -> list[str]:
    if not (reel := survey.reel) or not (data := survey.camera_data()):
        return []
    spreads = (_milliseconds(data.get(name, {}).values()) for name in ("interval", "age"))
    rows = [
        ["Topic", "Frames", "Rate, Hz", "Interval, ms", "Age when used, ms"],
        [reel.topic, str(data["frames"]), f"{reel.rate:.1f}", *spreads],
    ]
    rendered = survey.distances.rendered if survey.distances else None
    footage = reel.footage
    chosen = np.unique(np.linspace(0, len(footage) - 1, STRIP).astype(int))
    times = ", ".join(f"{time:.1f}" for time in footage.times[chosen])
    of, seen = f" of {reel.topic}" * bool(reel.fps), ", as the policy gets them"
    caption = f"The frames{of} at {times} s{seen * bool(survey.observations)}."
    if rendered is not None:
        caption += (
            " Below each is training's renderer at the recorded joint positions, with the object "
            "put where a patch of its colour is. The jaws should be in the same place in both."
        )
    shown = [list(pixels[chosen]) for pixels in (footage.pixels, rendered) if pixels is not None]
    return [strip(shown, caption), *([] if reel.fps else [table(rows)])]


def _gap(survey: Survey) -> list[str]:
    if not (distances := survey.distances):
        return []
    rows = [["Sense", "This log", "Simulation against itself", "Unfamiliar steps"]]
    for sense, gap in distances.gaps.items():
        own = "1.0; one robot {:.1f} to {:.1f}".format(*gap.simulated)
        share = f"{gap.unfamiliar:.0%}; in simulation {100 - USUAL}%"
        rows.append([sense.capitalize(), f"{gap.distance:.1f}", own, share])
    text = (
        "Simulated field robots repeated parts of this log. The gap is the median distance from a "
        "recorded step to the nearest simulated one, as a multiple of that among the simulated "
        f"robots. A step is unfamiliar if it lies further out than {USUAL}% of theirs. "
        "Proprioception is compared in the network's inputs, and images in what its encoder "
        "makes of them."
    )
    missing = [note(f"Not measured for {sense}. {why}") for sense, why in distances.reasons.items()]
    return [table(rows), note(text), *missing] if distances.gaps else missing


def _observations(survey: Survey) -> list[str]:
    seen = survey.observations
    if seen is None:
        return [note("The log names no policy. Give one with --policy.")]
    if not seen.seen:
        return [note("The policy never ran.")]
    rows = [
        [" ".join(label), f"{low:.3g} to {high:.3g}"]
        for label, low, high in zip(seen.labels, seen.seen.low, seen.seen.high, strict=True)
    ]
    known = [index for index in range(len(rows)) if seen.seen.count[index]]
    if seen.training is None:
        text = "The policy does not say what it saw in training. Those trained here do."
        return [note(text), table([["Observation", "In this log"], *(rows[i] for i in known)])]
    (low, high), shifts, outside = seen.training[2:], seen.shifts, seen.outside.mean
    known.sort(key=lambda index: (-outside[index], -abs(shifts[index])))
    rows = [
        [*rows[i], f"{low[i]:.3g} to {high[i]:.3g}", f"{outside[i]:.2%}", f"{shifts[i]:+.1f}"]
        for i in known[:MOST_OBSERVATIONS]
    ]
    caption = (
        "Grey is all that training showed, cut at the plot's edge. A thin line is this log's "
        "range, and a thick one its mean and standard deviation. Those in orange leave the grey. "
        "Values are as the network gets them, after scale and clip."
    )
    if not survey.own_policy:
        caption += " This policy did not steer the run: last_action is the recorded controller's."
    headings = ["The furthest out", "In this log", "In training", "Outside", "Mean's shift, σ"]
    return [plot(plots.observations(seen), caption), table([headings, *rows])]


def _origin(survey: Survey) -> list[str]:
    source = survey.source
    rows = [["Item", "Value"], ["Log", str(source.path)], ["Samples", str(survey.samples)]]
    if survey.sha256:
        rows.append(["Policy", survey.sha256])
    if isinstance(source, BagSource):
        read = [*source.roles.values(), *([survey.reel.topic] if survey.reel else [])]
        unread = sorted(source.bag.counts.keys() - set(read))
        rows.append(["Topics", ", ".join(read)])
        rows += [["Not read", ", ".join(unread)]] if unread else []
    if isinstance(source, DatasetSource):
        dataset = source.dataset
        made = ", simulated by sim2real" if dataset.origin and dataset.origin.simulated else ""
        rows.append(["Format", f"LeRobot {dataset.version}{made}"])
        rows.append(["Episodes", f"{survey.episodes}, shown in order with a pause between them"])
        rows.append(["Units", source.angles.conversion.units])
        rows.append(["Cameras", ", ".join(dataset.cameras) or "none"])
    return [table(rows), note(f"Written by sim2real {__version__}.")]


def _milliseconds(seconds: Iterable[float]) -> str:
    return " / ".join(f"{1000 * value:.1f}" for value in seconds)


def _number(value: float, style: str) -> str:
    return "" if math.isnan(value) else format(value, style)
