"""Switch between policies at random moments while the robot walks, and count falls and faults.

It goes through the ROS nodes in real time, by the topic policy/select. It exits with 1 unless
every switch was made, with no fall and no fault.
"""

import argparse

from sim2real.commandline.arguments import profile_for, require_legs, whole
from sim2real.commandline.output import add_json_flag, progress_bar, reporting
from sim2real.errors import Refusal, require

SHIPPED = ("go2_walk", "go2_gaits", "go2_rough")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("policies", metavar="POLICY", nargs="*", help=f"default: {' '.join(SHIPPED)}")
    add("--switches", type=whole(1, 100_000), default=100, help="how many (default: 100)")
    add("--speed", type=float, default=0.5, help="m/s forwards (default: 0.5)")
    add("--task", default="", help="for the policies that have it, such as pace")
    add("--engine", default="pybullet", help="pybullet (default), mujoco or gazebo")
    add("--robot", metavar="R", help="a profile, by name or path (default: the contract's robot)")
    add("--field-robot", metavar="N", type=whole(0), help="a randomized robot, without the pushes")
    add("--without-ros", action="store_true", help="in one process, as fast as it goes")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    with reporting(args.json) as report:
        from sim2real.bench.switch.trial import Trial, play
        from sim2real.policy.runner import Policy

        policies = [Policy.load(name) for name in args.policies or SHIPPED]
        if len(policies) < 2:
            raise Refusal("A switch needs two policies. Name several.")
        if not abs(args.speed) < float("inf"):
            raise Refusal(f"--speed is {args.speed:g}. Give a number, such as 0.5.")
        profile = profile_for(policies[0], args.robot)
        require_legs(profile, "switch")
        with progress_bar("Switching") as advance:
            trial = Trial(profile, policies, args.switches, args.speed, advance)
            if args.without_ros:
                play(trial, args.engine, args.task, args.field_robot)
            else:
                require("rclpy", "ros", "Without a sourced ROS 2, this benchmark")
                from sim2real.bench.switch.through_nodes import play_through_nodes

                robot = args.robot or profile.name
                play_through_nodes(trial, robot, args.engine, args.task, args.field_robot)
        report(result := trial.result())
        print(
            f"{result['switches']} of {args.switches} switches between {', '.join(trial.names)} "
            f"in {result['seconds']:.0f} s, with {'a' if trial.fell else 'no'} fall and "
            f"{f'the fault {trial.fault}' if trial.fault else 'no fault'}."
        )
        if result["switches"]:
            print(
                f"It walked at {result['speed']:.2f} m/s, and leant by at most "
                f"{result['tilt_degrees']:.0f}°. The longest wait for a switch was "
                f"{result['longest_wait']:.2f} s."
            )
    return int(not result["ok"])
