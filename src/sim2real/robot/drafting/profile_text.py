"""The first profile of a robot, as commented YAML. Its ratios are the shipped quadruped's."""

from typing import Any

from sim2real.robot.drafting import arm_text, yaml_text
from sim2real.robot.drafting.arm_stance import Station
from sim2real.robot.drafting.motors import INDUSTRIAL, RATINGS, rounded
from sim2real.robot.drafting.names import IMU, listing
from sim2real.robot.drafting.scale import lever
from sim2real.robot.drafting.study import Findings
from sim2real.robot.drafting.yaml_text import comment, number, quoted
from sim2real.robot.profile_schema import FORMAT
from sim2real.robot.urdf_elements import rpy

_TEMPLATE = """\
# Drafted by 'sim2real robot init'. Units are SI. docs/profiles.md describes every key.
# A value marked GUESS is good enough to simulate and to train. Confirm it before motors move.
#
{notes}
format: {format}
name: {name}
{doubts}urdf: {urdf}
{base}joints:{joints}
{groups}state_rate: {rate}  # GUESS: how often the driver reports, in Hz

{poses_remark}
poses:
  stand:{stand}
  rest:{rest}
standing:  # GUESS{standing_remark}{standing_gains}
  seconds: {seconds}
{mounts}
{losses_remark}
actuators:{servo}
  armature:{armature}
  damping:{damping}
  dry_friction:{dry_friction}
  fade_start: 0.45  # driving torque fades from this share of top speed to zero at top speed

# torque, speed, lower and upper are the URDF's unless they are given here. The rest is a GUESS.
limits:{ratings}{limit_gains}
  target_rate:{target_rate}
  stop_margin: {stop_margin}
{goal}
safe_state:  # GUESS: {safe_remark}
  mode: {mode}{safe_gains}

hazards:
  heat: {{warn: 80, sit: 85, stop: 90}}  # GUESS, in °C
{falling}
# GUESS: how real robots of this model differ. Training covers these ranges, and eval draws on them.
field:
  strength: [0.8, 1.05]
  armature:{armatures}
  dry_friction:{dry_frictions}
  damping:{dampings}
  delay: [0.004, 0.024]
{disturbances}"""

_GAINS = {
    "servo": "",
    "standing_gains": "\n  kp:{kp}\n  kd:{kd}",
    "limit_gains": "\n  kp:{most_kp}\n  kd:{most_kd}\n  brake_kp:{brake_kp}\n  brake_kd:{safe_kd}",
    "safe_gains": "\n  kd:{safe_kd}",
}
_FIXED = _GAINS | {
    "base": "base: fixed  # GUESS: it has no legs\n",
    "standing_remark": "",
    "seconds": "4",
    "mounts": "",
    "goal": "",
    "safe_remark": "a limp arm falls",
    "mode": "hold",
    "falling": "",
    "disturbances": "  noise: {{joint_position: 0.0005, joint_velocity: 0.05}}\n",
}
_ARM = (_FIXED | dict.fromkeys(_GAINS, "")) | {
    "servo": "{servo}",
    "seconds": "2",
    "mounts": "{mounts}",
    "falling": "  sit_timeout: 180  # The way back may be long, and is slow.\n",
    "disturbances": arm_text.FIELD,
}
_LEGGED = _GAINS | {
    "base": "{gantry}",
    "standing_remark": "; a walking policy wants about 60% of this kp",
    "seconds": "1.5",
    "mounts": """
feet:{feet_remark}
  links:{feet}
  radius: {radius}
imu:  # {imu_remark}
  position: {imu_position}
  rpy: {imu_rpy}
""",
    "goal": "  goal: {goal}  # vx, vy, yaw rate\n",
    "safe_remark": "the robot should sink, not drop",
    "mode": "damp",
    "falling": """\
  tilt_degrees: 50

# For scoring: a base below this height has fallen. It stands at {height} m.
fall_height: {fall_height}
""",
    "disturbances": """\
  encoder_offset:{encoder_offset}
  payload: {payload}
  com_shift: {com_shift}
  ground_friction: [0.4, 1.2]
  push: {push}
  noise:
    joint_position: 0.002
    joint_velocity: 0.3
    gyro: 0.05
    attitude: 0.01
    accelerometer: 0.2
    joint_effort: {effort_noise}
    foot_force: {force_noise}
""",
}


def profile_text(found: Findings, urdf_name: str, notes: list[str]) -> str:
    """The profile, headed by all the notes, to which this adds its own."""
    scale, stance, doubts = found.scale, found.stance, "; ".join(found.given.doubts)
    gains = ("kp", "kd", "most_kp", "most_kd", "target_rate", "brake_kp", "safe_kd")
    parts, body = _FIXED, {key: found.values(key) for key in gains}
    if found.legs:
        parts, body = _LEGGED, body | _legged(found, notes)
    elif found.station:
        parts, body = _ARM, body | _arm(found, found.station)
    ratings = ""
    for key in RATINGS:
        if lacking := found.lacking(key):
            why = "for a gentle grip or " if found.station and key == "torque" else ""
            notes.append(
                f"Guessed limits.{key}, {why}where the description has none: {listing(lacking)}."
            )
            ratings += f"\n  # GUESS where the URDF has none\n  {key}:{found.values(key)}"
    if doubts:
        notes.append(f"The model may differ from the robot: {doubts}.")
    notes.append(
        f"Guessed the gains and all else so marked from {scale.mass:.3g} kg and "
        f"{'legs' if found.legs else 'a reach'} of {scale.length:.2g} m."
    )
    losses = ("armature", "damping", "dry_friction")
    travels = ((j.upper - j.lower) / lever(j) for j in found.description.joints.values())
    return _TEMPLATE.format(
        **{key: part.format(**body) for key, part in parts.items()},
        **{key: found.values(key) for key in (*losses, "target_rate")},
        **{f"{key}s": found.ranges(key) for key in losses},
        notes="\n".join(comment(note, "# - ", "#   ") for note in notes),
        format=FORMAT,
        rate=100 if found.station else 200,  # A UR of the CB series reports at 125 Hz.
        name=quoted(found.description.name),
        doubts=doubts and f"{comment(f'GUESS: {doubts}.')}\n",
        urdf=quoted(urdf_name),
        joints=yaml_text.names(found.motors),
        groups=_groups(found),
        poses_remark=_poses_remark(found),
        stand=found.per_joint(stance.stand.get),
        rest=found.per_joint(stance.rest.get),
        losses_remark=_losses_remark([key for key in losses if found.lacking(key)]),
        ratings=ratings,
        stop_margin=number(rounded(min(0.04, min(travels) / 4))),
    )


