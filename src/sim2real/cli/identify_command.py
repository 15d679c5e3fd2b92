"""Fit a simulator to a log of your robot, hanging or walking, and write it as a twin file.

The first 70% of the log is fitted. The rest is replayed open-loop, before and after.
`train`, `eval`, `run` and `emulate` take the result with --twin. See docs/identification.md.
"""

import argparse
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from sim2real.bags.options import LogOptions, add_log_arguments
from sim2real.commandline.output import add_json_flag, reporting
from sim2real.errors import Refusal, require
from sim2real.resources import FLYING_ROBOT

if TYPE_CHECKING:
    from sim2real.adapt.identification.identify import Identification


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "log",
        metavar="LOG",
        type=Path,
        nargs="+",
        help="a bag, a LeRobot dataset, a CSV file, or PACE's .npz or .pt; of flights, several",
    )
    add("--robot", metavar="R", help="a profile, by name or path (default: the log's, or go2)")
    add(
        "--fixed-base", action="store_true", help="the robot hung still (default: as the log shows)"
    )
    add("--twin", metavar="FILE", help="an earlier twin of this robot, for this log to add to")
    add("--mass", metavar="KG", type=float, help="of a robot that flies, as weighed")
    add("--keep-order", action="store_true", help="fit even if the log's joints seem swapped")
    add("-o", "--out", metavar="FILE", type=Path, default="twin.yaml", help="(default: twin.yaml)")
    add("--force", action="store_true", help="replace that file if it exists")
    add_log_arguments(parser)
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    began = time.monotonic()
    for module in ("mujoco", "scipy"):
        require(module, "mujoco", "Identification")
    with reporting(args.json) as report:
        from sim2real.adapt.identification.identify import identify
        from sim2real.adapt.identification.wrong_order import WrongOrder
        from sim2real.bags.flight_log import is_flight_table
        from sim2real.bags.log import open_log, read_log
        from sim2real.files import require_new, write_atomically
        from sim2real.robot.profile import Profile
        from sim2real.sim.twin import Twin

        (path, *_) = paths = [each.expanduser() for each in args.log]
        require_new(out := args.out.expanduser(), args.force, paths)
        options, name = LogOptions.from_arguments(args), args.robot
        name = name or (FLYING_ROBOT if is_flight_table(path) else None)
        profile = Profile.load(name) if name else open_log(path, None, options).profile
        if profile.rotors:
            from sim2real.cli import flight_logs

            report(flight_logs.identify(args, paths, profile))
            return 0
        if len(paths) > 1 or args.mass is not None:
            raise Refusal("Several logs and --mass are for flights. Add a second log with --twin.")
        log = read_log(path, profile if name else None, options)
        known = Twin.load(args.twin, log.profile) if args.twin else None
        for sentence in (*log.lost, *log.warnings):
            print(f"Warning: {sentence}", file=sys.stderr)
        if profile.compliance:
            from sim2real.cli import contact_logs

            report(contact_logs.identify(log, known, out))
            return 0
        try:
            found = identify(log, args.fixed_base or None, known, args.keep_order)
        except WrongOrder as swapped:
            raise Refusal(f"{swapped}\nIf the order is right, add --keep-order.") from None
        write_atomically(out, found.twin.text)
        _show(found)
        sys.stdout.flush()
        for sentence in found.warnings:
            print(f"Warning: {sentence}", file=sys.stderr)
        print(f"Wrote {out}.")
        own = found.twin.parameters
        report(
            found.log.model_dump(exclude={"path", "sha256", "seconds"})
            | {
                "twin": str(out),
                "joints": log.profile.joints,
                "parameters": {name: getattr(own, name).tolist() for name in found.intervals},
                "intervals": {name: pairs.tolist() for name, pairs in found.intervals.items()},
                "odd_joints": {odd.joint: odd.kind for odd in found.odd},
                "warnings": [*log.lost, *log.warnings, *found.warnings],
                "seconds": round(time.monotonic() - began, 1),
            }
        )
    return 0


def _show(found: "Identification") -> None:
    from sim2real.adapt.identification.unknowns import JOINT

    log, twin = found.log, found.twin

    def cell(name: str, digits: int, label: str = "", index: int | tuple[()] = ()) -> str:
        if name not in found.intervals or {name, f"{name}/{label}"} & set(log.undetermined):
            return "?"
        value, pair = getattr(twin.parameters, name)[index], found.intervals[name][index]
        return f"{value:.{digits}f} ± {abs(pair - value).max():.{digits}f}"

    table = [
        ["Joint", "Strength", "Armature, kg·m²", "Damping, N·m·s", "Friction, N·m", "Offset, rad"]
    ]
    for index, joint in enumerate(twin.profile.joints):
        cells = zip(JOINT, (2, 4, 3, 2, 3), strict=True)
        table.append([joint, *(cell(name, digits, joint, index) for name, digits in cells)])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    print(*("  ".join(map(str.ljust, row, widths)).rstrip() for row in table), sep="\n")
    if twin.profile.slides.any():
        print("A slide's figures are in kg, N·s/m, N and m.")
    print(f"\nDelay, s: {cell('delay', 4)}\nPayload, kg: {cell('payload', 2)}")
    axes = (f"{axis} {cell('com_shift', 3, axis, index)}" for index, axis in enumerate("xyz"))
    print(f"Centre-of-mass shift, m: {', '.join(axes)}\n")
    for odd in found.odd:
        print(odd.sentence)
    print("Intervals are 95%. What is marked ? this log does not determine, and keeps its range.")
    print(
        f"Fitted to 70% of {log.seconds:.0f} s, {'hanging' if log.fixed_base else 'walking'}. "
        f"Joint RMSE on the rest, open-loop for {found.window:g} s at a time: "
        f"{log.rmse_before:.4f} rad for the nominal robot, {log.rmse_after:.4f} for the twin."
    )
