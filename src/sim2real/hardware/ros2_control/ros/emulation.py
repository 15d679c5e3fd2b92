"""Runs the emulated robot in real time until a signal or a deadline."""

import os
from typing import Any

import rclpy

from sim2real.errors import Refusal
from sim2real.hardware.emulation import TABLE_FLAGS, Stage
from sim2real.hardware.fixtures import fixture_of
from sim2real.hardware.ros2_control.ros.emulated_gripper import EmulatedGripper
from sim2real.hardware.ros2_control.ros.emulated_manager import EmulatedManager
from sim2real.hardware.ros2_control.ros.emulated_robot import EmulatedRobot
from sim2real.hardware.ros2_control.wiring import Wiring
from sim2real.nodes import network
from sim2real.nodes.runtime import start_ros
from sim2real.nodes.settings import load_settings, settings_of
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.sim.contact.compliant_arm import CompliantArm
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import ON_ITS_BACK, SimulatedRobot
from sim2real.sim.tabletop import require_table
from sim2real.sim.terrain import Terrain


def emulate(stage: Stage) -> dict[str, Any]:
    """`--params` is the file that the driver gets, so that both agree on topics and gains."""
    args, profile, stack = stage.args, stage.profile, stage.stack
    settings = settings_of(load_settings(args.params), "hardware_driver")
    wiring = Wiring.read(settings.__getitem__, profile)
    servo = wiring.servo or _default_servo(profile)
    robot = _yielding_arm(stage) if profile.compliance else _robot(stage)
    os.environ.pop(network.OPT_IN, None)  # A false robot must never show on a real one's network.
    start_ros()
    stack.callback(rclpy.shutdown)
    node = EmulatedRobot(robot, wiring, servo, args.quirk or (), network.absolute(args.namespace))
    stack.callback(node.destroy_node)
    manager = EmulatedManager(node)
    stack.callback(manager.destroy_node)
    if wiring.gripper_topic:
        gripper = EmulatedGripper(node)
        stack.callback(gripper.destroy_node)
        node.spinner.add_node(gripper)
    stack.callback(node.spinner.shutdown)
    node.spinner.add_node(manager)
    node.require_alone()
    topic = node.wiring.command_topic
    takes = f"takes {wiring.command_interface} commands on {topic}"
    return stage.serve(node, f"An emulated {profile.name} {takes}. Ctrl-C ends it.")


def _robot(stage: Stage) -> SimulatedRobot:
    args, profile, stack = stage.args, stage.profile, stage.stack
    layout = None
    # An arm that stands off its table is emulated without one, unless a flag asks for it.
    on_table = profile.keys.hand is not None and not profile.keys.hand.table
    if on_table or any(getattr(args, flag) is not None for flag in TABLE_FLAGS):
        require_table(profile)
        layout = stage.lay_table()
    robot = SimulatedRobot(
        find_engine(args.engine or "mujoco"),
        profile,
        stage.parameters,
        fixed_base=args.hanging,
        orientation=ON_ITS_BACK if args.fallen else None,
        terrain=Terrain.parse(args.terrain),
        layout=layout,
        world=stage.world,
    )
    stack.callback(robot.close)
    if layout:
        stage.show_table(robot, lambda: True)
    return robot


def _yielding_arm(stage: Stage) -> SimulatedRobot:
    """It is the driver that makes it yield."""
    given = find_engine(stage.args.engine or "pybullet"), stage.profile, stage.parameters
    robot = CompliantArm(*given, fixture_of(stage.args, stage.profile), admits=False)
    stage.stack.callback(robot.close)
    return robot


def _default_servo(profile: Profile) -> tuple[Array, Array]:
    """The shipped policy's gains, as a user would set them, or else those for standing."""
    if profile.has_servos:
        return profile.servo.kp, profile.servo.kd
    try:
        contract = Policy.load(f"{profile.name}_walk").contract
        contract.require_fit(profile, profile.name)
    except Refusal:
        return profile.keys.standing.kp, profile.keys.standing.kd
    order = contract.positions_in(profile.joints).argsort()
    return contract.kp[order], contract.kd[order]
