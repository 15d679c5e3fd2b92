"""Runs the emulated robot in real time until a signal or a deadline."""

import gc
import os
import sys
import time
from typing import Any

import rclpy

from sim2real.errors import Refusal
from sim2real.hardware import priority
from sim2real.hardware.emulation import Stage
from sim2real.hardware.ros2_control.ros.emulated_manager import EmulatedManager
from sim2real.hardware.ros2_control.ros.emulated_robot import EmulatedRobot
from sim2real.hardware.ros2_control.wiring import Wiring
from sim2real.nodes import network
from sim2real.nodes.runtime import make_executor, start_ros
from sim2real.nodes.settings import load_settings, settings_of
from sim2real.policy.runner import Policy
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array
from sim2real.sim.engine import find_engine
from sim2real.sim.simulated_robot import ON_ITS_BACK, SimulatedRobot
from sim2real.sim.terrain import Terrain

DISCOVERY = 1.0  # s in which a real robot on the same topics would show


def emulate(stage: Stage) -> dict[str, Any]:
    """`--params` is the file that the driver gets, so that both agree on topics and gains."""
    args, profile, stack = stage.args, stage.profile, stage.stack
    settings = settings_of(load_settings(args.params), "hardware_driver")
    wiring = Wiring.read(settings.__getitem__, profile)
    servo = wiring.servo or _default_servo(profile)
    robot = SimulatedRobot(
        find_engine("mujoco"),
        profile,
        stage.parameters,
        fixed_base=args.hanging,
        orientation=ON_ITS_BACK if args.fallen else None,
        terrain=Terrain.parse(args.terrain),
    )
    stack.callback(robot.close)
    os.environ.pop(network.OPT_IN, None)  # A false robot must never show on a real one's network.
    signals = stage.stop_signals()
    start_ros()
    stack.callback(rclpy.shutdown)
    node = EmulatedRobot(robot, wiring, servo, args.quirk or (), network.absolute(args.namespace))
    stack.callback(node.destroy_node)
    manager = EmulatedManager(node)
    stack.callback(manager.destroy_node)
    executor, never = make_executor(), rclpy.Future()
    stack.callback(executor.shutdown)
    executor.add_node(node)
    executor.add_node(manager)
    executor.spin_until_future_complete(never, timeout_sec=DISCOVERY)
    priority.raise_priority(priority.EMULATOR)  # A robot does not wait for other programs.
    gc.freeze()
    node.start()
    print(
        f"An emulated {profile.name} takes {wiring.command_interface} commands on "
        f"{node.wiring.command_topic}. Ctrl-C ends it.",
        file=sys.stderr,
        flush=True,
    )
    began = time.monotonic()
    while not signals and node.seconds < args.seconds:
        executor.spin_until_future_complete(never, timeout_sec=0.1)
    peaks = node.peak_torque.round(2).tolist()
    return {
        "seconds": round(node.seconds, 3),
        "dropped_seconds": round(max(0.0, time.monotonic() - began - node.seconds), 3),
        "commands": node.commands,
        "corrupt_commands": node.corrupt_commands,
        "peak_torque": dict(zip(profile.joints, peaks, strict=True)),
    }


def _default_servo(profile: Profile) -> tuple[Array, Array]:
    """The shipped policy's gains, as a user would set them, or else those for standing."""
    try:
        contract = Policy.load(f"{profile.name}_walk").contract
        contract.require_fit(profile, profile.name)
    except Refusal:
        return profile.keys.standing.kp, profile.keys.standing.kd
    order = contract.positions_in(profile.joints).argsort()
    return contract.kp[order], contract.kd[order]
