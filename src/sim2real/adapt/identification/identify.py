"""From a log to a twin: fit its first 70%, judge on the rest, and keep only what it determines."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from sim2real.adapt.identification import biped, efforts, hanging, order, walking
from sim2real.adapt.identification.odd_joints import OddJoint, odd_joints
from sim2real.adapt.identification.rollouts import Rollouts
from sim2real.adapt.identification.signals import fit_balance
from sim2real.adapt.identification.trace import Rows, Trace, trace_of
from sim2real.adapt.identification.unknowns import FITTED, Unknowns, unknown
from sim2real.adapt.identification.wrong_order import wrong_order
from sim2real.bags.log import Log
from sim2real.errors import Refusal
from sim2real.robot.state import Array, Mask
from sim2real.sim.twin import Origin, Twin, bounds_of, labels_of
from sim2real.sim.twin_trust import ENOUGH_SECONDS, WORSE

FITTED_SHARE = 0.7
HANGING_WINDOWS = (1.0, 0.5, 0.25)  # s: the first that the log's gaps leave room for
WALKING_WINDOWS = (0.25,)  # Without feedback, a robot on its feet soon parts from its log.
MOST_JUDGED = 100  # windows
LEAST_SECONDS = 1.5  # A robot that faults as soon as it walks gives little more.
LEAST_MOTION = 0.02  # rad
CARRIED = 0.3  # share of its weight on the feet, below which a robot hangs
DETERMINED = 0.5  # An interval has to be narrower than this share of the field range.
POOR, USELESS = 0.3, 0.8  # replay error ÷ the joints' own motion


@dataclass(frozen=True)
class Identification:
    twin: Twin
    intervals: dict[str, Array]  # (..., 2) as fitted, also where the twin keeps another range
    window: float  # s, of each open-loop replay
    warnings: tuple[str, ...]
    poor: bool  # at replaying the held-out part
    odd: tuple[OddJoint, ...]  # the plainest first

    @property
    def log(self) -> Origin:
        assert self.twin.log is not None
        return self.twin.log


def identify(
    log: Log, fixed_base: bool | None = None, known: Twin | None = None, keep_order: bool = False
) -> Identification:
    """Fit a twin to a log of a hanging or a walking robot, or refuse.

    `fixed_base` is by default what the log shows. `known` is an earlier twin of the same robot:
    its ranges are the prior, and stay where this log says less. `keep_order` fits even a
    log whose joints seem swapped.
    """
    if log.profile.compliance:
        raise Refusal(f"'{log.profile.name}' gives way. Fit it with: sim2real identify LOG")
    known = known or Twin.load_or_nominal(None, log.profile)
    trace, warnings = trace_of(log), []
    if not trace.settled.any():
        raise Refusal(f"The motors are limp throughout {log.source}. Record the robot moving.")
    if not keep_order and trace.positions[trace.settled].std(axis=0).max() >= LEAST_MOTION:
        _require_order(log, trace, fixed_base)
    fixed_base = _hangs(log, trace, fixed_base)
    two_legs = _is_biped(trace)
    depths = biped.foot_depths if two_legs else walking.foot_depths
    usable = trace.settled if fixed_base else walking.upright(trace, depths(trace))
    rigid = fixed_base and not two_legs  # A biped swings on its rope.
    early = np.cumsum(usable) <= FITTED_SHARE * usable.sum()
    window, fitted, judged = _windows(log, trace, usable, early, fixed_base)
    motion = float(np.sqrt(np.var(trace.positions[judged.ravel()], axis=0).mean()))
    if trace.positions[usable & early].std(axis=0).max() < LEAST_MOTION:
        raise Refusal(
            f"The joints hardly move in {log.source}. Record 'sim2real excite', or a walk."
        )

    unknowns = Unknowns.of(hanging.QUANTITIES if fixed_base else walking.QUANTITIES, known)
    reported = efforts.reported(trace, usable & early)
    if reported:
        unknowns = reported.believed(unknowns)
    if rigid:
        estimate, margins = hanging.fit_hanging(trace, fitted, unknowns)
    else:
        noisier, delay = partial(trace_of, log, True), reported.delay if reported else None
        equations = partial(biped.BipedBalance, hangs=fixed_base) if two_legs else walking.Balance
        estimate, margins = fit_balance(equations, trace, noisier, usable & early, unknowns, delay)
    ends = np.stack([estimate - margins, estimate + margins])
    ends = ends.clip(unknowns.flat("lowest"), unknowns.flat("highest"))
    intervals = {name: np.moveaxis(pair, 0, -1) for name, pair in unknowns.split(ends).items()}
    values, bounds, undetermined = _settle(unknowns.split(estimate), intervals, known)

    rollouts = Rollouts(trace, judged, fixed_base)
    before, after = rollouts.rmse({"delay": np.array(0.0)}), rollouts.rmse(values)
    scale = max(motion, LEAST_MOTION)
    causes = "Check the gains, the joints' order, and that the robot was " + (
        "hanging free." if fixed_base else "walking on firm ground."
    )
    if rigid and after > USELESS * scale:
        raise Refusal(
            f"No robot of this model replays {log.source}: the best is off by {after:.3f} rad, "
            f"where the joints move by {motion:.3f}. {causes}"
        )
    if poor := after > (POOR if rigid else USELESS) * scale or after > WORSE * before:
        warnings.append(f"The twin replays the held-out part poorly, so distrust it. {causes}")
    if reported and (hidden := reported.contradicted(intervals["strength"])).any():
        names = ", ".join(np.array(log.profile.joints)[hidden])
        warnings.append(f"The motion shows another torque than these motors report: {names}.")
    if log.profile.has_servos:
        warnings.append(
            "The fit knows of no backlash and no load in the hand. In geared servos they pass for "
            "friction and weakness, so those intervals are too narrow."
        )
    if (seconds := float(usable.sum() * trace.period)) < ENOUGH_SECONDS:
        warnings.append(f"Only {seconds:.1f} s of the log could be used. Record 30 s or more.")
    origin = Origin(
        poor=bool(poor),
        path=log.source,
        sha256=log.digest,
        seconds=round(seconds, 2),
        fixed_base=fixed_base,
        rmse_before=round(before, 5),
        rmse_after=round(after, 5),
        undetermined=undetermined,
    )
    twin = Twin.of(log.profile, values, bounds, origin)
    odd = odd_joints(log.profile, unknowns.split(estimate), intervals)
    return Identification(twin, intervals, window, tuple(warnings), poor, odd)


def seems_to_hang(trace: Trace) -> bool | None:
    """By the torques alone. None where they do not give the feet's forces."""
    if _is_biped(trace) and trace.settled.any():
        return bool(np.quantile(biped.carried_weights(trace), 0.6) <= CARRIED)
    if not walking.has_plain_legs(trace.profile) or not trace.settled.any():
        return None
    return bool(np.quantile(walking.carried_weight(trace)[trace.settled], 0.6) <= CARRIED)


