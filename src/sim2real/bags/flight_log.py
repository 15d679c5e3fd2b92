"""A multirotor's flights: from a bag of ours, or from a table of its pose and its motors."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sim2real.bags.csv_file import CsvFile
from sim2real.bags.csv_units import ANGLE, DEGREE, LENGTH, SPEED, TIME, Units, spelling
from sim2real.bags.log import Log
from sim2real.errors import Refusal
from sim2real.files import require_fetched
from sim2real.robot import floats, rotations
from sim2real.robot.flight.throttle import thrust_share
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array

MOST_ROWS, FULL = 500_000, 65535
_COLUMNS = {
    "time": r"t|time|timestamp",
    **{axis: rf"(pos(ition)?|stateestimate)?{axis}" for axis in "xyz"},
    **{f"v{axis}": rf"(stateestimate)?v(el)?{axis}|{axis}dot" for axis in "xyz"},
    **{angle: rf"(stabilizer|stateestimate)?{angle}" for angle in ("roll", "pitch", "yaw")},
    "vbat": r"(pm)?v?bat(tery)?",
}
_UNITS = TIME, *[LENGTH] * 3, *[SPEED] * 3, *[ANGLE] * 3  # of the first columns
_MOTOR = re.compile(r"(motorm|mot(or)?|pwm|m)(\d\d?)")


class Flight(NamedTuple):
    """n samples in the air, evenly spaced."""

    period: float
    positions: Array  # (n, 3) m
    velocities: Array  # (n, 3) m/s, in the room
    turns: Array  # (n, 3, 3)
    shares: Array  # (n, k) of their full thrust, that the rotors were asked for: each, or all
    wanted: Array  # (n, 3) rad/s that the rate loop was asked for; (n, 0) if each rotor's is known
    rates: Array  # likewise, those that were measured


@dataclass(frozen=True)
class FlightLog:
    source: str
    flights: tuple[Flight, ...]
    lost = warnings = ()  # as a `Log` has them

    @property
    def seconds(self) -> float:
        return sum(each.period * len(each.shares) for each in self.flights)

    @property
    def digest(self) -> str:
        return hashlib.sha256(b"".join(f.positions.tobytes() for f in self.flights)).hexdigest()


def is_flight_table(path: Path) -> bool:
    """By its columns: an attitude, and four motors."""
    if not (path.is_file() and path.suffix.lower() in (".csv", ".tsv", ".txt")):
        return False
    require_fetched(path, "log")
    names = _plain(CsvFile(path).names)
    return (
        any(n.endswith("roll") for n in names) and sum(map(bool, map(_MOTOR.fullmatch, names))) > 3
    )


def flights_in(log: Log) -> FlightLog:
    assert log.profile.rotors
    flights: list[Flight] = []
    for segment in log.segments:
        if (own := segment.odometry) and segment.commands:
            turns = np.column_stack(floats.matrix([*own.orientation.T])).reshape(-1, 3, 3)
            velocities = np.einsum("nij,nj->ni", turns, own.linear_velocity)
            shares = segment.commands.effort[:, :1] / log.profile.rotors.total
            rates = segment.commands.velocity[:, 1:], own.angular_velocity
            flights += _aloft(segment.times, own.position, velocities, turns, shares, *rates)
    return FlightLog(log.source, tuple(flights))


def read_flight_table(path: Path, profile: Profile) -> FlightLog:
    """Under the firmware's own names, angles are in degrees and the pitch is negated."""
    assert profile.rotors
    table = CsvFile(path)
    names, places = _plain(table.names), []
    for wanted, pattern in _COLUMNS.items():
        found = [i for i, name in enumerate(names) if re.fullmatch(pattern, name)]
        if len(found) != 1:
            raise Refusal(
                f"{path} has {len(found)} columns for {wanted}. Give one each of "
                f"{', '.join(_COLUMNS)}, and m1 and so on for the motors."
            )
        places += found
    motors = [i for i, name in enumerate(names) if _MOTOR.fullmatch(name)]
    if len(motors) != (count := len(profile.rotors.places)):
        raise Refusal(f"{path} has {len(motors)} columns of motors. Give {count}, from m1 on.")
    rows = []
    for row in table.rows():
        rows.append(table.numbers(row, places + motors))
        if len(rows) > MOST_ROWS:
            raise Refusal(f"{path} has over {MOST_ROWS:,} rows. Use a few minutes of it.")
    data = np.reshape(rows, (-1, len(places) + count))
    if (known := np.isfinite(data)).all(axis=1).sum() < 2:
        name = table.names[(places + motors)[known.sum(axis=0).argmin()]]
        raise Refusal(f"{path} has no two whole rows. '{name}' lacks most values: log it too.")
    data, firmware = data[known.all(axis=1)], names[places[8]] != "pitch"
    clock = 1e-3 if np.ptp(data[:, 0]) > 0.5 * len(data) else 1  # No log is at 2 Hz.
    usual = clock, *[1] * 6, *[DEGREE if firmware else 1] * 3
    data[:, : len(usual)] *= [
        _factor(table, *column) for column in zip(places, _UNITS, usual, strict=False)
    ]
    times, positions, velocities, angles, volts, throttles = np.split(data, (1, 4, 7, 10, 11), 1)
    angles[:, 1] *= -1 if firmware else 1
    if np.abs(angles[:, :2]).max() > 3.2 or np.ptp(positions) > 500 or not 1 < volts.mean() < 100:
        raise Refusal(f"{path} is not in SI units. Give m, m/s, rad and V.")
    turns = np.array([rotations.matrix(rotations.from_rpy(*row)) for row in angles])
    shares = thrust_share(
        profile.rotors, volts * throttles.clip(0) / (FULL if throttles.max() > 1.5 else 1)
    )
    rates = np.zeros((2, len(times), 0))
    flights = _aloft(times[:, 0], positions, velocities, turns, shares, *rates)
    return FlightLog(str(path), tuple(flights))


def _factor(table: CsvFile, column: int, units: Units, usual: float) -> float:
    """By the unit in brackets after the column's name, or in a row of units."""
    name = table.names[column]
    if not (unit := spelling("".join(re.split(r"[\[(]", name)[1:]) or table.units[column])):
        return usual
    if unit not in units:
        raise Refusal(f"'{name}' of {table.path} cannot be in '{unit}'. Give s, m, m/s or rad.")
    return units[unit]


def _plain(names: list[str]) -> list[str]:
    return [re.sub(r"[\[(].*|[^a-z0-9]", "", name.lower()) for name in names]


def _aloft(times: Array, positions: Array, *others: Array) -> list[Flight]:
    """Split at gaps and on the floor. Stamps may be coarse, so the rows between count as even."""
    steps, flying = np.diff(times), positions[:, 2] > 0.1
    usual = max(float(np.percentile(steps, 75)), 1e-4)
    cuts = 1 + np.flatnonzero((steps > 2.5 * usual) | (steps < 0) | np.diff(flying))
    return [
        Flight(
            float(np.ptp(times[rows])) / (len(rows) - 1),
            positions[rows],
            *(a[rows] for a in others),
        )
        for rows in np.split(np.arange(len(times)), cuts)
        if flying[rows[0]] and np.ptp(times[rows]) > 1
    ]
