"""A simulator. List the arguments with `ros2 launch sim2real sim.launch.py -s`."""

from launch import LaunchDescription

from sim2real.nodes.launch_description import describe
from sim2real.nodes.options import SIMULATORS


def generate_launch_description() -> LaunchDescription:
    return describe(SIMULATORS, default="pybullet")
