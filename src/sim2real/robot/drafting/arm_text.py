"""The parts of a drafted profile that only an arm has."""

import numpy as np

from sim2real.robot.description import Description
from sim2real.robot.drafting import yaml_text
from sim2real.robot.drafting.arm_stance import Station
from sim2real.robot.drafting.yaml_text import number, quoted
from sim2real.robot.state import Array
from sim2real.robot.urdf_elements import rpy

HAND_SPEED = 0.55  # m/s. Targets then keep to 0.25 m/s, the reduced speed of ISO 10218.

MOUNTS = """
# GUESS: {hand_remark}
# The safety monitor keeps it in this box over a table at the base's height. Fit both to the cell.
hand:
  link: {link}
  position: {hand_position}
  rpy: {hand_rpy}{gripper}
  workspace: {workspace}
  table: 0
  speed: {speed}
  area:  # where a task lays its objects, unless it says otherwise
    centre: {centre}
    radius: {radius}
    bearing_degrees: {bearings}
    height: {height}

# GUESS: a camera beside the hand. Mount one so, or enter where yours is before you train.
camera:
  link: {link}
  position: {camera_position}
  rpy: {camera_rpy}
  fov_degrees: 100
  width: 96
  height: 96
  rate: 20
"""

SERVO = """
  servo:  # GUESS: how stiffly the arm's own controller follows a position
    kp:{kp}
    kd:{kd}
    gravity_compensation: {compensated}"""

FIELD = """\
  encoder_offset:{encoder_offset}
  link_mass: [0.9, 1.15]
  ground_friction: [0.5, 1.1]  # of the table
  noise: {{joint_position: 0.0005, joint_velocity: 0.05}}
"""


def mounts(description: Description, station: Station) -> str:
    arm, area, gripper = station.arm, station.area, ""
    if len(arm.fingers) == 1:
        gripper = f"\n  gripper: {quoted(arm.fingers[0])}"
    if arm.jaws and arm.jaws.positions[0] > arm.jaws.positions[-1]:
        gripper += "\n  opening: -1  # It closes as its position grows."
    place = "between the fingertips" if arm.fingers else "where a tool's tip might be"
    return MOUNTS.format(
        hand_remark=f"the hand's point is {place}.",
        link=quoted(description.bodies[arm.wrist].name),
        **_pose("hand", arm.hand),
        **_pose("camera", arm.camera(description)),
        gripper=gripper,
        workspace=number(station.workspace.tolist()),
        speed=HAND_SPEED,
        centre=number(list(area.centre)),
        radius=number(list(area.radius)),
        bearings=number(list(area.bearing_degrees)),
        height=number(list(area.height)),
    )


def groups(station: Station) -> str:
    """`hand.gripper` names one finger's joint. More need a group."""
    if len(fingers := station.arm.fingers) < 2:
        return ""
    listed = yaml_text.names(fingers).replace("\n", "\n  ")
    return (
        'groups:\n  arm: {joints: ["*"], safe_state: hold}\n'
        f"  gripper:\n    joints:{listed}\n    safe_state: grip\n"
    )


def _pose(name: str, pose: Array) -> dict[str, str]:
    values = {"position": pose[:3, 3], "rpy": rpy(pose)}
    return {f"{name}_{key}": number(np.round(v, 4).tolist()) for key, v in values.items()}
