"""Robots unlike the shipped ones, and simple enough to work by hand.

The rover has four wheels: the front ones on struts that slide, the rear ones on trailing arms.
The lift is bolted down: a carriage that slides up, an arm that turns, and a finger that slides.
The mouse weighs 0.3 kg, and stands 7 cm high on four straight legs that are splayed.
"""

import json

import numpy as np

from sim2real.robot.profile import Profile
from sim2real.robot.state import JointCommand
from sim2real.schema import parse_yaml
from tiny_policies import contract, linear, policy

RADIUS = 0.05
STRUT, ARM, WHEEL = 1, 2, 5  # of the rover's joints, none of them the first of its kind
CARRIAGE, ELBOW, FINGER = range(3)


def link(name, mass, shape="", at="0 0 0", moment=None):
    moment = moment or mass / 1000
    origin = f'<origin xyz="{at}"/>'
    turned = '<origin rpy="1.5707963268 0 0"/>' if "cylinder" in shape else origin
    return f"""<link name="{name}"><inertial>{origin}<mass value="{mass}"/>
        <inertia ixx="{moment}" iyy="{moment}" izz="{moment}"/></inertial>
        <collision>{turned}<geometry>{shape}</geometry></collision></link>"""


def joint(name, kind, parent, at, axis, effort, speed, upper=None, lower=0):
    stops = "" if upper is None else f'lower="{lower}" upper="{upper}"'
    return f"""<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{name}"/>
        <origin xyz="{at}"/><axis xyz="{axis}"/>
        <limit {stops} effort="{effort}" velocity="{speed}"/></joint>"""


def _rover_urdf():
    parts = [link("base", 4, '<box size="0.4 0.2 0.06"/>', moment=0.05)]
    tyre = f'<cylinder radius="{RADIUS}" length="0.02"/>'
    for side, y in (("left", 0.14), ("right", -0.14)):
        strut, arm = f"{side}_strut", f"{side}_arm"
        parts += [
            joint(strut, "prismatic", "base", f"0.18 {y} 0", "0 0 -1", 80, 1, 0.14),
            joint(arm, "revolute", "base", f"-0.08 {y} 0", "0 -1 0", 10, 20, 1.2),
            joint(f"{strut}_wheel", "continuous", strut, "0 0 0", "0 1 0", 2, 40),
            joint(f"{arm}_wheel", "continuous", arm, "-0.15 0 0", "0 1 0", 2, 40),
            link(strut, 0.2),
            link(arm, 0.2, at="-0.075 0 0"),
            *(link(f"{leg}_wheel", 0.3, tyre) for leg in (strut, arm)),
        ]
    return f'<robot name="rover">{"".join(parts)}</robot>'


ROVER_URDF = _rover_urdf()
ROVER = """
name: rover
urdf: rover.urdf
joints: [left_strut, right_strut, left_arm, right_arm,
         left_strut_wheel, right_strut_wheel, left_arm_wheel, right_arm_wheel]
groups:
  legs: {joints: ["*"], safe_state: damp}
  wheels: {joints: ["*_wheel"], safe_state: brake}
poses:
  stand: {"*_strut": 0.1, "*_arm": 0.7297, "*_wheel": 0}
  rest: {"*_strut": 0.02, "*_arm": 0.1337, "*_wheel": 0}
standing:
  kp: {"*_strut": 2000, "*": 25}
  kd: {"*_strut": 40, "*_arm": 0.5, "*_wheel": 0.1}
feet: {links: [left_strut_wheel, right_strut_wheel, left_arm_wheel, right_arm_wheel], radius: 0.05}
actuators:
  armature: {"*_strut": 0, "*": 0.001}
  damping: {"*_strut": 1, "*": 0.001}
  dry_friction: {"*_strut": 0.1, "*": 0.005}
limits:
  kp: {"*_strut": 4000, "*": 50}
  kd: {"*_strut": 100, "*_arm": 2, "*_wheel": 0.3}
  target_rate: {"*_strut": 2, "*": 40}
  brake_kp: {"*_strut": 4000, "*": 50}
  brake_kd: {"*_strut": 60, "*_arm": 1, "*_wheel": 0.1}
  goal: [1, 0, 1]
safe_state: {kd: {"*_strut": 100, "*_arm": 1, "*_wheel": 0.1}}
fall_height: 0.04
field:
  noise: {joint_position: 0.002, joint_velocity: 0.3, gyro: 0.05, accelerometer: 0.2}
"""

