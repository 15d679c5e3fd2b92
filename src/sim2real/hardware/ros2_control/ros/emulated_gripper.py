"""A second forward position controller, for an emulated arm's gripper."""

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray

from sim2real.hardware.ros2_control.ros.emulated_robot import EmulatedRobot
from sim2real.hardware.ros2_control.ros.names import controller_of
from sim2real.hardware.ros2_control.wiring import POSITION


class EmulatedGripper(Node):
    def __init__(self, arm: EmulatedRobot):
        topic, profile = arm.wiring.gripper_topic, arm.robot.profile
        home, _, name = controller_of(topic).rpartition("/")
        super().__init__(name or "gripper", namespace=home or "/", use_global_arguments=False)
        rows = np.flatnonzero(profile.grips)
        self.declare_parameter("joints", [profile.joints[row] for row in rows])
        self.declare_parameter("interface_name", POSITION)
        self.create_subscription(Float64MultiArray, topic, lambda sent: arm.take(rows, sent), 1)
