"""The share of field robots that each navigator brings through clutter untouched.

docs/navigation.md defines a run.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from sim2real.commandline.arguments import add_robot_and_jobs, profile_for, require_legs, whole
from sim2real.commandline.output import add_json_flag, reporting

PLANNER = "planner"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "navigators",
        metavar="NAVIGATOR",
        nargs="*",
        default=[PLANNER, "go2_navigate"],
        help=f"policies that navigate, or {PLANNER} (default: that and go2_navigate)",
    )
    add("--policy", default="go2_walk", help="the policy that walks (default: %(default)s)")
    add(
        "--engine", metavar="E", default="pybullet", help="pybullet (the default), mujoco or gazebo"
    )
    add("--barn", metavar="CSV", type=Path, help="BARN's worlds, as rows of world,x,y")
    add("--runs", metavar="N", type=whole(1, 1000), default=50, help="worlds (default: 50)")
    add("--unaided", action="store_true", help="the planner does not help a policy that stalls")
    add("--tuning", action="store_true", help="use other robots and worlds than those reported")
    add_robot_and_jobs(parser)
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    with reporting(args.json) as report:
        from sim2real.bench.navigation.barn import BarnTrips, read_barn
        from sim2real.evaluate.scenario import play_all
        from sim2real.evaluate.workers import Workers
        from sim2real.policy.runner import Policy
        from sim2real.sim.parameters import EVALUATION, TUNING

        walker, stream = Policy.load(args.policy), TUNING if args.tuning else EVALUATION
        require_legs(profile := profile_for(walker, args.robot), "navigation")
        posts = read_barn(args.barn.expanduser()) if args.barn else ()
        planned = BarnTrips(walker, profile, args.engine, stream=stream, posts=posts)
        scenarios = {
            name: planned
            if name == PLANNER
            else replace(planned, policy=Policy.load(name), walker=walker, aided=not args.unaided)
            for name in args.navigators
        }
        runs, results = range(min(args.runs, len(posts) or args.runs)), {}
        with Workers(args.jobs) as workers:
            for name, trips in scenarios.items():
                (tally,) = play_all([(trips, runs)], workers)
                endings = [run.failure or "arrived" for run in tally.episodes]
                results[name], row = tally.to_json() | {"endings": endings}, tally.columns()
                line = "{}: {Runs} arrive untouched. Mean time: {Time}. Failed: {Failed}"
                print(line.format(name, **row), flush=True)
        report({"navigators": results})
    return 0
