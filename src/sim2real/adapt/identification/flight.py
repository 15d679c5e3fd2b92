"""A multirotor's twin: the lift, lag, delay and drag with which its logged commands predict it.

The attitude is the logged one. On the robot a fast loop holds it, and without that loop any model
tumbles within the time that is predicted.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, signal

from sim2real.bags.flight_log import Flight, FlightLog
from sim2real.errors import Refusal
from sim2real.robot.flight.motion import UP, yaw_rate
from sim2real.robot.flight.throttle import mixer, throttle_for, thrust_at, within_range
from sim2real.robot.flight_keys import RotorKeys
from sim2real.robot.profile import Profile
from sim2real.robot.state import GRAVITY, Array
from sim2real.sim.flight.rotors import airflow_terms
from sim2real.sim.parameters import Parameters, nominal
from sim2real.sim.twin import Origin, Twin

WINDOW, WARM_UP, STRIDE = 0.5, 0.25, 0.1  # s: of a prediction, before the first, and between two
HELD_OUT, SHORTEST = 0.3, 2.5  # of the last log; and s of flight
LOWEST, HIGHEST = np.array([0.3, 0.1, 0, 0, 0.6]), np.array([3, 6, 0.12, 6, 1])
DOUBT = np.array([0.3, 0.7, 0.02, 0.7, 0.3])  # of each, before any log
LEAST_ERROR = np.array([0.03, 0.15, 0.005, 0.15, 0])  # that no length of log takes away
NOISE = 0.02  # m of a prediction at least, with allowance for their overlap
REMEMBERED = 1.0  # s, by the rate loop's integrals: the gyro's bias would wind them up
RIDGE = 100.0  # samples that say there is no residual


class Model(NamedTuple):
    """A flight shows only ratios to the mass. All but the delay are factors on the profile's."""

    lift: float
    lag: float
    delay: float  # s
    drag: float
    ceiling: float = 1.0
    """The share of their thrust that the battery leaves the rotors.

    Unfitted, it would pass for lag and weakness. No twin keeps it: the simulator has a battery.
    """

    @staticmethod
    def of(own: Parameters) -> "Model":
        mass = float(own.link_mass)
        return Model(
            own.strength[0] / mass, float(own.rotor_lag), float(own.delay), float(own.drag) / mass
        )


class FlightFit(NamedTuple):
    twin: Twin
    model: Model
    margins: Model  # about 95%
    warnings: tuple[str, ...]


def _through_rate_loop(keys: RotorKeys, flight: Flight, late: Array) -> Array:
    """(n, rotors) shares. A sharp turn at full thrust costs thrust, which would pass for lag."""
    loop, period = keys.rate_loop, flight.period

    def summed(values: Array) -> Array:
        kept = np.exp(-period / REMEMBERED)
        return np.asarray(signal.lfilter([period], [1, -kept], values, axis=0))

    change = np.diff(flight.rates, axis=0, append=flight.rates[-1:])
    wanted, rates = _at(late, flight.wanted), flight.rates + change / 2
    wanted[:, 2:] = loop.attitude * summed(wanted[:, 2:] - yaw_rate(rates, flight.turns[:, 2]))
    errors = wanted - rates
    pushes = errors * loop.kp + summed(errors) * loop.ki - change / period * loop.kd
    throttles = throttle_for(keys, keys.total * _at(late, flight.shares)) + pushes @ mixer(keys)
    return thrust_at(keys, within_range(throttles)) / keys.total


def _at(rows: Array, values: Array) -> Array:
    return np.column_stack([np.interp(rows, np.arange(len(own)), own) for own in values.T])


def _shares(profile: Profile, flight: Flight, model: Model) -> Array:
    """(n, 1), of the thrust that the rotors give."""
    assert profile.rotors
    steps, kept = (
        np.arange(len(flight.shares), dtype=float),
        np.exp(-flight.period / (profile.rotors.lag * model.lag)),
    )
    late = steps - model.delay / flight.period
    if flight.rates.size:
        asked = np.sqrt(_through_rate_loop(profile.rotors, flight, late).clip(max=model.ceiling)).T
    else:
        asked = _at(late, np.sqrt(flight.shares)).T
    speeds = signal.lfilter([1 - kept], [1, -kept], asked, zi=kept * asked[:, :1])[0]
    return np.asarray(np.square(speeds).mean(axis=0)[:, None])


def _push(profile: Profile, model: Model, share: Array, velocity: Array) -> Array:
    """(n, 3) m/s² in the base frame, as `velocity` is."""
    assert profile.rotors
    force = (
        model.lift * profile.rotors.total * share * UP - model.drag * velocity * profile.rotors.drag
    )
    return np.asarray(force / profile.description.mass)


def misses(
    profile: Profile, flights: Sequence[Flight], model: Model, residual: Array | None = None
) -> Array:
    """(windows, 3) m by which each prediction ends off."""
    ends = [np.zeros((0, 3))]
    for flight in flights:
        period, shares = flight.period, _shares(profile, flight, model)
        count, first, stride = (max(round(s / period), 1) for s in (WINDOW, WARM_UP, STRIDE))
        rows = np.arange(first, len(shares) - count, stride)
        place, velocity = flight.positions[rows], flight.velocities[rows]
        for _ in range(count):
            turns = (flight.turns[rows] + flight.turns[rows + 1]) / 2
            own = np.einsum("nij,ni->nj", turns, velocity)
            push = _push(profile, model, shares[rows], own)
            push += 0 if residual is None else airflow_terms(own, shares[rows]) @ residual
            change = period * (np.einsum("nij,nj->ni", turns, push) - GRAVITY * UP)
            place, velocity, rows = (
                place + period * (velocity + change / 2),
                velocity + change,
                rows + 1,
            )
        ends.append(place - flight.positions[rows])
    return np.concatenate(ends)


