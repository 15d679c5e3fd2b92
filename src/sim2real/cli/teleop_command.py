"""Drive a running robot from the keyboard. It moves only while a key is held."""

import argparse
import os
import sys

from sim2real.errors import Refusal, require


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--namespace", default="", help="the graph's ROS namespace")
    parser.add_argument("--speed", type=float, default=0.5, help="m/s (default: %(default)s)")
    parser.add_argument("--turn", type=float, default=0.8, help="rad/s (default: %(default)s)")
    parser.add_argument(
        "--stamped", action="store_true", help="send TwistStamped; the graph hears either"
    )
    parser.add_argument("--network", action="store_true", help="reach a graph on another computer")


def run(args: argparse.Namespace) -> int:
    require("rclpy", "ros", "Without a sourced ROS 2, teleop")
    if not sys.stdin.isatty():
        raise Refusal("teleop reads the keyboard. Run it in a terminal.")
    if not (0 < args.speed < 100 and 0 < args.turn < 100):
        raise Refusal("--speed and --turn must be positive numbers, such as 0.5.")
    from sim2real.nodes import network
    from sim2real.nodes.teleop import drive

    os.environ[network.OPT_IN] = str(int(args.network))
    drive(network.absolute(args.namespace), (args.speed, args.speed, args.turn), args.stamped)
    return 0