_BOX = '<box size="0.02 0.02 0.02"/>'
LIFT_URDF = f"""<robot name="lift">
    {link("base", 2)}
    {joint("carriage", "prismatic", "base", "0 0 0.05", "0 0 1", 60, 0.5, 0.3)}
    {link("carriage", 1, _BOX)}
    {joint("elbow", "revolute", "carriage", "0 0 0", "0 1 0", 5, 4, 1, -1)}
    {link("elbow", 0.4, _BOX, "0.1 0 0")}
    {joint("finger", "prismatic", "elbow", "0.2 0 0", "0 1 0", 20, 0.1, 0.04)}
    {link("finger", 0.1, _BOX)}
</robot>"""
LIFT = """
name: lift
urdf: lift.urdf
base: fixed
joints: [carriage, elbow, finger]
state_rate: 100
poses: {stand: [0.2, 0, 0.02], rest: [0.05, 0, 0.002]}
hand:
  link: elbow
  position: [0.2, 0, 0]
  gripper: finger
  workspace: [[0.1, 0.3], [-0.1, 0.1], [0, 0.4]]
  speed: 0.8
actuators:
  servo: {kp: [4000, 30, 2000], kd: [100, 0.5, 20]}
  armature: [0.5, 0.005, 0.1]
  damping: [1, 0.01, 1]
  dry_friction: [0.1, 0.01, 0.1]
limits: {target_rate: [0.5, 4, 0.1]}
safe_state: {mode: hold}
"""

_CORNERS = {"fl": (1, 1), "fr": (1, -1), "rl": (-1, 1), "rr": (-1, -1)}
MOUSE_URDF = '<robot name="mouse">{}{}</robot>'.format(
    link("base", 0.28),
    "".join(
        joint(leg, "revolute", "base", f"{x / 20} {y / 25} 0", f"0 {-x} 0", 0.2, 10, 1.5)
        + link(leg, 0.005, at="0 0 -0.035", moment=1e-6)
        + f"""<link name="{leg}_foot"/><joint name="{leg}_foot" type="fixed">
            <origin xyz="0 0 -0.07"/><parent link="{leg}"/><child link="{leg}_foot"/></joint>"""
        for leg, (x, y) in _CORNERS.items()
    ),
)
MOUSE = """
name: mouse
urdf: mouse.urdf
joints: [fl, fr, rl, rr]
poses: {stand: 0.4, rest: 1.2}
standing: {kp: 0.05, kd: 0.002}
shapes: {fl_foot: &ball [{sphere: 0.005}], fr_foot: *ball, rl_foot: *ball, rr_foot: *ball}
feet: {links: [fl_foot, fr_foot, rl_foot, rr_foot], radius: 0.005}
actuators: {armature: 0.00001, damping: 0.0002, dry_friction: 0.0002}
limits: {kp: 1, kd: 0.01, target_rate: 50, brake_kp: 1, brake_kd: 0.005, goal: [0, 0, 0]}
safe_state: {kd: 0.005}
fall_height: 0.03
"""


def built(text, urdf, without=(), **changes):
    """Each change is merged into the section of its name."""
    keys = {key: value for key, value in parse_yaml(text, "my").items() if key not in without}
    for key, value in changes.items():
        keys[key] = keys.get(key, {}) | value if isinstance(value, dict) else value
    return Profile.parse(json.dumps(keys), urdf, "my.yaml", typed=True)


def rover(urdf=ROVER_URDF, **changes):
    return built(ROVER, urdf, **changes)


def lift(urdf=LIFT_URDF, **changes):
    return built(LIFT, urdf, **changes)


def mouse():
    return built(MOUSE, MOUSE_URDF)


def driver(profile):
    """A policy that stands, and turns each wheel at the goal's forward speed."""
    gains, wheels = profile.keys.standing, np.compress(profile.wheels, profile.joints).tolist()
    action = {"scale": 0.1 * ~profile.wheels + 20 * profile.wheels, "velocity_joints": wheels}
    own = {
        "robot": profile.name,
        "joints": profile.joints,
        "default_pose": profile.keys.poses.stand,
    }
    rules = contract(**own, kp=gains.kp, kd=gains.kd, observation=["goal"], action=action)
    return policy(linear(np.outer([0.05 / RADIUS, 0, 0], profile.wheels)), rules)


def rolling(profile, speeds):
    """Standing, with these rad/s for the wheels."""
    keys, velocity = profile.keys, np.zeros(len(profile.joints))
    velocity[profile.wheels] = speeds
    gains = keys.standing.kp, keys.standing.kd, profile.allowed.torque
    return JointCommand(keys.poses.stand, velocity, 0 * velocity, *gains)
