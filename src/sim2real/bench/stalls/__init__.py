"""What a biped's motors should do when commands stop, and how it lands if they never come back.

Field robots walk in MuJoCo under the bare policy, so that answers can be tried which the safety
monitor never gives.
"""

import argparse
from typing import Any

from sim2real.commandline.arguments import add_robot_and_jobs, profile_for, whole
from sim2real.commandline.output import add_json_flag, reporting
from sim2real.errors import Refusal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--policy", default="g1_walk", help="one that walks on two legs (default: g1_walk)")
    add("--runs", type=whole(1, 1000), default=10, help="robots for each goal (default: 10)")
    add_robot_and_jobs(parser)
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    import functools

    import numpy as np

    from sim2real.bench.stalls.trials import ENDINGS, GAPS, GOALS, WAITS, Trial
    from sim2real.evaluate.workers import Workers
    from sim2real.policy.runner import Policy

    with reporting(args.json) as report, Workers(args.jobs) as workers:
        policy = Policy.load(args.policy)
        profile = profile_for(policy, args.robot)
        policy.contract.require_kind("velocity", policy.source)
        if profile.lifecycle != "gantry":
            raise Refusal(f"'{profile.name}' can brace and lie down. Use: sim2real bench safety")
        trials = [Trial(policy, profile, goal, n) for goal in GOALS for n in range(args.runs)]
        falls: dict[str, Any] = {wait: {} for wait in WAITS}
        print(f"Falls in {args.runs}, at (vx, vy) of {', '.join(str(g[:2]) for g in GOALS)}:")
        for gap in GAPS:
            for wait, row in falls.items():
                fell = workers.map(functools.partial(Trial.falls, gap=gap, wait=wait), trials)
                row[str(gap)] = np.reshape(list(fell), (len(GOALS), -1)).sum(axis=1).tolist()
                print(f"{1000 * gap:4.0f} ms, {wait:<6}{row[str(gap)]}", flush=True)
        landings = {}
        print("The head's fastest drop, and how far out it lands, as mean (worst):")
        for ending in ENDINGS:
            ends = np.array(
                list(workers.map(functools.partial(Trial.lands, ending=ending), trials))
            )
            (speed, reach), (fastest, farthest) = ends.mean(axis=0), ends.max(axis=0)
            landings[ending] = {"m_s": [speed, fastest], "m": [reach, farthest]}
            print(f"{ending:<14}{speed:.1f} ({fastest:.1f}) m/s, {reach:.1f} ({farthest:.1f}) m")
        report({"runs": args.runs, "falls": falls, "landings": landings})
    return 0
