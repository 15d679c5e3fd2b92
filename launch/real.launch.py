"""A physical robot. List the arguments with `ros2 launch sim2real real.launch.py -s`."""

from launch import LaunchDescription

from sim2real.nodes.launch_description import describe
from sim2real.nodes.options import HARDWARE


def generate_launch_description() -> LaunchDescription:
    return describe(HARDWARE, default=None)
