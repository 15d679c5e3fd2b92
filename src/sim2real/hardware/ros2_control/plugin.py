"""A robot behind ros2_control as the stack knows it."""

from collections.abc import Iterable
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from sim2real.errors import Refusal, require
from sim2real.hardware.driver import Driver, Settings, Setup, require_damping
from sim2real.hardware.emulation import LEGGED_FLAGS, TABLE_FLAGS, Stage
from sim2real.hardware.ros2_control.quirks import QUIRKS

if TYPE_CHECKING:
    from sim2real.hardware.findings import Finding
    from sim2real.robot.profile import Profile
    from sim2real.robot.units import Quantity


class Ros2ControlDriver(Driver):
    node = "sim2real.hardware.ros2_control.ros.node:Ros2ControlNode"
    parameters = MappingProxyType(
        {
            "joint_state_topics": ["robot/joint_states"],
            "imu_topic": "robot/imu_sensor_broadcaster/imu",
            "command_topic": "robot/forward_controller/commands",
            "gripper_topic": "",
            "wrench_topic": "robot/force_torque_sensor_broadcaster/wrench",
            "wrench_frame": "",
            "command_interface": "position",
            "controller_joints": [],
            "controller_timeout": 0.0,
            "effort_kd_limit": [1.0],  # More damping than a joint's inertia ÷ the delay shakes it.
            "servo_kp": [0.0],
            "servo_kd": [0.0],
        }
    )
    emulator_flags = MappingProxyType(
        {
            **LEGGED_FLAGS,
            **TABLE_FLAGS,
            "params": {"type": Path, "help": "the driver's parameters, as for `run`"},
            "quirk": {
                "nargs": "+",
                "action": "extend",
                "choices": QUIRKS,
                "metavar": "NAME",
                "help": "; ".join(f"{name}: {text}" for name, text in QUIRKS.items()),
            },
        }
    )

    def plan(self, setup: Setup) -> Settings:
        from sim2real.hardware.ros2_control.ros.names import resolve
        from sim2real.hardware.ros2_control.wiring import Wiring

        if setup.profile.safe_state != "hold":
            require_damping(setup.profile, "ros2_control")
        resolve(Wiring.read(setup.settings.__getitem__, setup.profile), setup.namespace)
        if _lacks_gains(setup) and (setup.recovers or setup.excites):
            raise Refusal(
                f"{'A recovery' if setup.recovers else 'An excitation'} relies on the torque "
                "limit, which position mode holds only if it knows the servos' gains. "
                "Set servo_kp and servo_kd in the params file."
            )
        return {}

    def quantities(self, settings: Settings, profile: "Profile") -> Iterable["Quantity"]:
        import numpy as np

        from sim2real.robot.units import Quantity, Span

        kp, kd = profile.build.kp, profile.build.kd
        for key, span in (("servo_kp", kp), ("servo_kd", kd), ("effort_kd_limit", kd)):
            known = [gain for gain in settings[key] if gain]
            yield Quantity(key, known, Span(np.min(span.low), np.max(span.high), span.unit))

    def claim(self, settings: Settings, namespace: str) -> str:
        require("rclpy", "ros", "Without a sourced ROS 2, running the nodes")
        from sim2real.hardware.ros2_control.ros.names import robot_name

        return robot_name(settings["command_topic"], namespace)

    def examine(self, setup: Setup, seconds: float) -> Iterable["Finding"]:
        from sim2real.hardware.findings import warning

        if _lacks_gains(setup):
            yield warning(
                "gains",
                "Position mode does not arm without the servos' gains. Unless the controller has "
                "them as parameters, set servo_kp and servo_kd in the params file.",
            )

    def sources(self, settings: Settings) -> tuple[list[str], str]:
        return settings["joint_state_topics"], settings["imu_topic"]

    def emulate(self, stage: Stage) -> dict[str, Any]:
        require("rclpy", "ros", "Without a sourced ROS 2, the ros2_control emulator")
        from sim2real.hardware.ros2_control.ros.emulation import emulate

        return emulate(stage)


def _lacks_gains(setup: Setup) -> bool:
    """An arm's targets go to its controller as they are."""
    settings, damps = setup.settings, setup.profile.safe_state == "damp"
    return damps and settings["command_interface"] == "position" and not any(settings["servo_kp"])


DRIVER = Ros2ControlDriver()
