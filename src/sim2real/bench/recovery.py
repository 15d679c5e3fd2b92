"""How often a recovery policy gets a robot up from random falls, under the safety monitor.

A robot is dropped with a random orientation and joint angles, and left to settle. One that has not
fallen is dropped again. A try succeeds if it ends without a fault, and the robot then stands.
"""

import argparse
import statistics

from sim2real.commandline.arguments import add_robot_and_jobs, profile_for, require_legs, whole
from sim2real.commandline.output import add_json_flag, progress_bar, reporting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("policy", metavar="POLICY", nargs="?", default="go2_recover", help="default: go2_recover")
    add("--engine", default="mujoco", help="mujoco (default), pybullet or gazebo")
    add("--robots", choices=("nominal", "field"), default="field", help="default: field")
    add("--runs", type=whole(1, 100_000), default=50, help="how many falls (default: 50)")
    add("--power", type=float, default=1.0, help="the share of the torque limits (default: 1)")
    add("--tuning", action="store_true", help="other falls and robots, to choose a policy by")
    add_robot_and_jobs(parser)
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    with reporting(args.json) as report:
        from sim2real.evaluate.scenario import play_all
        from sim2real.evaluate.workers import Workers
        from sim2real.policy.runner import Policy
        from sim2real.runtime.wiring import limits_for
        from sim2real.sim.parameters import EVALUATION, TUNING
        from sim2real.tasks.recovery.falls import Falls

        policy = Policy.load(args.policy)
        profile = profile_for(policy, args.robot)
        require_legs(profile, "recovery")
        stream = TUNING if args.tuning else EVALUATION
        falls = Falls(policy, profile, args.engine, args.robots, args.power, stream=stream)
        limits_for(profile, policy.contract, args.power)
        with Workers(args.jobs) as workers, progress_bar("Getting up") as advance:
            (tally,) = play_all([(falls, range(args.runs))], workers, advance)

        tries, up = tally.episodes, [one.seconds for one in tally.episodes if not one.failure]
        result = {
            "engine": args.engine,
            "robots": args.robots,
            "runs": args.runs,
            "success": tally.score,
            "from_the_back": sum(one.tilt > 135 for one in tries),
            "median_seconds": round(statistics.median(up), 2) if up else None,
            "clamped_share": round(tally.clamped_share, 4),
            "crossed": sum(one.crossed for one in tries),
            "failures": tally.failures,
        }
        report(result)
        print(
            f"{len(up)} of {args.runs} {args.robots} robots got up and stood in {args.engine} "
            f"({result['success']:.0%}). {result['from_the_back']} lay on their backs, "
            "the rest on a side."
        )
        if up:
            print(
                f"The monitor took them to be upright after {result['median_seconds']} s (median)."
            )
        print(f"It clamped {result['clamped_share']:.1%} of the states.")
        print(f"Links passed through each other in {result['crossed']} runs.")
        for name, count in tally.failures.items():
            print(f"Failed with {name}: {count}")
    return 0
