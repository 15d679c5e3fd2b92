"""The share of blind field robots that cross steps, a slope and rough ground.

docs/terrain.md defines a crossing.
"""

import argparse
import statistics
from collections import Counter

from sim2real.commandline.arguments import add_robot_and_jobs, profile_for, require_legs, whole
from sim2real.commandline.output import add_json_flag, reporting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--policy", default="go2_rough", help="an ONNX file or a shipped policy (%(default)s)")
    add("--engine", metavar="E", help="mujoco (the default), pybullet or gazebo")
    add("--runs", metavar="N", type=whole(1, 1000), default=20, help="on each (default: 20)")
    add(
        "--terrain",
        metavar="T",
        action="append",
        help="repeatable (default: steps:0.08, slope:15 and rough:0.05)",
    )
    add("--tuning", action="store_true", help="use other robots than those that are reported")
    add_robot_and_jobs(parser)
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    with reporting(args.json) as report:
        from sim2real.bench.terrain.crossing import TERRAINS, Attempt, cross
        from sim2real.evaluate.scenario import usual_engine
        from sim2real.evaluate.workers import Workers
        from sim2real.policy.runner import Policy
        from sim2real.sim.engine import find_engine
        from sim2real.sim.parameters import EVALUATION, TUNING
        from sim2real.sim.terrain import Terrain

        names = dict.fromkeys(str(Terrain.parse(text)) for text in args.terrain or TERRAINS)
        policy, engine = Policy.load(args.policy), args.engine or usual_engine()
        profile, stream = profile_for(policy, args.robot), TUNING if args.tuning else EVALUATION
        require_legs(profile, "terrain")
        policy.contract.require_fit(profile, policy.source)
        find_engine(engine)
        line, rows = "{:14}{:>16}{:>8}  {}".format, {}
        print(line("Terrain", "Crossed", "Time", "Failures"))
        with Workers(args.jobs) as workers:
            for name in names:
                attempts = [
                    Attempt(policy, profile, engine, Terrain.parse(name, number), number, stream)
                    for number in range(args.runs)
                ]
                runs = list(workers.map(cross, attempts))
                times = [run.seconds for run in runs if run.ending == "crossed"]
                share, seconds = len(times) / len(runs), statistics.median(times) if times else None
                failures = Counter(run.ending for run in runs if run.ending != "crossed")
                rows[name] = {"crossed": share, "seconds": seconds, "runs": list(map(vars, runs))}
                crossed = f"{len(times)}/{len(runs)} ({share:.0%})"
                why = ", ".join(f"{count} {ending}" for ending, count in failures.most_common())
                print(line(name, crossed, f"{seconds:.1f} s" if seconds else "-", why or "-"))
        report({"engine": engine, "runs": args.runs, "terrains": rows})
    return 0
