"""The footfalls of each task of a policy, switched while the robot is asked for 0.5 m/s.

In a trot, diagonal feet agree in contact. In a pace, those on the same side do. The exit status is
1 after a fall or a fault.
"""

import argparse

from sim2real.commandline.arguments import profile_for, require_legs, whole
from sim2real.commandline.output import add_json_flag, reporting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--policy", default="go2_gaits", help="an ONNX file or a shipped policy (%(default)s)")
    add("--engine", metavar="E", help="mujoco (the default), pybullet or gazebo")
    add("--field-robot", metavar="N", type=whole(0, 10**6), help="and not the nominal robot")
    add("--robot", metavar="R", help="a profile, by name or path (default: the contract's robot)")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    with reporting(args.json) as report:
        from sim2real.bench.gaits.footfalls import record_gaits
        from sim2real.evaluate.scenario import usual_engine
        from sim2real.policy.runner import Policy
        from sim2real.sim.twin import Twin

        policy, engine = Policy.load(args.policy), args.engine or usual_engine()
        profile = profile_for(policy, args.robot)
        require_legs(profile, "gaits")
        own = Twin.load_or_nominal(None, profile).robot(args.field_robot)
        gaits = record_gaits(policy, profile, engine, own)
        for task, gait in gaits.items():
            speed = round(gait.speed, 2) + 0  # never −0.00
            print(
                f"{task}: diagonal feet agree {gait.diagonal:.0%} of the time, same-side feet "
                f"{gait.same_side:.0%}; duty factor {gait.duty:.2f}; {speed:.2f} m/s"
                + ("; after a fall or a fault" if gait.stopped else ""),
                *gait.diagram(),
                "",
                sep="\n",
            )
        keys = ("diagonal", "same_side", "duty", "speed", "stopped")
        rows = {task: {key: getattr(gait, key) for key in keys} for task, gait in gaits.items()}
        report({"engine": engine, "tasks": rows})
    return int(any(gait.stopped for gait in gaits.values()))
