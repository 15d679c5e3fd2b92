"""Show a running graph, a recording or a training's folder in a browser.

It listens on 127.0.0.1 alone, so forward its port with `ssh -L` to see it from another computer.
On hardware it only watches and stops, unless --steer is given. See docs/view.md.
"""

import argparse
import os
import sys
from pathlib import Path

from sim2real.bags.options import add_log_arguments
from sim2real.commandline.arguments import whole
from sim2real.errors import Refusal, require
from sim2real.nodes.signals import catching_signals


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "bag",
        metavar="PATH",
        nargs="?",
        help="a bag, a log or a training's --out (default: the graph)",
    )
    add("--robot", help="a profile (default: the graph's, the bag's or the policy's)")
    add("--port", type=whole(0, 65535), help="the first port to try (default: 8642)")
    add("--namespace", default="", help="the graph's ROS namespace")
    add("--network", action="store_true", help="reach a graph on another computer")
    add("--steer", action="store_true", help="on hardware: allow arming and driving too")
    add("--parent", type=int, help=argparse.SUPPRESS)  # a training, with which it ends
    add_log_arguments(parser)


def run(args: argparse.Namespace) -> int:
    require("viser", "view", "The view")
    from sim2real.nodes.settings import load_settings

    port = load_settings()["view"]["port"] if args.port is None else args.port
    if args.bag is None:
        return _watch_graph(args, port)
    from sim2real.learn.folder import CHECKPOINT
    from sim2real.view.server import serving

    path = Path(args.bag).expanduser()
    with catching_signals() as caught:

        def stop() -> bool:
            return bool(caught) or args.parent not in (None, os.getppid())

        if args.parent or (path / CHECKPOINT).exists():
            require("tensorboard", "train", "The view of a training")
            from sim2real.commandline.arguments import profile_for
            from sim2real.learn.folder import POLICY
            from sim2real.policy.runner import Policy
            from sim2real.robot.profile import Profile
            from sim2real.view.training import TrainingView

            own = (
                Profile.load(args.robot)
                if args.robot
                else profile_for(Policy.load(path / POLICY), None)
            )
            with serving(port, "sim2real") as server:
                TrainingView(server, path, own).run(stop)
        else:
            from sim2real.cli.log_arguments import open_recording, print_notes
            from sim2real.view.playback import Recording, play

            recording = Recording(source := open_recording(args))
            print_notes(source)
            with serving(port, "sim2real") as server:
                play(server, recording, path.name, stop)
    return 0


def _watch_graph(args: argparse.Namespace, port: int) -> int:
    require("rclpy", "ros", "Without a sourced ROS 2, the view of a graph")
    from sim2real.nodes import network
    from sim2real.nodes.graph import Graph, NodePlan
    from sim2real.resources import locate

    parameters = {"port": port, "steer": args.steer}
    if args.robot:
        robot = locate(args.robot, "config/robots", ".yaml", "robot")
        parameters |= {"robot": str(robot), "own_robot": True}
    node = NodePlan("view", parameters)
    command = Graph((node,), network.absolute(args.namespace), {}, "").command(node)
    own = {network.OPT_IN: str(int(args.network)), "PYTHONSAFEPATH": "1"}
    try:
        os.execve(sys.executable, command, os.environ | own)
    except OSError as error:
        raise Refusal(f"The view's node does not start: {error.strerror}.") from error
