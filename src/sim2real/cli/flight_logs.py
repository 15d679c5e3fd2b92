"""`identify` for a robot that flies."""

import argparse
import sys
from pathlib import Path
from typing import Any

from sim2real.adapt.identification.flight import WINDOW, identify_flight
from sim2real.bags.flight_log import FlightLog, flights_in, is_flight_table, read_flight_table
from sim2real.bags.log import read_log
from sim2real.bags.options import LogOptions
from sim2real.errors import Refusal
from sim2real.files import write_atomically
from sim2real.robot.profile import Profile
from sim2real.sim.twin import Twin


def read_flights(path: Path, profile: Profile, options: LogOptions) -> FlightLog:
    if is_flight_table(path):
        return read_flight_table(path, profile)
    if path.is_file() and path.suffix.lower() in (".csv", ".tsv", ".txt"):
        raise Refusal(
            f"{path} has no columns roll and m1 to m4. docs/crazyflie.md lists those needed."
        )
    return flights_in(read_log(path, profile, options))


def identify(args: argparse.Namespace, paths: list[Path], profile: Profile) -> dict[str, Any]:
    """Writes the twin, and returns the fields of --json."""
    assert profile.rotors
    usual, out = profile.description.mass, args.out.expanduser()
    if args.mass is not None and not usual / 3 < args.mass < 3 * usual:
        raise Refusal(f"--mass is {args.mass:g}, and the profile's {usual:g}. Give it in kg.")
    logs = [read_flights(path, profile, LogOptions.from_arguments(args)) for path in paths]
    known = Twin.load(args.twin, profile) if args.twin else None
    twin, model, margins, warnings = identify_flight(profile, logs, known, args.mass)
    assert twin.log
    write_atomically(out, twin.text)
    mass, keys = usual * float(twin.parameters.link_mass), profile.rotors
    print(f"Mass, kg: {mass:.4f}")
    units = mass / usual * keys.total, keys.lag, 1, mass / usual * keys.drag[0]
    titles = "Full thrust, N", "Rotor lag, s", "Delay, s", "Drag along x, N·s/m"
    for title, unit, value, margin in zip(titles, units, model[:4], margins[:4], strict=True):
        print(f"{title}: {unit * value:.3f} ± {unit * margin:.3f}")
    print(
        f"After {WINDOW:g} s, on a part that was held out of {twin.log.seconds:.0f} s, the nominal "
        f"robot is off by {twin.log.rmse_before:.3f} m, the twin by {twin.log.rmse_after:.3f} m.",
        flush=True,
    )
    for sentence in warnings:
        print(f"Warning: {sentence}", file=sys.stderr)
    print(f"Wrote {out}.")
    names = "link_mass", "strength", "rotor_lag", "delay", "drag"
    own = {"parameters": {name: getattr(twin.parameters, name).tolist() for name in names}}
    own_log = twin.log.model_dump(exclude={"path", "sha256", "seconds"})
    return own_log | own | {"twin": str(out), "warnings": warnings}
