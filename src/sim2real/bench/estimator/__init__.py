"""The state estimator's error, honesty and cost, over 60 s walks of field robots."""

import argparse
import sys

from sim2real.commandline.arguments import require_legs
from sim2real.commandline.output import add_json_flag, reporting
from sim2real.errors import Refusal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--robot", default="go2", help="a shipped robot's name, or the path of a profile")
    add("--policy", help="the ONNX policy that walks; by default the robot's shipped one")
    add("--engine", default="pybullet", help="pybullet (default), mujoco or gazebo")
    add("--runs", type=int, default=12, help="how many field robots (default: 12)")
    add("--degraded", action="store_true", help="also replay each walk with poorer sensors")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    if args.runs < 1:
        raise Refusal(f"--runs is {args.runs}. Ask for at least one.")
    from sim2real.bench.estimator.scoring import SENSORS, Accuracy, judge, record, summarize
    from sim2real.policy.runner import Policy
    from sim2real.robot.profile import Profile

    with reporting(args.json) as report:
        profile = Profile.load(args.robot)
        require_legs(profile, "estimator")
        policy = Policy.load(args.policy or f"{profile.name}_walk")
        results: dict[str, list[Accuracy]] = {s: [] for s in SENSORS if args.degraded or s == "all"}
        for seed in range(args.runs):
            walk = record(profile, policy, args.engine, seed)
            outcome = "walked" if walk.completed else "fell or faulted, and is left out"
            print(f"Robot {seed + 1} of {args.runs} {outcome}.", file=sys.stderr)
            for sensors, runs in results.items() if walk.completed else ():
                runs.append(judge(profile, walk, sensors))
        if not results["all"]:
            raise Refusal("No robot walked the whole route. Choose a policy that does.")
        rows = {sensors: summarize(runs) for sensors, runs in results.items()}
        _print_table(rows)
        counts = {"runs": args.runs, "completed": len(results["all"])}
        report({"engine": args.engine, **counts, **rows.pop("all"), "degraded": rows})
    return 0


def _print_table(rows: dict[str, dict[str, float]]) -> None:
    line = "{:28}{:>20}{:>16}{:>10}{:>20}{:>8}".format
    print(line("sensors", "velocity RMSE, m/s", "drift, %", "tilt, rad", "NEES", "CPU, µs"))
    print(line("", "mean (worst)", "mean (worst)", "", "vel, pos, att", ""))
    for sensors, row in rows.items():
        print(
            line(
                sensors.replace("_", " "),
                f"{row['velocity_rmse']:.3f} ({row['worst_velocity_rmse']:.3f})",
                f"{row['drift'] * 100:.1f} ({row['worst_drift'] * 100:.1f})",
                f"{row['tilt_rmse']:.4f}",
                ", ".join(f"{row[f'{n}_nees']:.2f}" for n in ("velocity", "position", "attitude")),
                f"{row['microseconds']:.0f}",
            )
        )
