"""How near field robots come to obstacles, when someone drives them there with `--depth`.

docs/obstacles.md defines the trials.
"""

import argparse
import statistics

from sim2real.commandline.arguments import add_robot_and_jobs, profile_for, require_legs, whole
from sim2real.commandline.output import add_json_flag, reporting

TRIALS = ("wall", "clutter")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--policy", default="go2_walk", help="an ONNX file or a shipped policy (%(default)s)")
    add(
        "--engine", metavar="E", default="pybullet", help="pybullet (the default), mujoco or gazebo"
    )
    add("--runs", metavar="N", type=whole(1, 1000), default=20, help="of each (default: 20)")
    add("--trial", choices=TRIALS, action="append", help="repeatable (default: both)")
    add("--no-depth", action="store_true", help="drive without the camera, to compare")
    add("--tuning", action="store_true", help="use other robots than those that are reported")
    add_robot_and_jobs(parser)
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    with reporting(args.json) as report:
        from sim2real.bench.obstacles.driving import Drives
        from sim2real.evaluate.scenario import play_all
        from sim2real.evaluate.workers import Workers
        from sim2real.policy.runner import Policy
        from sim2real.sim.parameters import EVALUATION, TUNING

        policy, stream = Policy.load(args.policy), TUNING if args.tuning else EVALUATION
        require_legs(profile := profile_for(policy, args.robot), "obstacles")
        line, rows = "{:10}{:>12}{:>22}{:>16}  {}".format, {}
        print(line("Trial", "Untouched", "Gap: least, median", "Median way", "Failures"))
        with Workers(args.jobs) as workers:
            for trial in dict.fromkeys(args.trial or TRIALS):
                drives = Drives(
                    policy, profile, args.engine, "field", trial, not args.no_depth, stream=stream
                )
                (tally,) = play_all([(drives, range(args.runs))], workers)
                gaps, ways = (
                    [getattr(run, key) for run in tally.episodes] for key in ("gap", "way")
                )
                rows[trial] = {"untouched": tally.score, "gaps": gaps, "ways": ways}
                gap = f"{min(gaps):.2f}, {statistics.median(gaps):.2f} m"
                untouched = f"{round(tally.score * args.runs)}/{args.runs}"
                way = f"{statistics.median(ways):.1f} m"
                print(line(trial, untouched, gap, way, tally.why() or "-"))
        report({"engine": args.engine, "runs": args.runs, "trials": rows})
    return 0
