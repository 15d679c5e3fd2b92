"""How near `identify` comes to the hidden parameters of field robots, and whether it knows.

Each robot is simulated behind the safety monitor and recorded to a bag, which is all that the fit
is given.
"""

import argparse
import sys
from typing import TYPE_CHECKING, Any

from sim2real.commandline.arguments import require_legs, whole
from sim2real.commandline.output import add_json_flag, reporting
from sim2real.errors import Refusal, require

if TYPE_CHECKING:
    from sim2real.bench.identify.trials import Errors

CLOSE = 0.15
_RELATIVE = ("strength", "armature", "damping", "dry_friction")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--robot", default="go2", help="a shipped robot's name, or the path of a profile")
    add("--log", choices=("hanging", "walking", "both"), default="both", help="(default: both)")
    add("--policy", help="the ONNX policy that walks; by default the robot's shipped one")
    add("--engine", default="mujoco", help="of the hidden robots (default: mujoco)")
    add("--twin", metavar="FILE", help="draw the hidden robots from its ranges, not the field's")
    add("--runs", type=whole(1, 1000), default=12, help="how many robots (default: 12)")
    add("--seconds", type=whole(5, 240), default=60, help="of each walk (default: 60)")
    add("--jobs", metavar="N", type=whole(1, 256), help="processes to use (default: one a core)")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    require("mujoco", "mujoco", "Identification")
    with reporting(args.json) as report:
        from sim2real.bench.identify.trials import Trial, attempt
        from sim2real.evaluate.workers import Workers
        from sim2real.policy.runner import Policy
        from sim2real.robot.profile import Profile
        from sim2real.sim.engine import find_engine
        from sim2real.sim.twin import Twin

        profile = Profile.load(args.robot)
        require_legs(profile, "identify")
        hidden = Twin.load_or_nominal(args.twin, profile)
        find_engine(args.engine)
        policies: dict[str, Policy | None] = {} if args.log == "walking" else {"hanging": None}
        if args.log != "hanging":
            policies["walking"] = Policy.load(args.policy or f"{profile.name}_walk")
        with Workers(args.jobs) as workers:
            for kind, policy in policies.items():
                trials = [
                    Trial(profile, hidden.robot(seed), args.engine, seed, policy, args.seconds)
                    for seed in range(args.runs)
                ]
                found = []
                for number, result in enumerate(workers.map(attempt, trials), 1):
                    text = result if isinstance(result, str) else "identified."
                    print(f"Robot {number} of {args.runs}, {kind}: {text}", file=sys.stderr)
                    found += [] if isinstance(result, str) else [result]
                if not found:
                    raise Refusal(f"No {kind} robot gave a log to fit. Choose milder robots.")
                first, *others = found
                rows = {q: _row(q, sum((one[q] for one in others), first[q])) for q in first}
                _print_table(f"{len(found)} {kind} robots", rows)
                report({kind: {"identified": len(found), **rows}})
        report({"engine": args.engine, "runs": args.runs})
    return 0


def _row(name: str, errors: "Errors") -> dict[str, Any]:
    """Errors count where the fit claims to have determined the value, and coverage everywhere."""
    sure = errors.determined
    missed, any_sure = abs(errors.error[sure]), bool(sure.any())
    close = missed <= CLOSE * errors.truth[sure]
    return {
        "determined": float(sure.mean()),
        "rms_error": float((missed**2).mean() ** 0.5) if any_sure else None,
        "worst_error": float(missed.max()) if any_sure else None,
        "within_15_percent": float(close.mean()) if any_sure and name in _RELATIVE else None,
        "coverage": float(errors.covered.mean()),
    }


def _print_table(title: str, rows: dict[str, dict[str, Any]]) -> None:
    line = "{:20}{:>12}{:>12}{:>13}{:>12}{:>17}".format
    print(line(title, "determined", "RMS error", "worst error", "within 15%", "in 95% interval"))
    for name, row in rows.items():
        shapes = zip(row.values(), (".0%", ".2g", ".2g", ".0%", ".0%"), strict=True)
        print(line(name, *("" if value is None else format(value, how) for value, how in shapes)))
    print()
