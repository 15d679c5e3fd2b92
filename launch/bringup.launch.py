"""Any backend. List the arguments with `ros2 launch sim2real bringup.launch.py -s`."""

from launch import LaunchDescription

from sim2real.nodes.launch_description import describe
from sim2real.nodes.options import HARDWARE, SIMULATORS


def generate_launch_description() -> LaunchDescription:
    return describe(SIMULATORS + HARDWARE, default="pybullet")