def error(
    profile: Profile, flights: Sequence[Flight], model: Model, residual: Array | None = None
) -> float:
    """m, the root mean square after WINDOW."""
    return float(np.sqrt(np.square(misses(profile, flights, model, residual)).sum(axis=1).mean()))


def with_ceiling(profile: Profile, flights: Sequence[Flight], model: Model) -> Model:
    """With the one that predicts these best."""
    models = (model._replace(ceiling=each) for each in np.linspace(1, LOWEST[-1], 21).tolist())
    return min(models, key=lambda own: error(profile, flights, own))


def split(logs: Sequence[FlightLog]) -> tuple[list[Flight], list[Flight]]:
    """Those to fit, and the end of the last, to judge by."""
    flights = [flight for log in logs for flight in log.flights]
    longest = max(flights[::-1], key=lambda f: f.period * len(f.shares), default=None)
    if not longest or longest.period * len(longest.shares) < SHORTEST:
        raise Refusal(
            f"{logs[-1].source} has no {SHORTEST:g} s on end in the air. Record a longer flight, "
            "with z = 0 on the floor."
        )
    cut = len(longest.shares) - max(
        round(HELD_OUT * len(longest.shares)), round(1 / longest.period)
    )
    early, late = (
        Flight(longest.period, *(a[part] for a in longest[1:]))
        for part in (slice(cut), slice(cut, None))
    )
    return [*(flight for flight in flights if flight is not longest), early], [late]


def identify_flight(
    profile: Profile,
    logs: Sequence[FlightLog],
    known: Twin | None = None,
    mass: float | None = None,
) -> FlightFit:
    """`mass` is as weighed, in kg. Without it, mass and thrust share what the lift shows."""
    known, (fitted, judged) = known or Twin.load_or_nominal(None, profile), split(logs)
    prior = np.clip(Model.of(known.parameters), LOWEST, HIGHEST)

    def residuals(values: Array, noise: float) -> Array:
        ends = misses(profile, fitted, Model(*values)).ravel()
        return np.append(ends / noise, (values - prior) / DOUBT)

    start, noise = np.maximum(prior, LOWEST + LEAST_ERROR), NOISE
    start[-1] = 0.8  # Above all that was asked for, it would have no slope.
    for _ in range(2):  # A log that fits badly has less say against the prior.
        found = optimize.least_squares(
            residuals, start, bounds=(LOWEST, HIGHEST), x_scale=DOUBT, diff_step=0.01, args=(noise,)
        )
        noise = max(NOISE, error(profile, fitted, Model(*found.x)) * (WINDOW / STRIDE / 3) ** 0.5)
    model, spreads = Model(*found.x), 2 * np.sqrt(np.linalg.inv(found.jac.T @ found.jac).diagonal())
    margins = Model(*np.hypot(spreads, LEAST_ERROR * (model.lift, model.lag, 1, 1, 1)))
    before, after = (error(profile, judged, own) for own in (Model.of(nominal(profile)), model))
    coasting = error(profile, [f._replace(turns=0 * f.turns + np.eye(3)) for f in judged], model)
    source = ", ".join(log.source for log in logs)
    if after > 1.2 * coasting + 0.01 or not LOWEST[0] + 0.01 < model.lift < HIGHEST[0] - 0.01:
        raise Refusal(
            f"No robot of this model flies as in {source}. Check --robot, that z is up, and that "
            "the angles are in rad, with a positive pitch for the nose down."
        )
    factor = (
        mass / profile.description.mass
        if mass
        else model.lift**-0.5
        * float(known.parameters.link_mass * known.parameters.strength[0]) ** 0.5
    )
    scale = np.array([factor, 1, 1, factor])
    ends = (np.outer((-1, 1), margins) + model).clip(LOWEST / 2).T[:4] * scale[:, None]
    thrust, *rest = (scale * model[:4]).round(4).tolist()
    thrusts, *ranges = ends.round(4).tolist()
    names = "rotor_lag", "delay", "drag"
    values = {
        "link_mass": factor,
        "strength": {"thrust": thrust},
        **dict(zip(names, rest, strict=True)),
    }
    bounds = {"strength": {"thrust": thrusts}, **dict(zip(names, ranges, strict=True))}
    origin = Origin(
        path=source,
        sha256=logs[-1].digest,
        seconds=round(sum(log.seconds for log in logs), 1),
        fixed_base=False,
        rmse_before=round(before, 4),
        rmse_after=round(after, 4),
        undetermined=() if mass else ("link_mass",),
        poor=after > 1.2 * before + 0.005,
    )
    warnings = ["The twin predicts the held-out part poorly, so distrust it."] * origin.poor
    if not mass:
        warnings.append("A flight shows thrust only as a ratio to mass. Weigh it, and give --mass.")
    return FlightFit(Twin.of(profile, values, bounds, origin), model, margins, tuple(warnings))


def fit_residual(profile: Profile, flights: Sequence[Flight], model: Model) -> Array:
    """(8, 3): the acceleration that the model misses, as in Swift (Kaufmann et al., 2023)."""
    causes, effects = [], []
    for flight in flights:
        shares = _shares(profile, flight, model)
        felt = np.gradient(flight.velocities, flight.period, axis=0) + GRAVITY * UP
        own, felt = (
            np.einsum("nij,ni->nj", flight.turns, each) for each in (flight.velocities, felt)
        )
        causes.append(airflow_terms(own, shares))
        effects.append(felt - _push(profile, model, shares, own))
    x, y = np.concatenate(causes), np.concatenate(effects)
    return np.asarray(np.linalg.solve(x.T @ x + RIDGE * np.eye(x.shape[1]), x.T @ y))
