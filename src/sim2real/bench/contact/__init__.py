"""A spiral search in a policy's place, and hostile ones that ram its part.

docs/contact.md defines the trials.
"""

import argparse

from sim2real.commandline.arguments import add_robot_and_jobs, profile_for, whole
from sim2real.commandline.output import add_json_flag, reporting
from sim2real.errors import Refusal

TRIALS = ("spiral", "hostile")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--policy", default="panda_insert", help="whose part and pace are used (%(default)s)")
    add("--runs", metavar="N", type=whole(1, 1000), default=100, help="of each (default: 100)")
    add("--trial", choices=TRIALS, action="append", help="repeatable (default: both)")
    add("--tuning", action="store_true", help="use other robots than those that are reported")
    add_robot_and_jobs(parser)
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    with reporting(args.json) as report:
        from sim2real.bench.contact.scripts import Rams, SpiralSearches
        from sim2real.evaluate.scenario import play_all
        from sim2real.evaluate.workers import Workers
        from sim2real.policy.runner import Policy
        from sim2real.sim.parameters import EVALUATION, TUNING

        policy, stream = Policy.load(args.policy), TUNING if args.tuning else EVALUATION
        if not policy.contract.part:
            raise Refusal(f"{policy.source} assembles nothing. Give one such as panda_insert.")
        profile, rows = profile_for(policy, args.robot), {}
        with Workers(args.jobs) as workers:
            for trial in dict.fromkeys(args.trial or TRIALS):
                kind = SpiralSearches if trial == "spiral" else Rams
                asked = kind(policy, profile, "pybullet", stream=stream), range(args.runs)
                (tally,) = play_all([asked], workers)
                rows[trial] = tally.to_json()
                print(f"{trial}: " + "; ".join(f"{k} {v}" for k, v in tally.columns().items()))
        report({"runs": args.runs, "trials": rows})
    return 0
