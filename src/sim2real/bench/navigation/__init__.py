"""The share of field robots that the planner brings through clutter untouched.

docs/navigation.md defines a run.
"""

import argparse
import statistics
from pathlib import Path

from sim2real.commandline.arguments import add_robot_and_jobs, profile_for, require_legs, whole
from sim2real.commandline.output import add_json_flag, reporting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--policy", default="go2_walk", help="an ONNX file or a shipped policy (%(default)s)")
    add(
        "--engine", metavar="E", default="pybullet", help="pybullet (the default), mujoco or gazebo"
    )
    add("--barn", metavar="CSV", type=Path, help="BARN's worlds, as rows of world,x,y")
    add("--runs", metavar="N", type=whole(1, 1000), default=50, help="worlds (default: 50)")
    add("--tuning", action="store_true", help="use other robots and clutter than those reported")
    add_robot_and_jobs(parser)
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    with reporting(args.json) as report:
        from sim2real.bench.navigation.trips import Trips, read_barn
        from sim2real.evaluate.scenario import play_all
        from sim2real.evaluate.workers import Workers
        from sim2real.policy.runner import Policy
        from sim2real.sim.parameters import EVALUATION, TUNING

        policy, stream = Policy.load(args.policy), TUNING if args.tuning else EVALUATION
        require_legs(profile := profile_for(policy, args.robot), "navigation")
        posts = read_barn(args.barn.expanduser()) if args.barn else ()
        runs = min(args.runs, len(posts) or args.runs)
        trips = Trips(policy, profile, args.engine, stream=stream, posts=posts)
        with Workers(args.jobs) as workers:
            (tally,) = play_all([(trips, range(runs))], workers)
        times = [run.seconds for run in tally.episodes if not run.failure]
        seconds = statistics.mean(times) if times else None
        took = f", in {seconds:.1f} s on average" if seconds else ""
        print(f"{len(times)} of {runs} arrive untouched{took}. Failures: {tally.why() or 'none'}.")
        endings = [run.failure or "arrived" for run in tally.episodes]
        report({"score": tally.score, "seconds": seconds, "runs": runs, "endings": endings})
    return 0
