"""The share of field robots that cross steps, a slope and rough ground.

docs/terrain.md defines a crossing.
"""

import argparse
import statistics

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
        from sim2real.bench.terrain.crossing import TERRAINS, Crossings
        from sim2real.evaluate.scenario import play_all, usual_engine
        from sim2real.evaluate.workers import Workers
        from sim2real.policy.runner import Policy
        from sim2real.sim.parameters import EVALUATION, TUNING
        from sim2real.sim.terrain import Terrain

        names = dict.fromkeys(str(Terrain.parse(text)) for text in args.terrain or TERRAINS)
        policy, engine = Policy.load(args.policy), args.engine or usual_engine()
        profile, stream = profile_for(policy, args.robot), TUNING if args.tuning else EVALUATION
        require_legs(profile, "terrain")
        scenarios = [Crossings(policy, profile, engine, terrain=n, stream=stream) for n in names]
        line, rows = "{:14}{:>16}{:>8}  {}".format, {}
        print(line("Terrain", "Crossed", "Time", "Failures"))
        with Workers(args.jobs) as workers:
            for scenario in scenarios:
                (tally,) = play_all([(scenario, range(args.runs))], workers)
                times = [run.seconds for run in tally.episodes if not run.failure]
                seconds = statistics.median(times) if times else None
                runs = [
                    {"ending": run.failure or "crossed"}
                    | {key: getattr(run, key) for key in ("seconds", "reached", "fault")}
                    for run in tally.episodes
                ]
                rows[scenario.terrain] = {"crossed": tally.score, "seconds": seconds, "runs": runs}
                crossed = f"{len(times)}/{args.runs} ({tally.score:.0%})"
                time = f"{seconds:.1f} s" if seconds else "-"
                print(line(scenario.terrain, crossed, time, tally.why() or "-"))
        report({"engine": engine, "runs": args.runs, "terrains": rows})
    return 0