def _arm(found: Findings, station: Station) -> dict[str, str]:
    heavy, joints = found.scale.mass > INDUSTRIAL, found.description.joints
    gains = {key: found.values(key).replace("\n", "\n  ") for key in ("kp", "kd")}
    offset = [-0.002, 0.002] if heavy else [-0.02, 0.02]
    return {
        "mounts": arm_text.mounts(found.description, station),
        "servo": arm_text.SERVO.format(**gains, compensated=str(heavy).lower()),
        "encoder_offset": found.per_joint(lambda name: _times(lever(joints[name]), offset)),
    }


def _groups(found: Findings) -> str:
    if found.station:
        return arm_text.groups(found.station)
    if not found.wheels:
        return ""
    return (
        'groups:\n  legs: {joints: ["*"], safe_state: damp}\n'
        "  wheels:  # They have no stops, and take a velocity.\n"
        f"    joints:{yaml_text.names(found.wheels).replace(chr(10), chr(10) + '  ')}\n"
        "    safe_state: brake\n"
    )


def _poses_remark(found: Findings) -> str:
    guesses = {"stand": "each joint is as near zero as it goes", "rest": "it is the same"}
    if found.legs:
        guesses["stand"] = "each foot is as nearly below its hip as it goes"
    if found.station:
        guesses["stand"] = "the hand points down, and its camera sees hand.area"
    if found.stance.rest != found.stance.stand:
        guesses["rest"] = "the legs fold as far as their stops and the ground allow"
    named = found.stance.keyframes
    return "\n".join(
        comment(
            f"{key} is the keyframe '{named[key]}'."
            if key in named
            else f"GUESS: in {key}, {guess}."
        )
        for key, guess in guesses.items()
    )


def _losses_remark(guessed: list[str]) -> str:
    if not guessed:
        return "# As the description gives them."
    return comment(
        f"GUESS: {', '.join(guessed)}, where the description has none. See the motor's data sheet. "
        "Armature is the rotor's inertia times the gear ratio squared."
    )


def _legged(found: Findings, notes: list[str]) -> dict[str, str]:
    description, scale, feet = found.description, found.scale, found.feet
    foot = description.frames[feet.links[0]]
    height = feet.radius - (description.poses(found.stance.stand)[foot.body] @ foot.pose)[2, 3]
    imu = _imu(found)
    if not imu:
        notes.append("Nothing on the base is named 'imu', so the IMU is put at the base's origin.")
    place = description.frames[imu or description.bodies[0].name].pose
    guesses: dict[str, tuple[float, Any]] = {
        "goal": (1, [0.59 * scale.speed, 0.29 * scale.speed, 0.25 / scale.time]),
        "height": (height, 1),
        "fall_height": (height, 0.39),
        "payload": (scale.mass, [0, 0.25]),
        "com_shift": (scale.length, [-0.094, 0.094]),
        "push": (scale.speed, 0.29),
        "effort_noise": (scale.torque, 0.0045),
        "force_noise": (scale.load, 0.019),
    }
    joints = description.joints
    return {key: number(_times(*guess)) for key, guess in guesses.items()} | {
        "encoder_offset": found.per_joint(lambda name: _times(lever(joints[name]), [-0.03, 0.03])),
        "gantry": _gantry(found),
        "feet_remark": "  # GUESS: the description has no shape for them" * feet.guessed,
        "feet": yaml_text.names(feet.links),
        "radius": number(round(feet.radius, 4)),
        "imu_remark": f"from the description's {quoted(imu)}"
        if imu
        else "GUESS: a wrong rpy makes the robot fall",
        "imu_position": number(place[:3, 3].round(5).tolist()),
        "imu_rpy": number(rpy(place).round(5).tolist()),
    }


def _gantry(found: Findings) -> str:
    """A rope and a payload are on a biped's heaviest link above its legs."""
    if len(found.feet.links) != 2 or found.wheels:
        return ""
    description = found.description
    legs = {joint.name for foot in found.feet.links for joint in description.chain(foot)}
    above = [body for body in description.bodies if not (body.joint and body.joint.name in legs)]
    trunk = max(above, key=lambda body: body.inertia.mass).name
    return f"lifecycle: gantry  # It starts and ends on a rope.\ntrunk: {quoted(trunk)}\n"


def _imu(found: Findings) -> str | None:
    """Its link. Of several on the base, one that is named after the base is the likeliest."""
    description = found.description
    named = [n for n, frame in description.frames.items() if frame.body == 0 and IMU.search(n)]
    named.sort(key=lambda name: description.bodies[0].name not in name)
    return found.given.imu or next(iter(named), None)


def _times(unit: float, ratio: Any) -> Any:
    return (
        [_times(unit, entry) for entry in ratio]
        if isinstance(ratio, list)
        else rounded(unit * ratio)
    )
