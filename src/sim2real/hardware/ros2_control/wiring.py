"""Which topics the robot speaks, and what its controller does with a command."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sim2real.errors import Refusal, suggest
from sim2real.robot.profile import Profile
from sim2real.robot.state import Array

POSITION, EFFORT = "position", "effort"
LONGEST_TIMEOUT = 0.5  # s


@dataclass(frozen=True)
class Wiring:
    """The parameters of the same names, which docs/ros2_control.md describes."""

    joint_state_topics: tuple[str, ...]
    imu_topic: str
    command_topic: str
    command_interface: str
    controller_joints: tuple[str, ...]  # empty if the controller is to be asked
    controller_timeout: float
    effort_kd_limit: Array  # (joints,)
    servo: tuple[Array, Array] | None  # kp and kd, each (joints,); None to ask the controller
    gripper_topic: str = ""  # if an arm's gripper has a controller of its own
    wrench_topic: str = ""  # of an arm that gives way
    wrench_frame: str = ""

    @property
    def command_topics(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.command_topic, self.gripper_topic)))

    @staticmethod
    def read(setting: Callable[[str], Any], profile: Profile) -> "Wiring":
        """`setting` gives a parameter's value, which already has its default's type."""
        interface, timeout = setting("command_interface"), setting("controller_timeout")
        if interface not in (POSITION, EFFORT):
            hint = suggest(interface, (POSITION, EFFORT))
            raise Refusal(f"There is no command_interface '{interface}'. {hint}")
        if profile.safe_state == "hold" and (interface != POSITION or not profile.has_servos):
            raise Refusal(
                "Behind ros2_control, an arm is held up by its own position controller. Set "
                "command_interface to position, and give the profile actuators.servo."
            )
        if profile.compliance and profile.compliance.control != "admittance":
            raise Refusal(
                "Behind ros2_control, an arm gives way by admittance. Copy the profile, and set "
                "compliance.control as docs/contact.md shows."
            )
        if (gripper := setting("gripper_topic")) and not profile.grips.any():
            raise Refusal(f"'{profile.name}' has no gripper. Leave gripper_topic empty.")
        if interface == POSITION and profile.wheels.any():
            raise Refusal(
                f"'{profile.joints[profile.wheels.argmax()]}' is a wheel, and must not be sent a "
                "position. Use one forward effort controller, and set command_interface to effort."
            )
        if interface == EFFORT and not 0 < timeout <= LONGEST_TIMEOUT:
            raise Refusal(
                "A forward effort controller holds its last torque for ever if the driver dies. "
                "Make the robot drop the torque when commands stop, and declare after how many "
                f"seconds it does (at most {LONGEST_TIMEOUT:g}) in controller_timeout."
            )
        if interface == EFFORT and profile.slides.any() and len(setting("effort_kd_limit")) == 1:
            raise Refusal(
                f"'{profile.joints[profile.slides.argmax()]}' slides, so one effort_kd_limit for "
                "all would leave it undamped. Give one for each joint, in N·s/m for a slide."
            )
        if not setting("joint_state_topics"):
            raise Refusal("joint_state_topics is empty. Name the topic of the robot's joints.")
        if (joints := tuple(setting("controller_joints"))) and not gripper:
            require_each_joint(joints, profile, "controller_joints")
        return Wiring(
            tuple(dict.fromkeys(setting("joint_state_topics"))),
            setting("imu_topic"),
            setting("command_topic"),
            interface,
            joints,
            timeout,
            _gains(setting("effort_kd_limit"), "effort_kd_limit", profile),
            servo_gains(setting("servo_kp"), setting("servo_kd"), profile),
            gripper,
            setting("wrench_topic") if profile.compliance else "",
            setting("wrench_frame") if profile.compliance else "",
        )


def servo_gains(
    stiffness: Sequence[float], damping: Sequence[float], profile: Profile
) -> tuple[Array, Array] | None:
    """From `servo_kp` and `servo_kd`. Zeros say that they are unknown."""
    kp, kd = _gains(stiffness, "servo_kp", profile), _gains(damping, "servo_kd", profile)
    if not kp.all() and (kp.any() or kd.any()):
        raise Refusal("servo_kp is zero for some joints. Give all the servos' gains, or none.")
    return (kp, kd) if kp.all() else None


def require_each_joint(names: Sequence[str], profile: Profile, source: str) -> None:
    """A command has a value for each of the controller's joints, so none may be a stranger."""
    followers = [joint.name for joint in profile.description.followers]
    for name in names:
        if name not in (*profile.joints, *followers):
            hint = suggest(name, profile.joints)
            raise Refusal(f"{source} has '{name}', which the profile lacks. {hint}")
    for name in profile.joints:
        if names.count(name) != 1:
            raise Refusal(
                f"{source} has '{name}' {names.count(name)} times. "
                "One controller must take each of the profile's joints once."
            )


def _gains(values: Sequence[float], name: str, profile: Profile) -> Array:
    gains, joints = np.array(values, dtype=np.float64), len(profile.joints)
    if len(gains) not in (1, joints) or not (np.isfinite(gains) & (gains >= 0)).all():
        raise Refusal(f"{name} is {values}. Give one number that is not negative, or {joints}.")
    return np.broadcast_to(gains, joints)