def _is_biped(trace: Trace) -> bool:
    profile = trace.profile
    turning = not (profile.wheels | profile.slides).any()
    return profile.has_soles and len(profile.feet) == 2 and turning and trace.gyro is not None


def _require_order(log: Log, trace: Trace, told: bool | None) -> None:
    given = np.arange(len(log.profile.joints))
    if ((targets := order.of_targets(trace)) != given).any():
        raise wrong_order(log, targets, "the joints follow them", targets_only=True)
    limits = order.of_limits(trace)
    trace, outside = order.reordered(trace, limits), bool((limits != given).any())
    hangs = _hangs(log, trace, told)
    found = limits if _is_biped(trace) else limits[order.of_forces(trace, hangs, outside)]
    if outside:
        raise wrong_order(log, found, "they are within their limits")
    if (found != given).any():
        evidence = "the torques hold the links up" if hangs else "the torques agree with the IMU"
        alike = hangs and len(log.profile.feet) > 2
        doubt = ", though a hanging robot's log cannot tell apart legs that are built alike"
        raise wrong_order(log, found, evidence + doubt * alike)


def _hangs(log: Log, trace: Trace, told: bool | None) -> bool:
    if log.profile.fixed_base:
        return True
    unloaded = seems_to_hang(trace)
    if told and unloaded is False and trace.gyro is not None:
        raise Refusal(f"The legs carry the robot in {log.source}. Leave out --fixed-base.")
    if told or (told is None and trace.gyro is not None and unloaded):
        return True
    if trace.gyro is None:
        raise Refusal(
            f"{log.source} holds no IMU, which a walking robot's log needs. If the robot was "
            "hanging, add --fixed-base. In a bag, name the topic with --topic imu=TOPIC."
        )
    if unloaded is None:
        raise Refusal(
            f"A walk can be fitted only on two legs with ankles, or on legs of three joints, "
            f"unlike '{log.profile.name}'. Hang it, record 'sim2real excite', and add --fixed-base."
        )
    return False


def _windows(
    log: Log, trace: Trace, usable: Mask, early: Mask, fixed_base: bool
) -> tuple[float, Rows, Rows]:
    """Their length, those to fit and those to judge by."""
    for seconds in HANGING_WINDOWS if fixed_base else WALKING_WINDOWS:
        fitted, judged = (trace.windows(usable & part, seconds) for part in (early, ~early))
        if len(judged) and fitted.size + judged.size > 0.6 * usable.sum():
            break
    if not len(judged) or (len(fitted) + len(judged)) * seconds < LEAST_SECONDS:
        state = "driven" if fixed_base else "upright on its feet"
        raise Refusal(
            f"In {log.source} the robot is {state} for less than {LEAST_SECONDS:g} s between gaps. "
            "Record 30 s or more."
        )
    return seconds, fitted, judged[:: -(-len(judged) // MOST_JUDGED)]


def _settle(
    estimates: dict[str, Array], intervals: dict[str, Array], known: Twin
) -> tuple[dict[str, Array], dict[str, Array], tuple[str, ...]]:
    """The twin's values and ranges, and the entries whose range says no more than the field's."""
    values, bounds, undetermined = {}, {}, []
    usual = Twin.load_or_nominal(None, known.profile)
    for name in FITTED:
        value = getattr(known.parameters, name)
        kept = bounds_of(known.ranges, name, value)
        wide = 2 * DETERMINED * unknown(name, usual).scale
        settled = np.zeros(value.shape, bool)
        if name in estimates:
            value, own = estimates[name], intervals[name]
            inside = (kept[..., 0] <= value) & (value <= kept[..., 1])
            apart = (own[..., 0] > kept[..., 1]) | (own[..., 1] < kept[..., 0])
            settled = apart | (_width(own) < np.where(inside, np.minimum(wide, _width(kept)), wide))
            both = np.stack([np.minimum(own, kept)[..., 0], np.maximum(own, kept)[..., 1]], axis=-1)
            kept = np.where(settled[..., None], own, np.where(inside[..., None], kept, both))
        if getattr(known.ranges, name) is not None and known.log:
            settled |= _width(kept) < wide
        values[name] = np.clip(value, kept[..., 0], kept[..., 1])
        bounds[name] = kept
        if not settled.any():
            undetermined.append(name)
        elif not settled.all():
            undetermined += [
                f"{name}/{x}" for x in np.array(labels_of(name, known.profile))[~settled]
            ]
    return values, bounds, tuple(undetermined)


def _width(bounds: Array) -> Array:
    return bounds[..., 1] - bounds[..., 0]
